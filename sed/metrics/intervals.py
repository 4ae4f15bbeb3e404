"""Confidence intervals that respect how few independent recordings a test set really has."""

import numpy as np

RESAMPLES = 2000


def resampled_error_rates(
    errors: np.ndarray, references: np.ndarray, sources: list[str], *, seed: int = 0
) -> np.ndarray:
    """(training seeds, scenes) errors and (scenes,) reference events -> (RESAMPLES,) bootstrap error rates.

    A draw resamples the training seeds, the sources of the events and those of the event-free backgrounds, and
    keeps the share of mixtures with an event. Systems resampled with the same `seed` can be subtracted.
    """
    rng = np.random.default_rng(seed)

    def counts(n: int) -> np.ndarray:
        return rng.multinomial(n, np.full(n, 1 / n), RESAMPLES)

    has_event = references > 0
    totals = np.zeros((RESAMPLES, len(errors)))
    for stratum in (has_event, ~has_event):
        if stratum.any():
            names, source_of = np.unique(np.array(sources)[stratum], return_inverse=True)
            weights = counts(len(names))[:, source_of]
            totals += weights / weights.mean(axis=1, keepdims=True) @ errors[:, stratum].T
    return (totals * counts(len(errors))).mean(axis=1) / max(references.sum(), 1)


def interval(draws: np.ndarray, level: float = 0.95) -> tuple[float, float]:
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)
