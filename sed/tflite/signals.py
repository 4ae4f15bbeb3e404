"""The audio that an export is calibrated and checked on."""

from itertools import zip_longest

import numpy as np
import soxr

from sed import audio
from sed.corpora import toy
from sed.corpora.corpus import Scene

EXCERPT_S = 3
CALIBRATION_GAINS_DB = (-20, -10, 0, 0, 10, 20)


def excerpts(scenes: list[Scene], sample_rate: int, count: int) -> list[np.ndarray]:
    """A few seconds around each of `count` events, the classes taking turns."""
    by_label: dict[str, list[tuple[Scene, float]]] = {}
    for scene in scenes:
        for event in scene.events:
            by_label.setdefault(event.label, []).append((scene, event.onset))
    turns = [found for turn in zip_longest(*by_label.values()) for found in turn if found]
    length = EXCERPT_S * sample_rate
    cuts = []
    for scene, onset_s in turns[:count]:
        cut = scene.render(sample_rate)[max(round((onset_s - 1) * sample_rate), 0) :][:length]
        cuts.append(np.pad(audio.condition(cut, sample_rate), (0, length - len(cut))))
    return cuts


def at_many_levels(recordings: list[np.ndarray]) -> list[np.ndarray]:
    """int8 ranges must also hold rooms that are quieter or louder than the corpus."""
    gains = 10 ** (np.random.default_rng(0).choice(CALIBRATION_GAINS_DB, len(recordings)) / 20)
    return [np.clip(samples * float(gain), -1, 1) for samples, gain in zip(recordings, gains, strict=True)]


def synthetic(sample_rate: int) -> np.ndarray:
    """Toy sounds in toy noise, and then silence: audio that may be given away with the firmware."""
    rng = np.random.default_rng(0)
    parts = []
    for level in (0.002, 0.02):
        for make in toy.SOUNDS.values():
            scene, sound = toy.background(rng, 2), make(rng)
            scene[-len(sound) :] += 3 * sound / sound.std()
            parts.append(level * scene)
    samples = soxr.resample(np.concatenate(parts).astype(np.float32), toy.RATE, sample_rate)
    return np.pad(np.clip(samples, -1, 1), (0, sample_rate // 2))
