"""What another source, room or microphone would have made of a sound."""

import math

import numpy as np
import soxr
from scipy import fft, signal

Rng = np.random.Generator

UNCHANGED = 0.25  # how often each change is left out
CURVE_POINTS = 256
REVERBERATION_S = (0.1, 0.9)  # the time to fall by 60 dB
BANDWIDTH_HZ = (3400, 7500)


def faster(samples: np.ndarray, speed: float) -> np.ndarray:
    """Played at another speed, as on tape: pitch and duration change together."""
    return samples if speed == 1 else soxr.resample(samples, speed, 1, "QQ")


def draw_speed(rng: Rng, widest: float) -> float:
    return 1.0 if rng.random() < UNCHANGED else float(widest ** rng.uniform(-1, 1))


def colour_db(rng: Rng, frequencies_hz: np.ndarray, *, spread_db: float, narrow_share: float) -> np.ndarray:
    """A smooth random response: a tilt, a few bumps, and sometimes no bass or a narrower band."""
    octaves = np.log2(np.maximum(frequencies_hz, 50) / 1000)
    gains = np.interp(octaves, np.arange(-4, 4), rng.normal(0, spread_db, 8))
    gains += rng.normal(0, spread_db / 2) * octaves
    if rng.random() < 0.3:
        gains += 12 * np.minimum(octaves - np.log2(rng.uniform(80, 400) / 1000), 0)
    if rng.random() < narrow_share:
        gains -= np.clip((frequencies_hz - rng.uniform(*BANDWIDTH_HZ)) / rng.uniform(5, 30), 0, 80)
    return gains


def rumbling(rng: Rng, samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """With little but bass left, as near an engine. Where such a sound is cut off, the cut is a loud click."""
    low_pass = signal.butter(rng.integers(1, 3), 60 * 10 ** rng.random(), output="sos", fs=sample_rate)
    return signal.sosfilt(low_pass, samples).astype(np.float32) + samples * 10 ** rng.uniform(-3, -1.5)


def room(rng: Rng, sample_rate: int) -> np.ndarray:
    """An impulse response: the direct sound, then noise that dies away."""
    n_samples = round(rng.uniform(*REVERBERATION_S) * sample_rate)
    decay = np.exp(np.arange(2 * n_samples // 3, dtype=np.float32) * (-math.log(1000) / n_samples))  # to -40 dB
    response = rng.standard_normal(len(decay), np.float32) * decay
    response *= 10 ** (rng.uniform(-12, 3) / 20) / np.linalg.norm(response)
    response[0] = 1
    return response


def elsewhere(rng: Rng, samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """Recoloured, and sometimes overdriven or reverberant. A room's tail makes it longer."""
    if rng.random() < UNCHANGED:
        return samples
    if rng.random() < 0.2:
        samples = np.tanh(samples * (rng.uniform(2, 10) / (np.abs(samples).max() + 1e-9)))
    response = room(rng, sample_rate) if rng.random() < 0.4 else np.ones(1, np.float32)
    length = len(samples) + len(response)
    # Few different sizes, so that SciPy keeps their plans. The spare samples take the equaliser's ringing.
    step = 1 << max((length + 2 * CURVE_POINTS).bit_length() - 2, 9)
    size = step * ((length + 2 * CURVE_POINTS) // step + 1)
    frequencies_hz = (np.arange(CURVE_POINTS) + 0.5) * sample_rate / (2 * CURVE_POINTS)
    gains = 10 ** (colour_db(rng, frequencies_hz, spread_db=4, narrow_share=0.15) / 20)
    spectrum = fft.rfft(samples, size)[:-1] * np.repeat(gains.astype(np.float32), size // (2 * CURVE_POINTS))
    if len(response) > 1:
        spectrum *= fft.rfft(response, size)[:-1]
    return fft.irfft(spectrum, size)[:length]
