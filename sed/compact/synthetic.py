"""Made-up negatives. A corpus has few tonal sounds beside its targets, so birds and music would pass for them."""

import numpy as np

from sed.compact.augment import Rng

DURATION_S = 4.0


def sound(rng: Rng, sample_rate: int) -> np.ndarray:
    """A tune, a chord, birdsong or an alarm: a few voices, each a train of notes."""
    n_samples = round(DURATION_S * sample_rate)
    if rng.random() < 0.35:  # short, high and swept
        options = {"pitch_hz": _spread(rng, 1200, 6000), "note_s": _spread(rng, 0.03, 0.4), "sweep_octaves": 0.6}
        return _voice(rng, n_samples, sample_rate, **options)
    sweep_octaves = rng.choice([0, 0, 0, 0.3])
    voices = [
        rng.uniform(0.3, 1)
        * _voice(rng, n_samples, sample_rate, _spread(rng, 110, 1500), _spread(rng, 0.1, 2), sweep_octaves)
        for _ in range(rng.integers(1, 4))
    ]
    return np.array(voices, np.float32).sum(axis=0)


def _voice(
    rng: Rng, n_samples: int, sample_rate: int, pitch_hz: float, note_s: float, sweep_octaves: float
) -> np.ndarray:
    edges = np.cumsum(rng.choice([0.5, 1, 1, 2], int(2 * DURATION_S / note_s) + 2)) * note_s * sample_rate
    at = np.arange(0, n_samples, 16)  # pitch and loudness change slowly
    note, progress = np.divmod(np.interp(at, [0, *edges], range(len(edges) + 1)), 1)
    semitones, rests = rng.integers(-5, 6, len(edges)), rng.random(len(edges)) < rng.uniform(0, 0.4)
    rests[0] = False
    slope, bow = rng.normal(0, sweep_octaves, 2)
    octaves = semitones[note.astype(int)] * rng.choice([0, 1, 1]) / 12 + slope * progress + bow * (progress - 0.5) ** 2
    octaves += rng.choice([0, 0.03]) * np.sin(2 * np.pi * rng.uniform(4, 8) * at / sample_rate)
    rise, fall = progress / _spread(rng, 0.01, 0.3), (rng.uniform(0.5, 1) - progress) / 0.1
    loudness = np.clip(np.minimum(rise, fall), 0, 1) * np.exp(-rng.uniform(0, 4) * progress) * ~rests[note.astype(int)]

    # One period, with no harmonic above half the sample rate, is read out at the pitch of the moment.
    hz = np.minimum(pitch_hz * 2**octaves, 0.45 * sample_rate)
    harmonics = np.arange(1, min(sample_rate / 2 / hz.max(), 30))
    period = np.fft.irfft([0, *(harmonics ** -rng.uniform(0.3, 3) * rng.lognormal(0, 0.7, len(harmonics)))], 4096)
    phase = np.cumsum(np.repeat(hz * (4096 / sample_rate), 16)).astype(int) % 4096
    return (period[phase] / period.std() * np.repeat(loudness, 16))[:n_samples].astype(np.float32)


def _spread(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
