"""Continuous audio with a label file beside it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from sed import labels
from sed.corpora.corpus import SPLITS, Clip, Recording, Scene
from sed.errors import InputError
from sed.events import Event

LABEL_ENDINGS = (".txt", ".tsv", ".csv", ".json", ".Table.1.selections.txt")
PIECE_S, CLEARANCE_S = 15.0, 0.5  # a cut keeps this far from any event, unless that would double the piece

Labelled = TypeVar("Labelled", bound=Scene)


def read(clip: Clip, root: Path, label_map: dict[str, str]) -> Recording:
    path = clip.path
    beside = [path.with_name(stem + ending) for stem in (path.stem, path.name) for ending in LABEL_ENDINGS]
    found = [candidate for candidate in beside if candidate.is_file()]
    if len(found) != 1:
        raise InputError(f"{path}: needs exactly one label file beside it, such as {beside[0].name}")
    table = labels.read(found[0])
    if len(table) > 1:
        raise InputError(f"{found[0]}: names several recordings; give each its own label file")
    mapped = [
        event._replace(label=label_map.get(event.label, event.label)) for rows in table.values() for event in rows
    ]
    events = tuple(sorted(event for event in mapped if event.label))
    return Recording(path.relative_to(root).as_posix(), replace(clip, keep_offset=True), events)


def by_label(recordings: list[Labelled]) -> dict[str, list[Labelled]]:
    """The recordings in which each label occurs."""
    found: dict[str, list[Labelled]] = {}
    for recording in recordings:
        for label in sorted({event.label for event in recording.events}):
            found.setdefault(label, []).append(recording)
    return found


def in_pieces(recordings: list[Recording]) -> list[Recording]:
    """Cut between events, so that training reads little at a time and a few long files can be split by time."""
    groups = [recordings, *by_label(recordings).values()]
    by_time = any(len({recording.source for recording in group}) < len(SPLITS) for group in groups)
    return [piece for recording in recordings for piece in _pieces(recording, by_time)]


def _pieces(recording: Recording, own_sources: bool) -> Iterator[Recording]:
    if late := [event for event in recording.events if event.onset >= recording.duration_s]:
        raise InputError(
            f"{recording.clip.path}: lasts {recording.duration_s:.1f} s, but its label file has an event at"
            f" {late[0].onset:.1f} s; check that they belong together"
        )
    for start_s, end_s in pairwise(_cuts_s(recording)):
        source = f"{recording.source} @{start_s:g}" if own_sources else recording.source
        clip = replace(recording.clip, source=source, duration_s=end_s - start_s, span_s=(start_s, end_s))
        events = tuple(
            Event(max(onset - start_s, 0), min(offset, end_s) - start_s, label)
            for onset, offset, label in recording.events
            if onset < end_s and (offset > start_s or onset == start_s)
        )
        yield Recording(f"{recording.name} @{start_s:g}", clip, events)


def _cuts_s(recording: Recording) -> Iterator[float]:
    cut_s = 0.0
    while cut_s < recording.duration_s - 1.5 * PIECE_S:
        yield cut_s
        wanted_s = cut_s = cut_s + PIECE_S
        for onset, offset, _ in recording.events:
            if onset - CLEARANCE_S >= cut_s:
                break
            cut_s = max(cut_s, offset + CLEARANCE_S)
        cut_s = cut_s if cut_s < min(wanted_s + PIECE_S, recording.duration_s - CLEARANCE_S) else wanted_s
    yield from (cut_s, recording.duration_s)
