"""Finding audio files and decoding them block by block, so that memory does not grow with their length."""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import soundfile

from sed.audio.conditioning import ChannelMixer, Conditioner, as_float, check_format, check_samples, chunk_samples
from sed.audio.unfinished_wav import reopened_if_unfinished
from sed.errors import InputError

BLOCK_SAMPLES = 1 << 16  # also how finely `ChannelMixer` sees a channel come alive
MONO_BLOCK_SAMPLES = 1 << 18
SOUNDFILE_SUFFIXES = {".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".ogg", ".oga", ".opus", ".mp3"} | {
    ".aif", ".aiff", ".aifc", ".au", ".caf", ".sph", ".nist",
}  # fmt: skip
MEDIA_SUFFIXES = {".m4a", ".aac", ".mp4", ".mov", ".3gp", ".mkv", ".webm", ".wma"}


@dataclass(frozen=True)
class Source:
    """An open recording, to be read once."""

    name: str
    sample_rate: int
    channels: int
    duration_s: float  # as the header has it
    raw_blocks: Iterable[np.ndarray]  # each (samples, channels), float32

    def __post_init__(self) -> None:
        check_format(self.name, self.sample_rate, self.channels)

    def blocks(self, channel: int | None = None) -> Iterator[np.ndarray]:
        """Mono blocks at the recording's own rate: the mix or, unless it is mono, one `channel` counted from 0."""
        channel = None if self.channels == 1 else channel
        if channel is not None and not 0 <= channel < self.channels:
            raise InputError(f"{self.name}: no channel {channel}; it has {self.channels}, counted from 0")
        mixer, position = ChannelMixer(self.channels), 0
        for block in self.raw_blocks:
            check_samples(self.name, block, first_sample=position, sample_rate=self.sample_rate)
            position += len(block)
            yield mixer.push(block) if channel is None else block[:, channel]


def find_audio(folder: Path) -> list[Path]:
    """Every audio file below a folder, sorted. Hidden files and folders, such as `._x.wav`, are skipped."""
    found, visited = [], set()
    for parent, children, names in os.walk(folder, followlinks=True, onerror=_unless_absent):
        visited.add(os.path.realpath(parent))
        children[:] = [
            child
            for child in children
            if not child.startswith(".") and os.path.realpath(Path(parent, child)) not in visited
        ]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(filter(is_audio, found))


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in SOUNDFILE_SUFFIXES or path.suffix.lower() in MEDIA_SUFFIXES


def _unless_absent(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


def _block_samples(channels: int, sample_rate: int) -> int:
    """Mono blocks hold whole chunks of the `OffsetRemover`, which then need not copy them."""
    return BLOCK_SAMPLES if channels > 1 else MONO_BLOCK_SAMPLES - MONO_BLOCK_SAMPLES % chunk_samples(sample_rate)


def open_array(samples: np.ndarray, sample_rate: int) -> Source:
    """An array of shape (samples,) or (samples, channels), cut as a file would be."""
    samples = as_float(samples)
    if samples.ndim not in (1, 2):
        raise InputError(f"samples must have the shape (samples,) or (samples, channels), not {samples.shape}")
    columns = samples[:, None] if samples.ndim == 1 else samples
    check_format("the array of (samples, channels)", sample_rate, columns.shape[1])
    step = _block_samples(columns.shape[1], int(sample_rate))
    blocks = (columns[start : start + step] for start in range(0, len(columns), step))
    return Source("the array", int(sample_rate), columns.shape[1], len(columns) / sample_rate, blocks)


def open_file(path: Path, *, start_s: float = 0, end_s: float | None = None) -> AbstractContextManager[Source]:
    """Open a recording, or the part of it from `start_s` to `end_s`."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    return (_open_media if path.suffix.lower() in MEDIA_SUFFIXES else _open_soundfile)(path, start_s, end_s)


def read(
    path: Path,
    sample_rate: int,
    *,
    start_s: float = 0,
    end_s: float | None = None,
    channel: int | None = None,
    keep_offset: bool = False,
) -> np.ndarray:
    """A recording, or part of one, as mono float32 samples at `sample_rate`."""
    with open_file(path, start_s=start_s, end_s=end_s) as source:
        conditioner = Conditioner(source.sample_rate, sample_rate, keep_offset=keep_offset)
        parts = [conditioner.push(block) for block in source.blocks(channel)]
    return np.concatenate([*parts, conditioner.push(np.zeros(0, np.float32), last=True)])


class _ForwardFile(soundfile.SoundFile):
    def seekable(self) -> bool:
        # soundfile seeks after every read of a seekable file, which restarts the MP3 decoder audibly.
        return False


@contextmanager
def _open_soundfile(path: Path, start_s: float, end_s: float | None) -> Iterator[Source]:
    def blocks(file: soundfile.SoundFile, left: int) -> Iterator[np.ndarray]:
        dtype = "int16" if file.subtype == "PCM_16" else "float32"  # NumPy converts several times faster
        step = _block_samples(file.channels, file.samplerate)
        while len(block := file.read(min(step, left), dtype=dtype, always_2d=True)):
            left -= len(block)
            yield as_float(block)

    try:
        with reopened_if_unfinished(path) as readable, _ForwardFile(readable) as file:
            first = int(start_s * file.samplerate)
            last = file.frames if end_s is None else int(end_s * file.samplerate)
            if first:
                file.seek(first)
            duration_s = (last - first) / file.samplerate
            yield Source(str(path), file.samplerate, file.channels, duration_s, blocks(file, last - first))
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path}: not readable as audio ({error.error_string.rstrip('.')})") from error


@contextmanager
def _open_media(path: Path, start_s: float, end_s: float | None) -> Iterator[Source]:
    try:
        import av
    except ModuleNotFoundError as error:
        raise InputError(f"{path}: reading this format needs: pip install 'sedlite[media]'") from error

    def blocks(container: av.container.InputContainer, rate: int) -> Iterator[np.ndarray]:
        to_float = av.AudioResampler(format="flt", frame_size=BLOCK_SAMPLES)
        first, last, position = int(start_s * rate), None if end_s is None else int(end_s * rate), 0
        for decoded in chain(container.decode(audio=0), [None]):
            for frame in to_float.resample(decoded):
                block = frame.to_ndarray().reshape(frame.samples, -1)
                yield block[max(first - position, 0) : None if last is None else last - position]
                position += len(block)
                if last is not None and position >= last:
                    return

    try:
        # An open file, not a name: FFmpeg would take a name such as "http:x.m4a" for an address.
        with path.open("rb") as file, av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
            if not container.streams.audio:
                raise InputError(f"{path}: holds no audio track")
            track = container.streams.audio[0]
            duration_s = (end_s or (container.duration or 0) / av.time_base) - start_s
            yield Source(str(path), track.rate, track.channels, duration_s, blocks(container, track.rate))
    except av.FFmpegError as error:
        raise InputError(f"{path}: not readable as audio ({error.strerror})") from error
