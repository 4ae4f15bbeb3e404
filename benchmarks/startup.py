"""The whole `sedlite detect` process on a 30 s clip, beside merely importing TensorFlow."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import soundfile


def seconds(command: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        clip = Path(folder) / "clip.wav"
        soundfile.write(clip, np.random.default_rng(0).normal(0, 0.003, 30 * 44_100), 44_100, "PCM_24")
        commands = [
            [str(Path(sys.executable).with_name("sedlite")), "detect", str(clip), "--model", "wang2017"],
            [sys.executable, "-c", "import tensorflow"],
        ]
        detect_s, import_s = map(
            median, zip(*([seconds(command) for command in commands] for _ in range(7)), strict=True)
        )
    print(f"sedlite detect {detect_s:.3f} s, import tensorflow {import_s:.2f} s: {detect_s / import_s:.1%} of it")
