"""Writing files so that a crash or a full disk never leaves half of one under its real name."""

import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sed.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to write to. It becomes `path` only if the block ends well."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write")
    if path.exists() and not path.is_file():  # a pipe or /dev/null must be written to, not replaced
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.{path.stem[:40]}.draft{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), error.filename or str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """Clear away what killed processes left in a folder. Only for the holder of its lock."""
    for draft in folder.glob(".*.draft*"):
        draft.unlink()


def write(path: Path, content: str | bytes) -> None:
    """Write a whole file, text as UTF-8, or leave what was there."""
    with replacing(path) as draft:
        draft.write_bytes(content.encode(errors="surrogateescape") if isinstance(content, str) else content)


def protect(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Refuse an output that is, or lies inside, one of the inputs, or that is named twice."""
    taken = {path.resolve(): "an input" for path in inputs}
    for output in outputs:
        resolved = output.resolve()
        for place in (resolved, *resolved.parents):
            if place in taken:
                raise InputError(f"writing {output} would change {taken[place]}; choose another path")
        taken[resolved] = "another output"


def safe_name(text: str) -> str:
    """A label as part of a file name. Nothing in it can leave the folder, and different labels stay different."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_]{0,39}", text):
        return text
    return f"{re.sub(r'[^A-Za-z0-9]', '_', text)[:40]}-{zlib.crc32(ascii(text).encode()):08x}"
