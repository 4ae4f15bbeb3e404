"""Mixtures and their features, one at a time."""

from functools import cache
from pathlib import Path

import librosa
import numpy as np

from benchmarks.measure import Answer, Work
from benchmarks.peers import common


def log_mel(samples: np.ndarray, floor: float) -> np.ndarray:
    framing = {"n_fft": 1024, "hop_length": 320, "win_length": 640, "window": "hamming"}
    mel = librosa.feature.melspectrogram(y=samples, sr=common.RATE, n_mels=40, power=1, **framing)
    return np.log(np.maximum(mel.T, floor))


def mixing(folder: Path) -> Work:
    # Only the random draws and the looping of a background are sedlite's, so that both mix the same.
    from sed.corpora.loading import load
    from sed.corpora.mixing import Mixing, looped, mixtures

    floor, read = common.model(folder, "wang2017")["floor"], cache(common.read)

    def work() -> Answer:
        features, count = [], int((folder / "count").read_text())
        for plan in mixtures(load(folder / "corpus"), "train", "gunshot", Mixing(count)):
            samples = 0.2 * looped(read(plan.background.path), 30 * common.RATE, common.RATE)  # type: ignore[attr-defined]
            if insert := plan.insert:  # type: ignore[attr-defined]
                event = read(insert.clip.path)
                under = samples[int(insert.onset_s * common.RATE) :][: len(event)]
                under += 10 ** (insert.ebr_db / 20) * np.linalg.norm(under) / np.linalg.norm(event) * event
            features.append(log_mel(samples, floor))
        np.save(folder / "features.npy", features)
        return {str(index): frames for index, frames in enumerate(features[:10])}

    return work
