"""The compact detector's decoding: an event is a run of raised scores, and counts only if its peak is high enough.

A single threshold would split a sound wherever its score dips, and start it only when the network is sure.
"""

import logging
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from sed.decoding.runs import RunTracker, Span
from sed.decoding.threshold import Frames

log = logging.getLogger(__name__)

MIN_CLUTTER = 0.025  # a silent clip does not make every murmur an event
CERTAIN = 0.9  # and a second clear event does not hide the first
BURST_GAP_FRAMES, MARGIN_FRAMES = 10, 25  # a burst's own slopes are not clutter

Probability = Annotated[float, Meta(ge=0, le=1)]


class PeakRule(Struct, frozen=True):
    """How one class's scores become events."""

    threshold: Probability  # a run counts once a score passes this
    sustain: Probability  # scores above this make up a run
    gap_frames: Frames  # runs this close are one
    reach_frames: Frames  # an onset is put at most this long before the moment that the threshold is passed
    false_alarms: tuple[tuple[Probability, float], ...] = ()  # rising thresholds, each with its validation rate an hour
    usual_clutter: Probability = 0.0  # see `clip_threshold`; zero keeps the threshold fixed


class PeakDecoding(Struct, frozen=True, tag_field="kind", tag="peak"):
    """A rule for each class, in the order of the labels."""

    streaming: tuple[PeakRule, ...]

    def check(self, n_labels: int) -> None:
        if len(self.streaming) != n_labels:
            raise ValueError("every label needs its decoding rule")

    def columns(self, labels: tuple[str, ...]) -> list[str]:
        return list(labels)

    @property
    def delay_frames(self) -> int:
        """How long after its score an onset is known, at most."""
        return max(rule.reach_frames for rule in self.streaming)

    def stream(self) -> "_Decoder":
        return _Decoder(self.streaming)

    def one_event(self, scores: np.ndarray) -> list[Span]:
        """Each class's highest run, if it stands out in this clip."""
        return [span for index, rule in enumerate(self.streaming) for span in _best(scores[:, index], rule, index)]

    def of_one_class(self, label_index: int, threshold: float) -> "PeakDecoding":
        return PeakDecoding((replace(self.streaming[label_index], threshold=threshold),))

    def at_false_alarms(self, per_hour: float, labels: tuple[str, ...]) -> "PeakDecoding":
        """For each class, the lowest threshold from which on validation gave at most this many false alarms."""
        rules = []
        for rule, label in zip(self.streaming, labels, strict=True):
            points = rule.false_alarms or ((rule.threshold, np.inf),)
            first_quiet = max((index + 1 for index, (_, rate) in enumerate(points) if rate > per_hour), default=0)
            threshold, rate = points[min(first_quiet, len(points) - 1)]
            if rate > per_hour:
                log.warning("%s: the strictest threshold still gave %.1f false alarms an hour", label, rate)
            rules.append(replace(rule, threshold=threshold))
        return PeakDecoding(tuple(rules))


def clip_threshold(rule: PeakRule, clutter: float) -> float:
    """A dynamic threshold, as Wang & Li's is: its odds are in proportion to the clip's runner-up."""
    if not rule.usual_clutter:
        return rule.threshold
    weighted = rule.threshold * max(clutter, MIN_CLUTTER) / rule.usual_clutter
    return min(weighted / (weighted + 1 - rule.threshold), max(rule.threshold, CERTAIN))


def _best(scores: np.ndarray, rule: PeakRule, label_index: int) -> list[Span]:
    """It starts with the burst that holds the highest score, and ends with that burst's run."""
    scores = scores.astype(np.float64)
    raised = scores > min(rule.sustain, rule.threshold)
    if not raised.any():
        return []
    peak = int(scores.argmax())

    def around_peak(gap_frames: int) -> tuple[int, int]:
        spans = RunTracker(label_index, gap_frames).push(raised, last=True)
        return next((start, stop) for _, start, stop in spans if stop is not None and stop > peak)

    start, stop = around_peak(min(BURST_GAP_FRAMES, rule.gap_frames))
    clutter = np.delete(scores, slice(max(start - MARGIN_FRAMES, 0), stop + MARGIN_FRAMES)).max(initial=0)
    if scores[peak] <= clip_threshold(rule, clutter):
        return []
    risen = start + int(np.argmax(scores[start:stop] > scores[peak] / 2))
    return [Span(label_index, max(start, risen - rule.reach_frames), around_peak(rule.gap_frames)[1])]


class _Decoder:
    def __init__(self, rules: tuple[PeakRule, ...]) -> None:
        self._classes = [_ClassDecoder(index, rule) for index, rule in enumerate(rules)]

    def push(self, scores: np.ndarray, *, last: bool = False) -> list[Span]:
        columns = scores.T.astype(np.float64)  # as the firmware compares them
        return [span for one, column in zip(self._classes, columns, strict=True) for span in one.push(column, last)]


class _ClassDecoder:
    def __init__(self, label_index: int, rule: PeakRule) -> None:
        self._label_index, self._rule = label_index, rule
        self._runs = RunTracker(label_index, rule.gap_frames)
        self._frames = 0
        self._run_start: int | None = None
        self._onset: int | None = None  # once the open run has passed the threshold

    def push(self, scores: np.ndarray, last: bool) -> list[Span]:
        raised = scores > min(self._rule.sustain, self._rule.threshold)
        peaks = (scores > self._rule.threshold).nonzero()[0] + self._frames
        self._frames += len(scores)
        spans = []
        for _, start, stop in self._runs.push(raised, last=last):
            self._run_start = start
            if stop is not None:
                spans += self._confirm(peaks[peaks < stop])
                spans += [] if self._onset is None else [Span(self._label_index, self._onset, stop)]
                self._run_start = self._onset = None
        return spans + self._confirm(peaks)

    def _confirm(self, peaks: np.ndarray) -> list[Span]:
        """Announce the open run, if one of these frames is the first in it to pass the threshold."""
        if self._run_start is None or self._onset is not None or not len(peaks) or peaks[-1] < self._run_start:
            return []
        self._onset = max(self._run_start, int(peaks[peaks >= self._run_start][0]) - self._rule.reach_frames)
        return [Span(self._label_index, self._onset, None)]
