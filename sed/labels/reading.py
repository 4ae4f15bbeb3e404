"""Label files -> events. The format is recognised from the content."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from sed.audio.reading import is_audio
from sed.errors import InputError
from sed.events import Event, Table
from sed.labels.rows import Row, number, read_text, split
from sed.labels.writing import ONE_RECORDING_FORMATS, JsonRecording

UNNAMED = ""  # the recording of a file that does not name one, such as Audacity's
MAX_TIME_S = 1e6  # eleven days

# What each column may be called, in order of preference, ignoring case and all but letters.
_HEADINGS = {
    "file": (
        "filename",
        "file",
        "beginpath",
        "beginfile",
        "audiofile",
        "audiofilename",
        "path",
        "filepath",
        "fname",
    ),
    "onset": (
        "onset",
        "onsets",
        "eventonset",
        "begintimes",
        "start",
        "starts",
        "starttime",
        "starttimes",
        "begin",
    ),
    "offset": ("offset", "offsets", "eventoffset", "endtimes", "end", "ends", "endtime", "stop"),
    "label": (
        "eventlabel",
        "label",
        "annotation",
        "class",
        "event",
        "eventclass",
        "commonname",
        "species",
        "calltype",
    ),
    "selection": ("selection",),
    "file_offset": ("fileoffsets",),
}
_RAVEN_OWN = re.compile(r"selection|view|channel|begin.*|end.*|.*\)", re.IGNORECASE)
_EMPTY = {"", "nan", "na", "n/a", "none", "null"}


def read(path: Path) -> Table:
    """Read one label file, or a folder of Audacity or Raven files that are named after their recordings."""
    if not path.is_dir():
        return parse(read_text(path), str(path))
    table: Table = {}
    for file in sorted(path.rglob("[!.]*.txt")):
        name = file.relative_to(path).as_posix()
        name = min((name.removesuffix(ending) for ending in ONE_RECORDING_FORMATS.values()), key=len)
        for recording, events in (read(file) or {UNNAMED: []}).items():
            table.setdefault(recording or name, []).extend(events)
    if not table:
        raise InputError(f"{path}: no .txt label files in this folder")
    return table


def parse(text: str, name: str) -> Table:
    """The events in a label file's text. `name` is for messages."""
    if re.match(r"\s*\[\s*(\{|\]\s*$)", text):
        return _parse_json(text, name)
    if "\0" in text:
        raise InputError(f"{name}: not UTF-8 text; save the file as UTF-8")
    # Audacity follows a label with a row that starts with a backslash if it has a frequency range.
    rows = [row for row in split(text, name) if row.cells[0].strip() != "\\"]
    table: Table = {}
    for line, recording, onset, offset, label in _fields(rows, name):
        events = table.setdefault(recording, [])
        if {onset.strip().lower(), offset.strip().lower(), label.strip().lower()} <= _EMPTY:
            continue
        if recording.casefold() in ("total", "totals", "sum") and not label.strip():
            raise InputError(f"{name}, line {line}: a row of totals is not an event; remove it")
        onset_s, offset_s = number(onset), number(offset)
        if onset_s is None or offset_s is None:
            found = onset if onset_s is None else offset
            raise InputError(f"{name}, line {line}: {found[:40]!r} is not a time; give onset and offset in seconds")
        events.append(_checked(Event(onset_s, offset_s, label), f"{name}, line {line}"))
    return table


def _checked(event: Event, where: str) -> Event:
    if event.offset < event.onset:
        raise InputError(
            f"{where}: the offset {event.offset:g} is before the onset {event.onset:g}; swap or correct them"
        )
    if event.onset < 0 or event.offset > MAX_TIME_S:
        raise InputError(f"{where}: a time is outside 0 to {MAX_TIME_S:.0f} s; give seconds from the recording's start")
    return event


def _parse_json(text: str, name: str) -> Table:
    try:
        recordings = msgspec.json.decode(text, type=list[JsonRecording])
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{name}: not sedlite's JSON label format ({error})") from error
    table: Table = {}
    for recording in recordings:
        events = [Event(event.onset, event.offset, event.event_label) for event in recording.events]
        table.setdefault(recording.filename, []).extend(
            _checked(event, f"{name}, {recording.filename!r}") for event in events
        )
    return table


Fields = tuple[int, str, str, str, str]  # line, recording, onset, offset, label


