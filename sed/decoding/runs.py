"""Frame-by-frame decisions -> the spans of events, as they start and end."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from sed.events import Event, frame_time_s


class Span(NamedTuple):
    """An event in frames. It is announced twice: first with `stop` None, then whole."""

    label_index: int
    start: int
    stop: int | None


class Decoder(Protocol):
    def push(self, scores: np.ndarray, *, last: bool = False) -> list[Span]:
        """Take the next (frames, columns) scores. With `last`, close whatever is open."""


class RunTracker:
    """Follows one class's runs of active frames, joining those at most `gap_frames` apart."""

    def __init__(self, label_index: int, gap_frames: int = 0) -> None:
        self._label_index, self._gap_frames = label_index, gap_frames
        self._frames = 0
        self._start: int | None = None
        self._stop = 0

    def push(self, active: np.ndarray, *, last: bool = False) -> list[Span]:
        spans: list[Span] = []
        if active.any():
            edges = np.flatnonzero(np.diff(active, prepend=False, append=False)) + self._frames
            for start, stop in edges.reshape(-1, 2).tolist():
                if start - self._stop > self._gap_frames:
                    spans += self._close()
                if self._start is None:
                    self._start = start
                    spans.append(Span(self._label_index, start, None))
                self._stop = stop
        self._frames += len(active)
        if last or self._frames - self._stop > self._gap_frames:
            spans += self._close()
        return spans

    def _close(self) -> list[Span]:
        start, self._start = self._start, None
        return [] if start is None else [Span(self._label_index, start, self._stop)]


def to_events(spans: Iterable[Span], labels: Sequence[str], hop_s: float) -> list[Event]:
    """The finished spans in seconds, in order of onset."""
    return sorted(
        Event(frame_time_s(start, hop_s), frame_time_s(stop, hop_s), labels[label_index])
        for label_index, start, stop in spans
        if stop is not None
    )
