"""Synthetic cries, glass and shots, for the demo and the tests.

The backgrounds swell and hold thumps, beeps and hisses as loud as the events, so loudness alone finds nothing.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile

from sed import files

RATE = 16_000
SIZES = {"train": (16, 30), "validation": (6, 10), "test": (6, 10)}  # clips per class, and backgrounds

Rng = np.random.Generator


def cry(rng: Rng) -> np.ndarray:
    """A harmonic glide with vibrato."""
    t = _time(rng.uniform(0.8, 1.6))
    arch = np.sin(np.pi * t / t[-1])
    return _voiced(rng.uniform(380, 520) * (1 + 0.2 * arch + 0.02 * np.sin(2 * np.pi * 7 * t)), 8) * np.abs(arch) ** 0.3


def glass(rng: Rng) -> np.ndarray:
    """High, inharmonic partials that are struck one after another and ring."""
    t = _time(rng.uniform(0.6, 1.0))
    strikes_s = np.append(0, rng.uniform(0, 0.6 * t[-1], 24))[:, None]
    partials = np.sin(2 * np.pi * rng.uniform(2500, 7500, strikes_s.shape) * t)
    return (partials * (t >= strikes_s) * np.exp(-8 * np.abs(t - strikes_s))).sum(axis=0)


def shot(rng: Rng) -> np.ndarray:
    """A broadband burst with a decaying tail."""
    t = _time(rng.uniform(0.5, 0.9))
    return _noise(rng, len(t), rng.uniform(0.1, 0.3)) * np.exp(-3.5 * t / t[-1])


SOUNDS: dict[str, Callable[[Rng], np.ndarray]] = {"babycry": cry, "glassbreak": glass, "gunshot": shot}


def background(rng: Rng, duration_s: float = 10) -> np.ndarray:
    t = _time(duration_s)
    swell = 1 + 0.4 * np.sin(2 * np.pi * (rng.uniform(0.05, 0.3) * t + rng.random()))
    scene = _noise(rng, len(t), rng.uniform(0.4, 0.7)) * swell
    for kind in rng.integers(3, size=round(duration_s / 3)):
        short = _time(rng.uniform(0.3, 0.8))
        thump = np.sin(2 * np.pi * rng.uniform(60, 150) * short) * np.exp(-5 * short)
        beep = np.sin(2 * np.pi * rng.uniform(600, 2200) * short)
        decoy = (thump, beep, _noise(rng, len(short), 0.8))[kind] * np.sin(np.pi * short / short[-1])
        start = rng.integers(len(t) - len(short))
        scene[start : start + len(short)] += rng.uniform(1, 2) * decoy / decoy.std()
    return scene


def speech(rng: Rng) -> np.ndarray:
    """A low voice in syllables."""
    t = _time(4)
    pitch_hz = rng.uniform(100, 200) * (1 + 0.15 * np.sin(2 * np.pi * rng.uniform(0.5, 1.5) * t))
    return _voiced(pitch_hz, 20) * np.sin(2 * np.pi * rng.uniform(1.5, 2.5) * t) ** 2


def write(root: Path, *, seed: int = 0) -> Path:
    """Write the toy corpus folder, the same every time, and return it."""
    rng = np.random.default_rng(seed)
    for split, (n_clips, n_backgrounds) in SIZES.items():
        makers = [(f"events/{label}", make, n_clips) for label, make in SOUNDS.items()]
        for kind, make, count in [*makers, ("backgrounds", background, n_backgrounds), ("speech", speech, 4)]:
            for number in range(count):
                samples, path = make(rng), root / split / kind / f"{split}{number:02d}.wav"
                if not path.exists():
                    with files.replacing(path) as draft:
                        soundfile.write(draft, 0.5 * samples / np.abs(samples).max(), RATE, "PCM_16")
    return root


def _time(duration_s: float) -> np.ndarray:
    return np.arange(round(duration_s * RATE)) / RATE


def _voiced(pitch_hz: np.ndarray, n_harmonics: int) -> np.ndarray:
    harmonics = np.arange(1, n_harmonics + 1)[:, None]
    return (np.sin(2 * np.pi * harmonics * np.cumsum(pitch_hz) / RATE) / harmonics).sum(axis=0)


def _noise(rng: Rng, n_samples: int, slope: float) -> np.ndarray:
    """Unit-variance noise whose amplitude falls as frequency ** -slope above 50 Hz."""
    spectrum = np.fft.rfft(rng.standard_normal(n_samples)) * (np.fft.rfftfreq(n_samples, 1 / RATE) + 50) ** -slope
    noise = np.fft.irfft(spectrum, n_samples)
    return noise / noise.std()
