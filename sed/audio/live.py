"""Endless audio: a microphone, or PCM on a pipe."""

import io
import logging
import math
import wave
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np

from sed.audio.conditioning import as_float
from sed.audio.reading import Source
from sed.errors import InputError

log = logging.getLogger(__name__)

BLOCK_S = 0.1


def open_pipe(pipe: BinaryIO, sample_rate: int, channels: int) -> Source:
    """16-bit little-endian PCM or, if it opens with a WAV header as `arecord`'s does, whatever that says."""
    pending, width = pipe.read(4), 2
    if not pending:
        raise InputError("standard input: no audio arrived; pipe some in, or choose a microphone with --device")
    if pending == b"RIFF":
        try:
            # Only the header: the length in it is made up, and a stream may outlive it.
            with wave.open(_Rejoined(pending, pipe)) as header:  # type: ignore[call-overload]
                sample_rate, channels, width = (
                    header.getframerate(),
                    header.getnchannels(),
                    header.getsampwidth(),
                )
        except (wave.Error, EOFError) as error:
            raise InputError("standard input: this WAV is not plain PCM; send 16-bit samples") from error
        pending = b""
    if width > 4 or pending in (b"fLaC", b"OggS") or pending.startswith(b"ID3"):
        raise InputError("standard input: this is not plain PCM; send 16-bit samples, or use `sedlite detect` on files")

    def blocks(pending: bytes) -> Iterator[np.ndarray]:
        while data := pending + pipe.read(round(BLOCK_S * sample_rate) * channels * width - len(pending)):
            pending = b""
            if len(data) % (channels * width):
                log.warning("standard input ended in the middle of a sample, which was dropped")
            yield _decode(data, width, channels)

    return Source("standard input", sample_rate, channels, math.inf, blocks(pending))


def _decode(data: bytes, width: int, channels: int) -> np.ndarray:
    """Little-endian PCM of `width` bytes -> (samples, channels). Not by soundfile: Ctrl-C may land in here, and an
    exception in the middle of its C callbacks is swallowed and leaves it in an undefined state."""
    count = len(data) // (width * channels) * channels
    if width == 2:
        return as_float(np.frombuffer(data, "<i2", count).reshape(-1, channels))
    words = np.zeros((count, 4), np.uint8)
    words[:, 4 - width :] = np.frombuffer(data, np.uint8, count * width).reshape(count, width)
    if width == 1:  # WAV's 8-bit samples are unsigned
        words[:, 3] ^= 0x80
    return as_float(words.view("<i4").reshape(-1, channels))


class _Rejoined:
    """A pipe with the bytes that were taken from it put back."""

    def __init__(self, taken: bytes, pipe: BinaryIO) -> None:
        self._taken, self._pipe = io.BytesIO(taken), pipe

    def read(self, size: int) -> bytes:
        first = self._taken.read(size)
        return first + self._pipe.read(size - len(first))


@contextmanager
def open_microphone(device: str | None, sample_rate: int | None, channels: int) -> Iterator[Source]:
    """An input device, by number or by part of its name, at its own rate unless another is given."""
    try:
        import sounddevice
    except OSError as error:
        raise InputError("the microphone needs the PortAudio library (on Debian: apt install libportaudio2)") from error

    def blocks(stream: sounddevice.InputStream) -> Iterator[np.ndarray]:
        while True:
            block, overflowed = stream.read(round(BLOCK_S * stream.samplerate))
            if overflowed:
                log.warning("audio was dropped because it was not read in time; later times are early by that much")
            yield block

    chosen = int(device) if device and device.isdigit() else device
    try:
        stream = sounddevice.InputStream(sample_rate, device=chosen, channels=channels, dtype="float32", latency=0.5)
    except (sounddevice.PortAudioError, ValueError) as error:
        raise InputError(f"no such microphone ({error}); `python -m sounddevice` lists them") from error
    try:
        with stream:
            yield Source("the microphone", round(stream.samplerate), channels, math.inf, blocks(stream))
    except sounddevice.PortAudioError as error:
        raise InputError(f"the microphone failed: {error}") from error
