"""Wang & Li's detector in tuned NumPy and SciPy: folded weights, cache-sized blocks, and a thread for each core."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import librosa
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, special
from threadpoolctl import threadpool_limits

from benchmarks.measure import Answer, Work
from benchmarks.peers import common

BLOCK_FRAMES, FRAME, HOP, BANDS, MARGIN = 256, 640, 320, 40, 16


def wang2017(folder: Path) -> Work:
    facts, pool = common.model(folder, "wang2017"), ThreadPoolExecutor(os.cpu_count())
    mel = librosa.filters.mel(sr=common.RATE, n_fft=1024, n_mels=BANDS).T.copy()
    window = np.hamming(FRAME + 1)[:-1].astype("f4")
    networks = []
    for mean, scale, (first, bias, *rest) in facts["networks"]:
        first = first * np.resize(scale, len(first))[:, None]
        networks.append((first, bias - np.resize(mean, len(first)) @ first, *rest))
    threadpool_limits(1)

    def log_mel(frames: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(np.abs(fft.rfft(frames * window, 1024)) @ mel, facts["floor"]))

    def scores(features: np.ndarray) -> np.ndarray:
        columns = []
        for w1, b1, w2, b2, w3, b3 in networks:
            own = features[MARGIN - len(w1) // BANDS // 2 :].ravel()
            windows = sliding_window_view(own, len(w1))[::BANDS][: len(features) - 2 * MARGIN].copy()
            logits = np.maximum(np.maximum(windows @ w1 + b1, 0) @ w2 + b2, 0) @ w3 + b3
            columns.append(special.expit(logits[:, 1] - logits[:, 0]))
        return np.array(columns)

    def work() -> Answer:
        frames = sliding_window_view(np.pad(common.read(folder / "audio.wav"), HOP * (MARGIN + 1)), FRAME)[::HOP]
        starts = range(0, len(frames), BLOCK_FRAMES)
        features = np.concatenate(list(pool.map(log_mel, (frames[i : i + BLOCK_FRAMES] for i in starts))))
        blocks = (features[i : i + BLOCK_FRAMES + 2 * MARGIN] for i in starts if i < len(frames) - 2 * MARGIN)
        columns = zip(np.hstack(list(pool.map(scores, blocks))), facts["decoding"]["streaming"], strict=True)
        return {f"audio.wav {index}": common.threshold_decoding(*column) for index, column in enumerate(columns)}

    return work
