"""Timing a command or a function, each in a fresh process."""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

SEDLITE = Path(sys.executable).with_name("sedlite")
REPEAT_S = 4.0  # quicker work is repeated for about this long, and its median counts

Answer = dict[str, np.ndarray]
Work = Callable[[], Answer]


class Timing(NamedTuple):
    seconds: float
    cores: float  # processor time over wall time
    peak_mb: float


class Call(NamedTuple):
    whole_s: float  # from the start of the process to its first answer
    warm: Timing
    answer: Answer


def command(*arguments: object, status: int = 0) -> Timing:
    def once() -> Timing:
        with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile() as messages:
            started, environment = time.perf_counter(), os.environ | {"SEDLITE_CACHE": cache}
            words = [str(argument) for argument in arguments]
            with subprocess.Popen(words, stdout=messages, stderr=messages, env=environment) as process:
                _, ending, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            if os.waitstatus_to_exitcode(ending) != status:
                messages.seek(0)
                raise RuntimeError(f"{arguments} failed: {messages.read().decode()[-2000:]}")
        return Timing(seconds, (usage.ru_utime + usage.ru_stime) / seconds, usage.ru_maxrss / 1000)

    return _median(once)


def call(name: str, data: Path) -> Call:
    """`name` is `module:function`. The function takes the input's path, and returns the work to be timed."""
    started = time.perf_counter()
    answered, warm, answer = elsewhere("benchmarks.measure:_cold_then_warm", name, data)
    return Call(answered - started, warm, answer)


def answer(name: str, data: Path) -> Answer:
    return elsewhere("benchmarks.measure:_answer", name, data)


def elsewhere(name: str, *arguments: object) -> Any:
    """Call a function in a process of its own. This one stays small, because children inherit its peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_resolved, name, arguments).result()


def _resolved(name: str, arguments: Sequence[object]) -> Any:
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    warnings.filterwarnings("ignore", "pkg_resources")  # sed_eval's
    return resolve_name(name)(*arguments)


def _answer(name: str, data: Path) -> Answer:
    return resolve_name(name)(data)()


def _cold_then_warm(name: str, data: Path) -> tuple[float, Timing, Answer]:
    work = resolve_name(name)(data)
    answer, answered = work(), time.perf_counter()

    def once() -> Timing:
        started, processor_s = time.perf_counter(), time.process_time()
        work()
        seconds, peak_mb = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        return Timing(seconds, (time.process_time() - processor_s) / seconds, peak_mb)

    return answered, _median(once), answer


def _median(once: Callable[[], Timing]) -> Timing:
    timings = [once()]
    timings += [once() for _ in range(2 * min(int(REPEAT_S / 2 / timings[0].seconds), 2))]
    return sorted(timings)[len(timings) // 2]


def agreement(ours: Answer, theirs: Answer) -> float:
    """The share of the peer's values that equal ours. For events, of the frames that either side marks."""
    same = total = 0
    for key, other in theirs.items():
        if other.dtype.kind == "i":  # (events, 2) starts and stops
            mine, marked = ({t for start, stop in spans for t in range(start, stop)} for spans in (ours[key], other))
            same, total = same + len(mine & marked), total + len(mine | marked)
        else:
            same, total = same + np.isclose(ours[key], other, atol=1e-3).sum(), total + other.size
    return same / total