def _fields(rows: list[Row], name: str) -> Iterator[Fields]:
    for position, row in enumerate(rows):
        if any(number(cell) is not None for cell in row.cells[1:]):
            break
        columns = _columns(row.cells)
        if "onset" in columns and "offset" in columns:  # whatever stands above a header is a title
            return _by_heading(row, rows[position + 1 :], columns, name)
        if "file" in columns and len(row.cells) > 1:
            raise InputError(f"{name}, line {row.line}: the table has no times; it needs onset and offset columns")
    return _by_position(rows, name)


def _columns(cells: list[str]) -> dict[str, int]:
    headings = [re.sub(r"[^a-z]|\(sec(ond)?s?\)|seconds$", "", cell.lower()) for cell in cells]
    found = {
        column: next((headings.index(heading) for heading in known if heading in headings), None)
        for column, known in _HEADINGS.items()
    }
    return {column: index for column, index in found.items() if index is not None}


def _by_heading(header: Row, rows: list[Row], columns: dict[str, int], name: str) -> Iterator[Fields]:
    if "label" not in columns:  # Raven's users name this column themselves
        spare = [
            index
            for index, heading in enumerate(header.cells)
            if heading.strip() and index not in columns.values() and not _RAVEN_OWN.fullmatch(heading.strip())
        ]
        if len(spare) > 1:
            raise InputError(f"{name}, line {header.line}: several columns could hold the label; name one event_label")
        columns = columns | ({"label": spare[0]} if spare else {})
    selections: set[tuple[str, ...]] = set()
    for line, cells in rows:
        if cells == header.cells:  # tables pasted together
            selections.clear()
            continue
        if len(cells) > len(header.cells):
            raise InputError(
                f"{name}, line {line}: more cells than the header has; quote cells that hold the delimiter"
            )
        cell = dict.fromkeys(_HEADINGS, "") | {
            key: cells[index] for key, index in columns.items() if index < len(cells)
        }
        if "file" in columns and not cell["file"].strip():
            raise InputError(f"{name}, line {line}: the file name is missing; repeat it in every row")
        if cell["selection"]:  # Raven repeats a selection for each view
            if (selection := (cell["selection"], cell["file"], cell["onset"])) in selections:
                continue
            selections.add(selection)
        # In a table over several files, Raven counts time from the start of the first.
        begin_s, end_s, onset_s = number(cell["onset"]), number(cell["offset"]), number(cell["file_offset"])
        if begin_s is not None and end_s is not None and onset_s is not None and onset_s != begin_s:
            cell["onset"], cell["offset"] = str(onset_s), str(round(onset_s + end_s - begin_s, 9))
        yield line, cell["file"].strip(), cell["onset"], cell["offset"], cell["label"]


def _by_position(rows: list[Row], name: str) -> Iterator[Fields]:
    """sed_eval's lists and Audacity's labels: `[file [scene]] onset offset [label]`, or a bare file name."""
    timed = [row for row in rows if any(number(cell) is not None for cell in row.cells[:4]) and len(row.cells) > 1]
    # A recording may be called 17, so the first cell is a time only if no row says otherwise.
    named = any(number(cells[0]) is None for _, cells in timed) or any(
        len(cells) > 3 and number(cells[2]) is not None for _, cells in timed
    )
    for line, cells in rows:
        is_time = [number(cell) is not None for cell in cells] + [False] * 4
        if all(cell.strip().lower() in _EMPTY for cell in cells[1:]) and (named or not is_time[0]):
            is_name = is_audio(Path(cells[0].strip()))
            if timed and line < timed[0].line and not (named and (is_name or " " not in cells[0].strip())):
                continue  # a title
            if timed and not named:
                raise InputError(f"{name}, line {line}: a row without times; remove it, or give onset and offset")
            if not is_name and len(cells[0].split()) > 1:
                raise InputError(f"{name}, line {line}: no columns found; separate them by tabs, commas or semicolons")
            yield line, cells[0].strip(), "", "", ""
            continue
        if not any(is_time):
            raise InputError(f"{name}, line {line}: the row has no times; it needs an onset and an offset in seconds")
        if not named and len(cells) == 2 and not is_time[1]:  # Audacity's short form of a point label
            cells = [cells[0], *cells]
        first = 0 if not named else 2 if not is_time[1] and is_time[2] and is_time[3] else 1
        if len(cells) > first + 3:
            raise InputError(
                f"{name}, line {line}: too many cells; add a header row, or quote cells with the delimiter"
            )
        onset, offset, label = [*cells[first:], "", ""][:3]
        yield line, cells[0].strip() if named else UNNAMED, onset, offset, label
