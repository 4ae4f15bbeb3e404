"""Text files -> rows of cells, however a spreadsheet saved them."""

import csv
import io
import re
from pathlib import Path
from typing import Any, NamedTuple

from sed.audio.reading import is_audio
from sed.errors import InputError

MAX_BYTES = 100 << 20

_NUMBER = re.compile(r"[+-]?(\d++[.,]?\d*+|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MB for a label file; split it")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from error


def number(cell: str) -> float | None:
    """A cell's value, with a decimal point or comma, or None if it is no number."""
    found = _NUMBER.fullmatch(cell.strip())
    return float(found[0].replace(",", ".")) if found else None


def split(text: str, name: str) -> list[Row]:
    """The rows that hold anything, without their trailing empty cells."""
    delimiter = _delimiter(text)
    try:
        return _split(text, delimiter, csv.QUOTE_MINIMAL, name)
    except InputError:
        if delimiter != "\t":
            raise
        return _split(text, delimiter, csv.QUOTE_NONE, name)  # Audacity and Raven quote nothing


def _split(text: str, delimiter: str, quoting: Any, name: str) -> list[Row]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=delimiter != "\t")
    rows, line = [], 1
    try:
        for cells in reader:
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                rows.append(Row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: {error}; check the quotation marks in this row") from error
    return rows


def _delimiter(text: str) -> str:
    """The delimiter of our own header, or else one that sets two times side by side. Commas may be decimal commas."""
    if header := re.match(r"filename([\t;,])onset\1offset", text):
        return header[1]
    if "\t" not in text and all(is_audio(Path(line.strip())) for line in io.StringIO(text, None) if line.strip()):
        return "\t"  # nothing but names, which may hold any punctuation
    time = r' *"?[+-]?[\d.,]{1,30}(?:[eE][+-]?\d{1,3})?"? *'
    for delimiter in "\t;,":
        if re.search(f"(?:^|[{delimiter}\r\n]){time}{delimiter}{time}(?:[{delimiter}\r\n]|$)", text):
            return delimiter
    return next((delimiter for delimiter in "\t;," if delimiter in text), "\t")


def read_pairs(path: Path, key: str, value: str) -> dict[str, str]:
    """Two named columns of an optional table, as a mapping."""
    if not path.is_file():
        return {}
    rows = split(read_text(path), str(path))
    for position, row in enumerate(rows):
        header = [cell.strip().lower() for cell in row.cells]
        if key in header and value in header:
            padded = [[cell.strip() for cell in row.cells] + [""] * len(header) for row in rows[position + 1 :]]
            return {cells[header.index(key)].replace("\\", "/"): cells[header.index(value)] for cells in padded}
    raise InputError(f"{path}: needs a header row with the columns {key},{value}")
