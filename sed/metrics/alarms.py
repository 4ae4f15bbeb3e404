"""Which events were missed and which alarms were false, where sed_eval only counts them."""

from collections.abc import Sequence
from typing import NamedTuple

from sed.events import Event
from sed.metrics.dcase import COLLAR_S


class Matching(NamedTuple):
    found: list[Event]  # references
    missed: list[Event]
    false: list[Event]  # detections

    @property
    def errors(self) -> int:
        return len(self.missed) + len(self.false)


def match(references: Sequence[Event], detections: Sequence[Event]) -> Matching:
    """For one class. On a line, giving each reference the earliest free onset in its collar is a maximum matching."""
    matching, waiting = Matching([], [], []), sorted(detections, reverse=True)
    for reference in sorted(references):
        while waiting and reference.onset - waiting[-1].onset > COLLAR_S:
            matching.false.append(waiting.pop())
        if waiting and waiting[-1].onset - reference.onset <= COLLAR_S:
            waiting.pop()
            matching.found.append(reference)
        else:
            matching.missed.append(reference)
    matching.false.extend(reversed(waiting))
    return matching


def overlap(one: Event, other: Event) -> bool:
    return one.onset < other.offset and other.onset < one.offset
