"""Espi et al.'s frame-score, and the CLEAR evaluations' AED-acc and AED-ER.

The CLEAR scores follow their published descriptions. They have not been compared with the official scorer.
Counts are pooled over recordings, and both tables must name the same ones.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from sed.events import Event, Table, frame_span

PROTOCOL = (
    "frame-score after decoding, on 10 ms frames; AED-acc by CLEAR's midpoint rule, and event F by the same rule"
    " matched one to one"
)
HOP_S = 0.01


@dataclass(frozen=True)
class Scores:
    """Shares from 0 to 1. Arrays over states have the background first; those over classes leave it out."""

    confusion: np.ndarray  # (reference states, detected states), in frames
    agreements: np.ndarray  # (classes, 5): references, detections, how many of each agree, one-to-one matches
    wrong_s: float
    reference_s: float

    @property
    def frame_score(self) -> float:
        return _share(self.confusion.trace(), self.confusion.sum())

    @property
    def event_frame_score(self) -> float:
        """Over the frames that hold an event."""
        return _share(self.confusion[1:, 1:].trace(), self.confusion[1:].sum())

    @property
    def background_share(self) -> float:
        """The frame-score of answering "background" throughout."""
        return _share(self.confusion[0].sum(), self.confusion.sum())

    @property
    def state_frame_scores(self) -> list[float]:
        return [_share(row[state], row.sum()) for state, row in enumerate(self.confusion)]

    @property
    def class_frame_scores(self) -> list[float]:
        return self.state_frame_scores[1:]

    @property
    def class_frame_f(self) -> list[float]:
        """Unlike a class's frame-score, this also counts its false detections."""
        totals = self.confusion.sum(axis=0) + self.confusion.sum(axis=1)
        return [_share(2 * hits, total) for hits, total in zip(self.confusion.diagonal(), totals, strict=True)][1:]

    @property
    def aed_acc(self) -> float:
        references, detections, found, right, _ = self.agreements.sum(axis=0)
        precision, recall = _share(right, detections), _share(found, references)
        return _share(2 * precision * recall, precision + recall)

    @property
    def event_f(self) -> float:
        """The midpoint rule forgives an event that is split in two; this does not."""
        references, detections, _, _, matches = self.agreements.sum(axis=0)
        return _share(2 * matches, references + detections)

    @property
    def aed_er(self) -> float:
        return _share(self.wrong_s, self.reference_s)

    def as_percent(self) -> dict[str, float]:
        names = ("frame_score", "event_frame_score", "background_share", "aed_acc", "event_f", "aed_er")
        return {f"{name}_percent": 100 * getattr(self, name) for name in names}


def scores(reference: Table, estimate: Table, durations_s: Mapping[str, float], labels: Sequence[str]) -> Scores:
    """Events with other labels, such as speech, are not scored."""
    confusion, agreements = np.zeros((len(labels) + 1,) * 2), np.zeros((len(labels), 5), int)
    wrong_s = reference_s = 0.0
    for name, duration_s in durations_s.items():
        truth, found = (
            [[e for e in table[name] if e.label == label] for label in labels] for table in (reference, estimate)
        )
        n_frames = round(duration_s / HOP_S)
        confusion += _confusion(_states(truth, n_frames), _states(found, n_frames))
        agreements += [_agreements(*pair) for pair in zip(truth, found, strict=True)]
        wrong, total = _error_time(truth, found)
        wrong_s, reference_s = wrong_s + wrong, reference_s + total
    return Scores(confusion, agreements, wrong_s, reference_s)


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else 0.0


def _states(by_class: list[list[Event]], n_frames: int) -> np.ndarray:
    """(frames, states) weights that sum to 1: a frame with several labels is shared equally among them."""
    active = np.zeros((n_frames, len(by_class) + 1))
    for state, events in enumerate(by_class, 1):
        for event in events:
            active[frame_span(event, HOP_S), state] = 1
    active[:, 0] = ~active.any(axis=1)
    return active / active.sum(axis=1, keepdims=True)


def _confusion(truth: np.ndarray, found: np.ndarray) -> np.ndarray:
    """What both sides hold is right; the rest of a frame is spread over the states that were wrongly detected."""
    right = np.minimum(truth, found)
    missed, spare = truth - right, found - right
    return np.diag(right.sum(axis=0)) + missed.T @ (spare / np.maximum(spare.sum(axis=1, keepdims=True), 1e-12))


def _times(events: list[Event]) -> np.ndarray:
    return np.array([event[:2] for event in events]).reshape(-1, 2)


def _agreements(references: list[Event], detections: list[Event]) -> tuple[int, ...]:
    """Two events agree if the midpoint of either lies within the other."""

    def holds_midpoint(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
        return (outer[:, :1] <= inner.mean(axis=1)) & (inner.mean(axis=1) <= outer[:, 1:])

    truth, found = _times(references), _times(detections)
    agree = holds_midpoint(truth, found) | holds_midpoint(found, truth).T
    matches = (maximum_bipartite_matching(csr_array(agree)) >= 0).sum() if agree.any() else 0
    return len(truth), len(found), agree.any(axis=1).sum(), agree.any(axis=0).sum(), matches


def _error_time(truth: list[list[Event]], found: list[list[Event]]) -> tuple[float, float]:
    """AED-ER's numerator and denominator, from the time line cut at every onset and offset."""
    cuts = np.unique(_times([event for events in truth + found for event in events]))

    def sounding(by_class: list[list[Event]]) -> np.ndarray:
        """(classes, pieces): how many events are under way."""
        edges = [np.sort(_times(events), axis=0).T for events in by_class]
        return np.array(
            [np.searchsorted(on, cuts[:-1], "right") - np.searchsorted(off, cuts[:-1], "right") for on, off in edges]
        )

    references, detections = sounding(truth), sounding(found)
    wrong = np.maximum(references.sum(axis=0), detections.sum(axis=0)) - np.minimum(references, detections).sum(axis=0)
    return float(wrong @ np.diff(cuts)), float(references.sum(axis=0) @ np.diff(cuts))
