"""The commands that have no peer."""

import subprocess
import sys
import time
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil
import soundfile
import soxr

from benchmarks import measure
from sed import Detector
from sed.audio.live import BLOCK_S

LISTEN_S, START_UP_S = 30, 2


def commands(corpus: Path, clip: Path, hour: Path) -> Iterator[list[str]]:
    places = {"CORPUS": corpus / "corpus", "CLIP": clip / "audio.wav", "HOUR": hour / "audio.wav"}
    places |= {name: corpus / name for name in ("RUN", "MIXTURES", "m.tflite", "events.tsv", "scores.csv")}
    for line, status in {
        "--help": 0,
        "train wang2017 CORPUS --out RUN --set dropuot=0": 1,
        "mix CORPUS --out MIXTURES --count 100": 0,
        "train wang2017 CORPUS --out RUN --epochs 2": 0,
        "evaluate RUN CORPUS": 0,
        "evaluate compact CORPUS": 0,
        "export RUN --out m.tflite --int8": 0,
        "detect CLIP --out events.tsv --plot": 0,
        "detect HOUR --out events.tsv --plot": 0,
        "detect HOUR --scores scores.csv": 0,
    }.items():
        timing = measure.command(measure.SEDLITE, *(places.get(word, word) for word in line.split()), status=status)
        yield [f"`sedlite {line}`", f"{timing.seconds:.3g} s", f"{timing.peak_mb:,.0f} MB"]
    timing = measure.command(sys.executable, "-c", "import tensorflow")
    yield ["for scale, `import tensorflow`", f"{timing.seconds:.3g} s", f"{timing.peak_mb:,.0f} MB"]


def limits(recording: Path) -> Iterator[list[str]]:
    """What no arrangement of this work can beat."""
    yield [
        "one large float32 matrix product",
        f"{measure.elsewhere('benchmarks.alone:_product_rate') / 1e9:.0f} billion multiply-accumulates a second",
    ]
    seconds = measure.elsewhere("benchmarks.alone:_reading_s", recording / "audio.wav")
    yield ["only decoding and resampling an hour at 44.1 kHz, on one core", f"{seconds:.2f} s"]


def _product_rate() -> float:
    matrix = np.ones((2048, 2048), np.float32)
    return 2048**3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=5))


def _reading_s(path: Path) -> float:
    def read() -> None:
        resampler = soxr.ResampleStream(44_100, 16_000, 1)
        for block in soundfile.blocks(path, 1 << 18, dtype="int16"):
            resampler.resample_chunk(block.astype(np.float32))

    return min(timeit.repeat(read, number=1, repeat=3))


def listening() -> Iterator[list[str]]:
    """Blocks come at the pace of a microphone's, because a core that has slept is slower than a busy one."""
    detector = Detector()
    shape = (round((START_UP_S + LISTEN_S) / BLOCK_S), round(BLOCK_S * detector.info.sample_rate))
    blocks = np.random.default_rng(0).integers(-300, 300, shape, np.int16)
    stream, latencies_ms, used_s = detector.stream(), [], []
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([measure.SEDLITE, "listen"], stdin=subprocess.PIPE, bufsize=0, **silent) as listen:
        for block in blocks:
            used_s.append(sum(listen.cpu_times()[:2]))
            listen.stdin.write(block.tobytes())
            time.sleep(BLOCK_S / 2)
            started = time.perf_counter()
            stream.push(block)
            latencies_ms.append(1000 * (time.perf_counter() - started))
            time.sleep(BLOCK_S / 2)
    share = (used_s[-1] - used_s[round(START_UP_S / BLOCK_S)]) / LISTEN_S
    yield [f"`{detector.name}`", f"{share:.2%}", f"{np.median(latencies_ms):.1f} ms", f"{max(latencies_ms):.1f} ms"]
