"""Very long input takes no more memory, input past the limits is refused at once, and noise breaks no parser."""

import json
import os
import struct
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pytest
import soxr
from conftest import RATE

from sed import Detector, InputError, labels, modelfile
from sed.labels.reading import parse

FUZZ_S = float(os.environ.get("SEDLITE_FUZZ_SECONDS", "60"))  # for each parser
PEAK_MEMORY = """
import atexit, re, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
from sed.cli import main
main()
"""


def capped(*arguments):
    """Run a command within 1 GB. Returns it, with its peak memory in MB."""
    done = subprocess.run(
        [sys.executable, "-c", PEAK_MEMORY, *map(str, arguments)], capture_output=True, text=True, timeout=300
    )
    *done.lines, peak_kb = done.stdout.splitlines()
    done.peak_mb = int(peak_kb) / 1024
    return done


def sparse_wav(path, n_bytes, *, rate=RATE, channels=1, ending=b""):
    layout = struct.pack("<IHHIIHH", 16, 1, channels, rate, 2 * rate * channels, 2 * channels, 16)
    with path.open("wb") as file:
        file.write(
            b"RIFF" + struct.pack("<I", n_bytes + 36) + b"WAVEfmt " + layout + b"data" + struct.pack("<I", n_bytes)
        )
        file.truncate(44 + n_bytes)
        file.seek(44 + n_bytes - len(ending))
        file.write(ending)
    return path


@pytest.mark.slow
def test_fifteen_hours_take_the_memory_of_one_and_do_not_drift(float_file, clip, tmp_path):
    rate, results = 22_050, []  # not the model's, so that the resampler's clock is tested too
    ending = (soxr.resample(clip, RATE, rate) * 32768).astype("<i2").tobytes()
    for duration_s in (3600, 15 * 3600):  # a shorter one would not fill every thread's segment
        path = sparse_wav(tmp_path / "a.wav", 2 * rate * duration_s, rate=rate, ending=ending)
        done = capped("detect", path, "--model", float_file, "--classes", "babycry")
        results.append((done.peak_mb, [duration_s - float(line.split("\t")[1]) for line in done.lines[1:]]))
    (short_mb, short_s), (long_mb, long_s) = results
    assert long_mb < short_mb + 15
    assert len(short_s) >= 2 and long_s == pytest.approx(short_s, abs=1e-6)


def test_input_past_the_limits_is_refused(float_file, clip_file, tmp_path):
    huge = sparse_wav(tmp_path / "huge", 3 << 30)
    for arguments, words in (
        (["detect", sparse_wav(tmp_path / "slow.wav", 1 << 30, rate=1), "--model", float_file], "sample rate of 1 Hz"),
        (["detect", sparse_wav(tmp_path / "fast.wav", 1 << 30, rate=10**8), "--model", float_file], "sample rate"),
        (["detect", sparse_wav(tmp_path / "wide.wav", 1 << 30, channels=1000), "--model", float_file], "1000 channels"),
        (["detect", clip_file, "--model", huge], "limit of 512 MB"),
        (["score", huge, huge], "limit of 100 MB"),
    ):
        done = capped(*arguments)
        assert done.returncode == 1 and words in done.stderr and done.stderr.count("\n") == 1, done.stderr


def mutated(rng, content, splinters):
    content = bytearray(content)
    for _ in range(rng.integers(1, 5)):
        at = rng.integers(len(content) + 1)
        content[at : at + rng.integers(0, 8)] = (
            splinters[rng.integers(len(splinters))] if rng.random() < 0.8 else rng.bytes(1)
        )
    return bytes(content)


def fuzz(attempt, duration_s):
    """Anything but success or an InputError fails the test, and both must occur."""
    rng, end, tried, accepted = np.random.default_rng(0), time.monotonic() + duration_s, 0, 0
    while tried < 300 or time.monotonic() < end:
        tried += 1
        with suppress(InputError):
            attempt(rng)
            accepted += 1
    assert 0 < accepted < tried


durations = pytest.mark.parametrize("duration_s", [0, pytest.param(FUZZ_S, marks=pytest.mark.slow)])


@durations
def test_fuzzing_the_label_reader(duration_s):
    table = {"a.wav": [(1.5, 2.25, "dog"), (3.0, 4.0, "bébé")], "b.wav": []}
    seeds = [labels.render(table, file_format).encode() for file_format in labels.FORMATS]
    splinters = [
        b"",
        *(bytes([byte]) for byte in b'\t,;\n\r"\\-.[{ \0'),
        b"nan",
        b"1e999",
        b"onset",
        b"File Offset (s)",
        b"7",
    ]

    def attempt(rng):
        text = mutated(rng, seeds[rng.integers(len(seeds))], splinters).decode(errors="replace")
        for events in parse(text, "fuzz").values():
            assert all(0 <= event.onset <= event.offset <= 1e6 for event in events)

    fuzz(attempt, duration_s)


@durations
def test_fuzzing_the_model_metadata(float_file, clip, duration_s):
    content = float_file.read_bytes()
    spans = modelfile.metadata_spans(content)
    place, checksum = spans[modelfile.METADATA_NAME], spans[modelfile.CHECKSUM_NAME]
    stored = json.loads(content[place])
    text = json.dumps(stored | {"settings": {}}, separators=(",", ":")).encode()
    splinters = [b"", b"0", b"1", b"-1", b"99999", b"1e999", b"null", b'""', b"[]", b"{}", b",", b"[" * 8]

    def attempt(rng):
        if rng.random() < 0.3:  # the flatbuffer's own tables, which lie at its two ends
            damaged = bytearray(content)
            damaged[rng.integers(-2000, 2000)] = rng.integers(256)
        else:  # metadata that is wrong although its checksum is right
            damaged = bytearray(content)
            damaged[place] = mutated(rng, text, splinters).ljust(place.stop - place.start)
            damaged[checksum] = modelfile.checksum(damaged, checksum)
        Detector(bytes(damaged)).detect((clip[:4000], RATE), one_event=rng.random() < 0.5)

    fuzz(attempt, duration_s)
