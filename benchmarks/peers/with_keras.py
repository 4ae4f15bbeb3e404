"""Detection with librosa's features and the networks in stock Keras."""

from pathlib import Path

import keras
import librosa
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.measure import Answer, Work
from benchmarks.peers import common
from benchmarks.peers.with_librosa import log_mel

CHUNK_FRAMES = 32_768  # all of an hour's windows at once would take gigabytes


def _predict(network: keras.Model, features: np.ndarray, floor: float, batch_size: int) -> np.ndarray:
    context = network.input_shape[1]
    padded = np.pad(features, [(context // 2, (context - 1) // 2), (0, 0)], constant_values=np.log(floor))
    windows = sliding_window_view(padded, context, axis=0).transpose(0, 2, 1)
    if len(windows) <= batch_size:  # `predict` takes longer to start than a clip takes to score
        return network.predict_on_batch(windows)
    chunks = (windows[start : start + CHUNK_FRAMES] for start in range(0, len(windows), CHUNK_FRAMES))
    return np.concatenate([network.predict(chunk, batch_size, verbose=0) for chunk in chunks])


def wang2017(folder: Path) -> Work:
    facts = common.model(folder, "wang2017")
    networks = [keras.saving.load_model(path) for path in sorted(folder.parent.glob("weights/wang2017_*.keras"))]

    def work() -> Answer:
        answer = {}
        for path in sorted(folder.glob("*.wav")):
            features = log_mel(common.read(path), facts["floor"])
            for index, (network, rule) in enumerate(zip(networks, facts["decoding"]["streaming"], strict=True)):
                scores = _predict(network, features, facts["floor"], 4096)[:, 1]
                answer[f"{path.name} {index}"] = common.threshold_decoding(scores, rule)
        return answer

    return work


def espi2015(folder: Path) -> Work:
    facts, network = common.model(folder, "espi2015"), keras.saving.load_model(folder / "../weights/espi2015_0.keras")
    [hmm] = facts["decoding"]["hmms"]
    transition = np.where(np.eye(len(hmm["log_priors"])), 1, np.exp(-hmm["switch_penalty"]))

    def work() -> Answer:
        stft = librosa.stft(common.read(folder / "audio.wav"), n_fft=256, hop_length=160, win_length=160, window="hamm")
        features = np.log(np.maximum(np.abs(stft.T) ** 2, facts["floor"]))
        posteriors = np.maximum(_predict(network, features, facts["floor"], 256), 1e-6)
        likelihoods = posteriors * np.exp(-hmm["prior_scale"] * np.array(hmm["log_priors"]))
        path = librosa.sequence.viterbi(likelihoods.T / likelihoods.max(), transition / transition.sum(axis=1))
        return {f"audio.wav {state - 1}": common.runs(path == state) for state in range(1, len(transition))}

    return work
