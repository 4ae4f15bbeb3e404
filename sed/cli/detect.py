"""sedlite detect"""

import csv
import itertools
import logging
import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

import numpy as np

from sed import batch, files, labels, modelfile
from sed.audio.reading import is_audio
from sed.cli import common
from sed.detector import Detector, Update
from sed.errors import InputError
from sed.events import Event, Table, frame_time_s
from sed.tables import spreadsheet_text

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> int:
    detector, paths, out = common.detector(arguments), batch.recordings(arguments.audio), arguments.out
    file_format = arguments.format or {".csv": "csv", ".json": "json"}.get(out.suffix.lower() if out else "", "tsv")
    names = batch.relative_names(paths)
    if file_format == "dcase2017" and len({path.name for path in paths}) < len(paths):
        raise InputError("--format dcase2017 gives names without folders, and two of these files have the same name")
    plots = {path: (out.parent if out else Path()) / f"{names[path]}.png" for path in paths if arguments.plot}
    own_files = _own_label_files(names, file_format, out)
    whole_files = [path for path in (None if own_files else out, arguments.scores) if path]
    if audio_outputs := [path for path in whole_files if is_audio(path) and path not in paths]:
        raise InputError(
            f"{audio_outputs[0]}: results are text, and must not be written over audio; choose another name"
        )
    model = modelfile.locate(arguments.model)
    files.protect([*paths, model], [*whole_files, *own_files.values(), *plots.values()])

    render = partial(labels.render, file_format=file_format, max_hz=detector.info.sample_rate / 2)
    row_by_row = not out and file_format != "json"
    table: Table = {}
    with ExitStack() as stack:
        scores_file = stack.enter_context(_ScoresFile.opened(arguments.scores, detector)) if arguments.scores else None

        def detect(path: Path) -> list[Event]:
            return _detect(detector, path, arguments.one_event, scores_file, plots.get(path))

        only_events = not (scores_file or plots)
        journal = None
        if out and only_events and len(paths) > 1 and (out.is_file() or out.is_dir() or not out.exists()):
            journal = batch.Journal(
                out, (model.stat().st_mtime_ns, detector.info, detector.classes, arguments.one_event)
            )
        results = batch.run(journal.around(detect) if journal else detect, paths, parallel=only_events)
        for path, events in stack.enter_context(closing(results)):
            if events is None:
                continue
            row = {_name(Path(path.name) if file_format == "dcase2017" else path): events}
            if own_files:
                files.write(own_files[path], render(row))
            elif row_by_row:
                sys.stdout.write(render(row, header=not table))
            table |= row
    if table and not (own_files or row_by_row):
        if out:
            files.write(out, render(table))
        else:
            sys.stdout.write(render(table))
    if journal:
        journal.delete()
    return int(len(table) < len(paths))


def _name(path: Path) -> str:
    """A path as text. Bytes that are not UTF-8 are spelt out."""
    return path.as_posix().encode(errors="surrogateescape").decode(errors="backslashreplace")


def _own_label_files(names: dict[Path, str], file_format: str, out: Path | None) -> dict[Path, Path]:
    """Audacity and Raven want one file per recording, so for several recordings `out` is a folder."""
    if file_format not in labels.ONE_RECORDING_FORMATS or (len(names) == 1 and not (out and out.is_dir())):
        if out and out.is_dir():
            raise InputError(f"{out} is a folder; name a file to write")
        return {}
    if out is None:
        raise InputError(f"--format {file_format} holds one recording; for several, name a folder with --out")
    return {path: out / (name + labels.ONE_RECORDING_FORMATS[file_format]) for path, name in names.items()}


def _detect(
    detector: Detector, path: Path, one_event: bool, scores_file: "_ScoresFile | None", plot: Path | None
) -> list[Event]:
    if not (scores_file or plot):
        return detector.detect(path, one_event=one_event)
    if plot:
        from sed import plots
    events, kept = [], []
    updates = detector.updates(path)
    for update in scores_file.recording(path, updates) if scores_file else updates:
        events += update.ended
        if plot or one_event:
            kept.append(update.scores)
    events = detector.events(np.concatenate(kept), one_event=True) if one_event else sorted(events)
    if plot:
        plots.detection(path, np.concatenate(kept), events, detector.info, plot)
        log.info("Drew %s", plot)
    return events


class _ScoresFile:
    """Frame scores as CSV, written as they come so that memory does not grow."""

    def __init__(self, file: TextIO, detector: Detector) -> None:
        self._file, self._hop_s = file, detector.info.hop_s
        csv.writer(file, lineterminator="\n").writerow(
            ["filename", "time", *map(spreadsheet_text, detector.info.columns)]
        )

    @classmethod
    @contextmanager
    def opened(cls, path: Path, detector: Detector) -> Iterator["_ScoresFile"]:
        with files.replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            yield cls(file, detector)

    def recording(self, path: Path, updates: Iterator[Update]) -> Iterator[Update]:
        """Pass `updates` on, and add their scores only if the recording could be read to its end."""
        name, frames = spreadsheet_text(_name(path)), itertools.count()
        with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as spool:
            for update in updates:
                csv.writer(spool, lineterminator="\n").writerows(
                    [name, frame_time_s(next(frames), self._hop_s), *(f"{score:.6f}" for score in row)]
                    for row in update.scores.tolist()
                )
                yield update
            spool.seek(0)
            shutil.copyfileobj(spool, self._file)
