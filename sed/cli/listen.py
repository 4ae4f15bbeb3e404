"""sedlite listen"""

import json
import logging
import math
import os
import signal
import stat
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress

import numpy as np

from sed.audio import Source, live
from sed.cli import common
from sed.detector import Update
from sed.tables import printable

log = logging.getLogger(__name__)

CLIPPING = 0.99


def run(arguments: Namespace) -> None:
    detector = common.detector(arguments)
    with _open(arguments, detector.info.sample_rate) as source:
        stream = detector.stream(source.sample_rate)
        log.info("Listening to %s at %d Hz. Ctrl-C stops", source.name, source.sample_rate)
        has_terminal = sys.stderr.isatty()
        try:
            for block in _until_stopped(source.blocks()):
                _print(stream.push(block), arguments.json)
                if has_terminal and len(block):
                    _draw_meter(block)
        finally:
            _print(stream.finish(), arguments.json)
            _clear_meter()


def _open(arguments: Namespace, model_rate: int) -> AbstractContextManager[Source]:
    # A terminal and /dev/null, which is what a service gets, are both character devices.
    if arguments.device is None and not stat.S_ISCHR(os.fstat(0).st_mode):
        return nullcontext(live.open_pipe(sys.stdin.buffer, arguments.rate or model_rate, arguments.channels))
    device = None if arguments.device == "default" else arguments.device
    return live.open_microphone(device, arguments.rate, arguments.channels)


def _until_stopped(blocks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """End at Ctrl-C or a service's stop. Only the wait for audio is broken into, never the work on a block."""
    waiting = stopped = False

    def stop(*_: object) -> None:
        nonlocal stopped
        stopped = True
        if waiting:
            raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    with suppress(KeyboardInterrupt, StopIteration):
        while True:
            try:
                waiting = True
                if stopped:
                    return
                block = next(blocks)
            finally:
                waiting = False
            yield block


def _print(update: Update, as_json: bool) -> None:
    changes: list[tuple[float, str, float, float | None, str]]
    changes = [(onset, "start", onset, None, label) for onset, label in update.started]
    changes += [(offset, "end", onset, offset, label) for onset, offset, label in update.ended]
    for _, kind, onset, offset, label in sorted(changes, key=lambda change: change[:2]):
        _clear_meter()
        if as_json:
            print(json.dumps({"type": kind, "onset": onset, "offset": offset, "event_label": label}), flush=True)
        else:
            print(
                kind,
                f"{onset:.2f}",
                "" if offset is None else f"{offset:.2f}",
                printable(label),
                sep="\t",
                flush=True,
            )


def _draw_meter(block: np.ndarray) -> None:
    peak = float(np.abs(block).max())
    decibels = 20 * math.log10(max(peak, 1e-5))
    bar = "#" * round(max(decibels + 72, 0) / 2.4)
    sys.stderr.write(f"\r[{bar[:30]:<30}] {decibels:4.0f} dBFS peak {'CLIPPING' if peak >= CLIPPING else '':<8}\r")
    sys.stderr.flush()


def _clear_meter() -> None:
    if sys.stderr.isatty():
        sys.stderr.write("\r\x1b[K")
        sys.stderr.flush()
