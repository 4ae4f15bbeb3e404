"""Where features, toy sounds and the runs of sweeps are kept. All of it can be deleted and made again."""

import hashlib
import os
from pathlib import Path

from platformdirs import user_cache_path

VERSION = 1  # raise it with any change of code that changes what a key stands for


def digest(value: object) -> str:
    """A short key for a value whose `repr` is complete and stable."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]


def entry(kind: str, key: object) -> Path:
    """The folder for the thing that `key` describes completely."""
    root = Path(os.environ.get("SEDLITE_CACHE") or user_cache_path("sedlite"))
    return root.absolute() / kind / digest((VERSION, key))
