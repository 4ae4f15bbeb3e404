"""Result tables for a terminal, Markdown and spreadsheets. In each, a user's label stays plain text."""

import re
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

Columns = Mapping[str, Sequence[object]]


def printable(text: str) -> str:
    """On one line, and with no control characters for a terminal to obey."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|$~&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")) else text


def as_text(table: "pd.DataFrame | Columns") -> str:
    return _tabulated(table, printable, "simple")


def as_markdown(table: "pd.DataFrame") -> str:
    return _tabulated(table, markdown_text, "pipe")


def as_csv(table: "pd.DataFrame") -> str:
    safe = table.map(lambda cell: spreadsheet_text(cell) if isinstance(cell, str) else cell)
    return safe.rename(columns=spreadsheet_text).to_csv(index=False, float_format="%.4f", lineterminator="\n")


def _tabulated(table: "pd.DataFrame | Columns", escape: Callable[[str], str], style: str) -> str:
    from tabulate import tabulate

    def shown(cell: object, column: str) -> str:
        if isinstance(cell, float):
            return "" if cell != cell else f"{cell:.{1 if re.search('percent|f_score_sd', column) else 3}f}"
        return escape(str(cell))

    columns = {name: list(column) for name, column in table.items()}
    rows = zip(*([shown(cell, name) for cell in column] for name, column in columns.items()), strict=True)
    align = ["right" if all(isinstance(cell, Real) for cell in column) else "left" for column in columns.values()]
    return tabulate(list(rows), list(map(escape, columns)), style, disable_numparse=True, colalign=align)
