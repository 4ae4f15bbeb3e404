"""Holding a converted file to its Keras model. That a conversion succeeds proves little."""

from dataclasses import dataclass

import numpy as np

from sed import audio
from sed.detector import Detector
from sed.errors import InputError
from sed.tflite import graph, runtimes
from sed.training.scorer import Scorer

FLOAT_TOLERANCE = 1e-4  # on every score
INT8_TOLERANCE = 0.15  # on the summed difference, as a share of the summed scores: most scores are near zero
MICRO_FRAMES = 300


@dataclass(frozen=True)
class Check:
    largest_difference: float  # between LiteRT and Keras
    mean_difference: float
    micro_difference: float | None  # largest, between TFLite Micro and LiteRT's reference kernels, if installed
    arena_bytes: int


def verify(content: bytes, scorer: Scorer, samples: np.ndarray) -> Check:
    """Run `samples` through Keras, LiteRT and TFLite Micro, and raise if they disagree."""
    detector = Detector(content)
    info = detector.info
    expected = scorer(audio.condition(samples, info.sample_rate)[None])[0].numpy()
    difference = np.abs(detector.scores((samples, info.sample_rate)) - expected)
    if info.precision == "float32":
        _require(difference.max(), FLOAT_TOLERANCE, "LiteRT's scores differ from Keras's")
    else:
        share = difference.sum() / max(expected.sum(), 1)
        _require(share, INT8_TOLERANCE, "the int8 scores differ from Keras's, as a share of their sum,")
    micro_difference, arena_bytes = None, graph.arena_bound_bytes(graph.unpack(content))
    if runtimes.has_micro():
        hops = samples[: MICRO_FRAMES * info.hop_samples].reshape(MICRO_FRAMES, -1)
        try:
            scores, arena_bytes = runtimes.micro_scores(content, hops)
        except RuntimeError as error:
            raise InputError(f"export check failed, so nothing was written: TFLite Micro: {error}") from error
        micro_difference = float(np.abs(scores - runtimes.reference_scores(content, hops)).max())
        _require(micro_difference, FLOAT_TOLERANCE, "TFLite Micro's scores differ from LiteRT's")
    return Check(float(difference.max()), float(difference.mean()), micro_difference, arena_bytes)


def _require(difference: float, tolerance: float, what: str) -> None:
    if not difference <= tolerance:
        raise InputError(
            f"export check failed, so nothing was written: {what} by {difference:.2g} (allowed: {tolerance:g})"
        )
