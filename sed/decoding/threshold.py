"""Wang & Li's three decoding stages (section 5), for a whole clip and for an endless stream."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from sed.decoding.runs import RunTracker, Span

Frames = Annotated[int, Meta(ge=0, le=30_000)]
SCORE_STEPS = 65_535  # a trailing mean sums whole numbers, so it neither drifts nor depends on block edges


class Rule(Struct, frozen=True):
    """How one class's scores become events."""

    threshold: Annotated[float, Meta(ge=-100, le=100)] = 0.5  # T_base
    beta: Annotated[float, Meta(ge=-100, le=100)] = 0.0
    median_frames: Frames = 1
    mean_frames: Frames | None = None  # S is the mean of this many past frames; None: of the whole clip
    gap_frames: Frames | None = None  # runs this close are one event; None: all are, the paper's fill

    def __post_init__(self) -> None:
        if self.median_frames % 2 == 0 or self.mean_frames == 0:
            raise ValueError("median_frames must be odd, and mean_frames at least 1")


def dynamic_threshold(scores: np.ndarray, mean: np.ndarray, rule: Rule) -> np.ndarray:
    """Equation 3: a frame is active when its score exceeds T = T_base + beta * S."""
    return scores - rule.beta * mean > rule.threshold


def median_filter(active: np.ndarray, length: int) -> np.ndarray:
    """The median of 0/1 decisions is a majority vote. Returns `length - 1` fewer frames than it takes."""
    return _sliding_sum(active, length) > length // 2


def mean_score(scores: np.ndarray, mean_frames: int | None) -> np.ndarray:
    """S of equation 3: the clip's mean, shape (1,), or its causal counterpart, shape (frames,)."""
    if mean_frames is None:
        return scores.mean(dtype=np.float64, keepdims=True)
    return _TrailingMean(mean_frames).push(scores)


def decode_clip(scores: np.ndarray, rule: Rule, label_index: int = 0) -> list[Span]:
    """Threshold, median and fill, in that order, on one class's (frames,) scores for a whole clip."""
    if not len(scores):
        return []
    active = dynamic_threshold(scores, mean_score(scores, rule.mean_frames), rule)
    smooth = median_filter(np.pad(active, rule.median_frames // 2), rule.median_frames)
    gap_frames = len(scores) if rule.gap_frames is None else rule.gap_frames
    return RunTracker(label_index, gap_frames).push(smooth, last=True)


class ThresholdDecoding(Struct, frozen=True, tag_field="kind", tag="threshold"):
    """Two rules for each class, in the order of the labels."""

    streaming: tuple[Rule, ...]
    clip: tuple[Rule, ...]

    def check(self, n_labels: int) -> None:
        if not len(self.streaming) == len(self.clip) == n_labels:
            raise ValueError("every label needs its two decoding rules")
        if any(rule.mean_frames is None or rule.gap_frames is None for rule in self.streaming):
            raise ValueError("a streaming rule cannot wait for the whole clip")

    def columns(self, labels: tuple[str, ...]) -> list[str]:
        return list(labels)

    @property
    def delay_frames(self) -> int:
        """How long after its score an onset is known."""
        return max(rule.median_frames // 2 for rule in self.streaming)

    def stream(self) -> "_Decoder":
        return _Decoder(self.streaming)

    def one_event(self, scores: np.ndarray) -> list[Span]:
        return [span for index, rule in enumerate(self.clip) for span in decode_clip(scores[:, index], rule, index)]

    def of_one_class(self, label_index: int, threshold: float) -> "ThresholdDecoding":
        both = (replace(rules[label_index], threshold=threshold) for rules in (self.streaming, self.clip))
        return ThresholdDecoding(*((rule,) for rule in both))


class _Decoder:
    """`decode_clip` for every class, a block at a time."""

    def __init__(self, rules: tuple[Rule, ...]) -> None:
        self._rules = rules
        self._means = [_TrailingMean(rule.mean_frames or 1) for rule in rules]
        self._waiting = [np.zeros(rule.median_frames // 2, bool) for rule in rules]
        self._runs = [RunTracker(index, rule.gap_frames or 0) for index, rule in enumerate(rules)]

    def push(self, scores: np.ndarray, *, last: bool = False) -> list[Span]:
        spans = []
        for index, (rule, column) in enumerate(zip(self._rules, scores.T, strict=True)):
            active = dynamic_threshold(column, self._means[index].push(column), rule)
            padding = np.zeros(rule.median_frames // 2 if last else 0, bool)
            waiting = np.concatenate([self._waiting[index], active, padding])
            smooth = median_filter(waiting, rule.median_frames)
            self._waiting[index] = waiting[len(smooth) :]
            spans += self._runs[index].push(smooth, last=last)
        return spans


class _TrailingMean:
    """The time before the start counts as zeros, so a sound at the very start is not its own background."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._past = np.zeros(length - 1, np.int64)

    def push(self, scores: np.ndarray) -> np.ndarray:
        steps = np.concatenate([self._past, (scores.astype(np.float64) * SCORE_STEPS).astype(np.int64)])
        self._past = steps[len(scores) :]
        return _sliding_sum(steps, self._length) / (SCORE_STEPS * self._length)


def _sliding_sum(values: np.ndarray, length: int) -> np.ndarray:
    total = np.concatenate([[0], np.cumsum(values)])
    return total[length:] - total[:-length]
