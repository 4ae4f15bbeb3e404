"""Events -> the text of a label file. Times and labels are kept exactly."""

import csv
import io
from collections.abc import Iterator
from typing import Any

import msgspec

from sed.events import Table

FORMATS = ("tsv", "csv", "sed_eval", "audacity", "raven", "json", "dcase2017")
ONE_RECORDING_FORMATS = {"audacity": ".txt", "raven": ".Table.1.selections.txt"}  # with their files' endings


class JsonEvent(msgspec.Struct):
    onset: float
    offset: float
    event_label: str


class JsonRecording(msgspec.Struct):
    filename: str
    events: list[JsonEvent]


def render(table: Table, file_format: str = "tsv", *, header: bool = True, max_hz: float = 8000) -> str:
    """`header=False` continues a table that has been begun. `max_hz` is the height of Raven's boxes."""
    if file_format == "json":
        recordings = [JsonRecording(name, [JsonEvent(*event) for event in events]) for name, events in table.items()]
        return msgspec.json.format(msgspec.json.encode(recordings)).decode() + "\n"
    text = io.StringIO()
    for row in _rows(table, file_format, header, max_hz):
        # Audacity and Raven show quotation marks as they are, so those are added only where they must be.
        bare = file_format in ONE_RECORDING_FORMATS and not str(row[-1]).startswith('"') and str(row[-1]).isprintable()
        if bare:
            text.write("\t".join(map(str, row)) + "\n")
            continue
        quoting: Any = csv.QUOTE_NONNUMERIC if any(_needs_quotes(cell) for cell in row) else csv.QUOTE_MINIMAL
        csv.writer(
            text, delimiter="," if file_format == "csv" else "\t", lineterminator="\n", quoting=quoting
        ).writerow(row)
    return text.getvalue()


def _needs_quotes(cell: object) -> bool:
    """Cases that the csv module would leave bare, and that would then not be read back the same."""
    return isinstance(cell, str) and ("\r" in cell or cell.startswith(" "))


def _rows(table: Table, file_format: str, header: bool, max_hz: float) -> Iterator[tuple[object, ...]]:
    events = [event for events in table.values() for event in events]
    if file_format == "audacity":
        yield from events
    elif file_format == "raven":
        yield (
            "Selection",
            "View",
            "Channel",
            "Begin Time (s)",
            "End Time (s)",
            "Low Freq (Hz)",
            "High Freq (Hz)",
            "Annotation",
        )
        for selection, (onset, offset, label) in enumerate(events, 1):
            yield selection, "Spectrogram 1", 1, onset, offset, 0.0, float(max_hz), label
    else:
        if header and file_format in ("tsv", "csv"):
            yield "filename", "onset", "offset", "event_label"
        for name, events in table.items():
            yield from [(name, *event) for event in events] if events else [(name,)]
