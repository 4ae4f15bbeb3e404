"""WAV files whose recorder lost power before it wrote their true length into the header."""

import io
import logging
import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

log = logging.getLogger(__name__)

_MAX_CHUNKS = 1000  # before the audio; real files have a handful


@contextmanager
def reopened_if_unfinished(path: Path) -> Iterator[BinaryIO | str | bytes]:
    """What soundfile should open: the path, or a view of the file in which the header is right."""
    with path.open("rb") as file:
        repair = _wrong_length(file, path.stat().st_size)
    if repair is None:
        yield str(path) if os.name == "nt" else os.fsencode(path)
        return
    log.warning("%s: the WAV header was never finished; reading as far as the audio goes", path)
    with _Patched(path, *repair) as patched:
        yield patched


def _wrong_length(file: BinaryIO, file_bytes: int) -> tuple[int, bytes] | None:
    """Where the audio's length is stored and what it should be, unless it is right."""
    opening = file.read(16)
    if opening[:4] not in (b"RIFF", b"RF64") or opening[8:12] != b"WAVE":
        return None
    file.seek(12)
    for _ in range(_MAX_CHUNKS):
        if len(header := file.read(8)) < 8:
            return None
        kind, declared = struct.unpack("<4sI", header)
        if kind == b"data":
            break
        file.seek(declared + declared % 2, os.SEEK_CUR)
    else:
        return None
    start, present = file.tell(), file_bytes - file.tell()
    position, width = (28, 8) if opening[12:] == b"ds64" else (start - 4, 4)  # RF64 keeps it elsewhere
    file.seek(position)
    declared = int.from_bytes(file.read(width), "little")
    if declared <= present:
        file.seek(start + declared)
        if present - declared < 9 or _starts_metadata(file.read(9), present - declared):
            return None
    return position, min(present, 256**width - 1).to_bytes(width, "little")


def _starts_metadata(following: bytes, bytes_left: int) -> bool:
    """Whether what follows the declared audio is a tag or another chunk, rather than more audio."""
    found = re.match(rb"\0?(?:ID3|TAG|[\w ]{4}(.{4}))", following, re.DOTALL)
    return found is not None and int.from_bytes(found[1] or b"", "little") <= bytes_left


class _Patched(io.FileIO):
    """A file that reads as if it held `patch` at `position`. The disk is not touched."""

    def __init__(self, path: Path, position: int, patch: bytes) -> None:
        super().__init__(path)
        self._patch = dict(enumerate(patch, position))

    def readinto(self, buffer: Any) -> int:
        start, count = self.tell(), super().readinto(buffer) or 0
        for position, byte in self._patch.items():
            if start <= position < start + count:
                memoryview(buffer)[position - start] = byte
        return count
