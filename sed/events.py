"""Events, and the conversions between their seconds and a network's frames."""

import math
from typing import NamedTuple


class Event(NamedTuple):
    """One sound, timed in seconds from the start of its recording."""

    onset: float
    offset: float
    label: str


Table = dict[str, list[Event]]
"""Events by recording name. A recording without events has an empty list."""


def frame_count(n_samples: int, hop_samples: int) -> int:
    """Frame t is centred on sample `t * hop_samples`, so 30 s make 1,501 frames of 20 ms."""
    return n_samples // hop_samples + 1


def frame_span(event: Event, hop_s: float) -> slice:
    """The frames that an event touches."""
    # Rounding first keeps 0.14 / 0.02 = 7.000000000000001 from reaching into an eighth frame.
    return slice(math.floor(round(event.onset / hop_s, 6)), math.ceil(round(event.offset / hop_s, 6)))


def frame_time_s(frame: int, hop_s: float) -> float:
    """Computed from the frame number, never summed, so that times cannot drift."""
    return round(frame * hop_s, 6)
