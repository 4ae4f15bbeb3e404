"""Reading audio and decoding scores with soundfile, soxr and SciPy."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
from scipy import ndimage

RATE = 16_000


def model(folder: Path, name: str) -> dict[str, Any]:
    return pickle.loads((folder.parent / "weights" / f"{name}.pickle").read_bytes())


def read(path: Path) -> np.ndarray:
    samples, rate = soundfile.read(path, dtype="float32")
    return samples if rate == RATE else soxr.resample(samples, rate, RATE)


def runs(active: np.ndarray, gap_frames: int = 0) -> np.ndarray:
    """(runs, 2) starts and stops, after joining runs at most `gap_frames` apart."""
    edges = np.flatnonzero(np.diff(active, prepend=False, append=False))
    joined = 1 + 2 * np.flatnonzero(edges[2::2] - edges[1:-1:2] <= gap_frames)
    return np.delete(edges, np.concatenate([joined, joined + 1])).reshape(-1, 2)


def threshold_decoding(scores: np.ndarray, rule: dict[str, Any]) -> np.ndarray:
    length = rule["mean_frames"]
    mean = ndimage.uniform_filter1d(scores, length, mode="constant", origin=(length - 1) // 2)
    active = (scores > rule["threshold"] + rule["beta"] * mean).astype(np.float32)
    return runs(ndimage.uniform_filter1d(active, rule["median_frames"], mode="constant") > 0.5, rule["gap_frames"])
