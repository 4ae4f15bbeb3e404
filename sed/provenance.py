"""What a result was computed with."""

import os
import platform
from importlib.metadata import version


def versions() -> str:
    packages = ("sedlite", "tensorflow", "keras", "numpy", "librosa", "sed_eval")
    return ", ".join([f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in packages)])


def machine() -> str:
    return f"{os.cpu_count()} cores, {platform.machine()}, {platform.system()}"
