"""Choosing a threshold rule on validation data, by counting the errors of every candidate at once.

The counts equal those of decoding with each rule and scoring with sed_eval. Two facts make them cheap. A median
commutes with a threshold, so scores are filtered once for all thresholds. And a frame is an onset for exactly the
thresholds between its filtered score and the highest one in the gap before it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage

from sed.decoding.threshold import Rule, mean_score
from sed.events import frame_time_s

# Validation clips hold one event each, so they would reward a streaming rule that goes deaf after it. Rules are
# passed over whose threshold reaches 1 when events have filled this share of the trailing mean.
EVENT_SHARE = 0.2


@dataclass(frozen=True)
class Grid:
    """Every combination of these is tried."""

    thresholds: tuple[float, ...]
    betas: tuple[float, ...]
    median_frames: tuple[int, ...]

    def __post_init__(self) -> None:
        if not (self.thresholds and self.betas and self.median_frames):
            raise ValueError("a search needs at least one threshold, beta and median length")
        if any(length < 1 or length % 2 == 0 for length in self.median_frames):
            raise ValueError("median lengths must be odd")


@dataclass(frozen=True)
class Search:
    """One class's validation clips, and what is common to all the rules tried on them."""

    scores: Sequence[np.ndarray]  # per clip, (frames,)
    onsets_s: Sequence[Sequence[float]]  # per clip, the reference onsets
    hop_s: float
    collar_s: float
    mean_frames: int | None = None
    gap_frames: int | None = None

    def best(self, grid: Grid) -> tuple[Rule, float]:
        """The rule that does best together with its neighbours in the grid, and its own error rate.

        On a small validation set the very lowest count is often luck, or one of a plateau of ties.
        """
        rates = self.error_rates(grid)
        near, far = (ndimage.gaussian_filter(rates, width, mode="nearest") for width in ((0.5, 0.5, 1), (2, 2, 6)))
        if self.mean_frames is not None:
            near[:, np.add.outer(EVENT_SHARE * np.array(grid.betas), grid.thresholds) >= 1] = np.inf
        winner = np.lexsort([far.ravel(), near.ravel().round(3)])[0]
        median, beta, threshold = list(product(grid.median_frames, grid.betas, grid.thresholds))[winner]
        return Rule(threshold, beta, median, self.mean_frames, self.gap_frames), float(rates.flat[winner])

    def error_rates(self, grid: Grid) -> np.ndarray:
        """(medians, betas, thresholds)"""
        hits, false_alarms = self.count(grid)
        references = sum(map(len, self.onsets_s))
        return (references - hits + false_alarms) / max(references, 1)

    def count(self, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        """Hits and false alarms over all clips, each (medians, betas, thresholds)."""
        # The clips lie end to end, with enough of -inf between them that no filter reaches across.
        spacing = max(grid.median_frames) + (self.gap_frames or 0) + 1
        lengths = np.array([len(clip) for clip in self.scores])
        starts = np.cumsum(lengths + spacing) - lengths
        scores, means = np.full(starts[-1] + lengths[-1], -np.inf), np.zeros(starts[-1] + lengths[-1])
        for start, clip in zip(starts, self.scores, strict=True):
            scores[start : start + len(clip)] = clip
            means[start : start + len(clip)] = mean_score(clip, self.mean_frames)
        windows = self._collar_windows(starts, lengths)
        thresholds = np.array(grid.thresholds)[:, None]

        hits = np.zeros((len(grid.median_frames), len(grid.betas), len(grid.thresholds)), int)
        detections = np.zeros_like(hits)
        for m, median in enumerate(grid.median_frames):
            if self.mean_frames is None:  # a mean that is constant within a clip commutes with the filters too
                frames, before, after = self._rises(scores, median, starts)
            for b, beta in enumerate(grid.betas):
                if self.mean_frames is None:
                    low, high = before - beta * means[frames], after - beta * means[frames]
                else:
                    frames, low, high = self._rises(scores - beta * means, median, starts)
                useful = high > thresholds.min()
                candidate, rise = np.nonzero((low[useful] <= thresholds) & (thresholds < high[useful]))
                onsets = candidate * len(scores) + frames[useful][rise]  # sorted, a stretch per threshold
                detections[m, b] = np.bincount(candidate, minlength=len(thresholds))
                hits[m, b] = _matches(onsets, windows, np.arange(len(thresholds)) * len(scores))
        return hits, detections - hits

    def _rises(self, curve: np.ndarray, median: int, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The frames at which the filtered curve tops its recent peak, that peak, and the new value."""
        smooth = ndimage.median_filter(curve, median, mode="constant", cval=-np.inf)
        if self.gap_frames is None:
            peak = np.concatenate([np.maximum.accumulate(clip) for clip in np.split(smooth, starts - 1)[1:]])
            peak = np.concatenate([smooth[: starts[0] - 1], peak])
        else:
            peak = ndimage.maximum_filter1d(smooth, self.gap_frames + 1, origin=self.gap_frames // 2, mode="nearest")
        frames = np.flatnonzero(smooth[1:] > peak[:-1]) + 1
        return frames, peak[frames - 1], smooth[frames]

    def _collar_windows(self, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """(most references in a clip, clips, 2): the range of frames that would match each reference."""
        windows = np.zeros((max(map(len, self.onsets_s)), len(starts), 2), int)
        reach = int(self.collar_s / self.hop_s) + 2
        for clip, onsets_s in enumerate(self.onsets_s):
            for rank, onset_s in enumerate(sorted(onsets_s)):
                centre = int(onset_s / self.hop_s)
                # sed_eval's own comparison, so that rounding decides cases on the collar's edge alike.
                near = [
                    frame
                    for frame in range(max(centre - reach, 0), min(centre + reach + 1, lengths[clip]))
                    if abs(onset_s - frame_time_s(frame, self.hop_s)) <= self.collar_s
                ]
                if near:
                    windows[rank, clip] = starts[clip] + near[0], starts[clip] + near[-1] + 1
        return windows


def _matches(onsets: np.ndarray, windows: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Matches per threshold. On a line, giving each reference the earliest free onset is a maximum matching."""
    free = np.zeros((len(shifts), windows.shape[1]), int)  # (thresholds, clips): the first unmatched onset
    hits = np.zeros(len(shifts), int)
    for window in windows:
        first, stop = np.searchsorted(onsets, window.T[:, None, :] + shifts[:, None])
        free = np.maximum(free, first)
        matched = free < stop
        free += matched
        hits += matched.sum(axis=1)
    return hits
