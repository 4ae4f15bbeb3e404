"""Detecting in many files: what they are called, all cores at work, and a journal that survives a crash."""

import hashlib
import logging
import os
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from threading import Lock

import msgspec

from sed import threads
from sed.audio import find_audio
from sed.errors import InputError
from sed.events import Event

log = logging.getLogger(__name__)

Detect = Callable[[Path], list[Event]]


def recordings(paths: Sequence[Path]) -> list[Path]:
    """The files that are named and those in the folders that are, each once."""
    found: dict[Path, None] = {}
    for path in paths:
        inside = find_audio(path) if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path}: no audio files in this folder")
        found |= dict.fromkeys(inside)
    return list(found)


def relative_names(paths: Sequence[Path]) -> dict[Path, str]:
    """Paths from the folder that holds them all: distinct, and unable to leave a folder of outputs."""
    absolute = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (links keep their own names)
    common = os.path.commonpath([path.parent for path in absolute])
    return {path: whole.relative_to(common).as_posix() for path, whole in zip(paths, absolute, strict=True)}


def run(detect: Detect, paths: Sequence[Path], *, parallel: bool = True) -> Generator[tuple[Path, list[Event] | None]]:
    """Each file's events, in order. An unreadable file is logged and gives None; the others go on."""

    def attempt(path: Path) -> list[Event] | None:
        try:
            return detect(path)
        except InputError as error:
            log.error("%s", error)
        except OSError as error:
            if error.filename != str(path):  # an output is at fault, and would be for every file
                raise
            log.error("%s: %s", path, error.strerror)
        return None

    results = threads.in_order(attempt, paths) if parallel and len(paths) > 1 else (attempt(path) for path in paths)
    with closing(results):
        yield from zip(paths, results, strict=True)


class Journal:
    """Each finished file's events, appended beside the output, so that the same command need not redo them."""

    def __init__(self, output: Path, settings: object) -> None:
        output = output.resolve()
        self._path = output.with_name(f".{output.name[:100]}.journal")
        self._settings, self._lock = settings, Lock()
        self._finished: dict[str, list[Event]] = {}
        self._path.parent.mkdir(parents=True, exist_ok=True)
        for line in self._path.read_bytes().splitlines() if self._path.exists() else []:
            with suppress(msgspec.DecodeError, UnicodeDecodeError):  # a line that the crash cut short
                self._finished |= msgspec.json.decode(line, type=dict[str, list[Event]])
        if self._finished:
            log.info("Resuming: %d files were finished earlier", len(self._finished))

    def around(self, detect: Detect) -> Detect:
        def remembered(path: Path) -> list[Event]:
            status = path.stat()
            identity = (
                self._settings,
                path.resolve(),
                status.st_size,
                status.st_mtime_ns,
                status.st_ctime_ns,
            )
            key = hashlib.sha256(ascii(identity).encode()).hexdigest()
            if key not in self._finished:
                self._finished[key] = detect(path)
                with self._lock, self._path.open("ab") as file:
                    file.write(b"\n" + msgspec.json.encode({key: self._finished[key]}))
            return self._finished[key]

        return remembered

    def delete(self) -> None:
        self._path.unlink(missing_ok=True)
