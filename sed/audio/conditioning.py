"""What every signal goes through before the front end: to mono, off its DC offset, to the model's rate."""

import numpy as np
import soxr

from sed.errors import InputError

MIN_RATE_HZ, MAX_RATE_HZ = 4_000, 768_000
MAX_CHANNELS = 64
MAX_SAMPLE = 1e6  # full scale is 1; squares of much larger samples would overflow float32


def check_format(name: str, sample_rate: int, channels: int) -> None:
    if not MIN_RATE_HZ <= sample_rate <= MAX_RATE_HZ:
        raise InputError(f"{name}: a sample rate of {sample_rate} Hz is outside {MIN_RATE_HZ} to {MAX_RATE_HZ}")
    if not 1 <= channels <= MAX_CHANNELS:
        raise InputError(f"{name}: {channels} channels is outside 1 to {MAX_CHANNELS}")


def as_float(samples: np.ndarray) -> np.ndarray:
    """Float32 samples from -1 to 1, from floats or from 16- or 32-bit PCM."""
    samples = np.asarray(samples)
    if samples.dtype in (np.int16, np.int32):
        return np.multiply(samples, -1 / np.iinfo(samples.dtype).min, dtype=np.float32)
    if samples.dtype.kind != "f":
        raise InputError(f"samples must be floats, int16 or int32, not {samples.dtype}")
    return samples.astype(np.float32, copy=False)


def check_samples(name: str, samples: np.ndarray, *, first_sample: int, sample_rate: int) -> None:
    if samples.size and not -MAX_SAMPLE < samples.min() <= samples.max() < MAX_SAMPLE:
        position = first_sample + np.argwhere(~(np.abs(samples) < MAX_SAMPLE))[0, 0]
        raise InputError(f"{name}: NaN, infinite or absurdly large sample at {position / sample_rate:.3f} s")


class ChannelMixer:
    """Averages channels, leaving out silent ones: an unplugged input must not halve the level.

    A channel joins the average for good at the first block in which it swings within 40 dB of the loudest.
    """

    def __init__(self, channels: int) -> None:
        self._live = np.zeros(channels, bool)

    def push(self, block: np.ndarray) -> np.ndarray:
        """(samples, channels) -> (samples,)"""
        if block.shape[1] == 1 or not len(block):
            return block[:, 0]
        if not self._live.all():
            swing = np.ptp(np.ascontiguousarray(block.T), axis=1)
            self._live |= swing > swing.max() / 100
        live = np.flatnonzero(self._live) if self._live.any() else [0]
        # Averaging the differences from one channel keeps identical channels exact.
        first = block[:, live[0]]
        return first + sum(block[:, channel] - first for channel in live[1:]) / np.float32(len(live))


def chunk_samples(sample_rate: int) -> int:
    return sample_rate // 10


class OffsetRemover:
    """Subtracts a microphone's DC offset, which the Hamming window would spread over every band.

    The offset is the median of the last two seconds' means, so events do not move it. Below a fifth of the
    signal's own spread it does no harm and is left alone: clean audio passes bit for bit. Only the first half
    second is held back, to get a first estimate.
    """

    SPAN_CHUNKS, OPENING_CHUNKS = 21, 5

    def __init__(self, sample_rate: int) -> None:
        self._chunk = chunk_samples(sample_rate)
        self._held = np.zeros(0, np.float32)  # the unfinished chunk
        self._sent = 0  # how many of those samples have been returned already
        self._past: np.ndarray | None = None  # (SPAN_CHUNKS + 1, 2): each chunk's mean and deviation

    def push(self, samples: np.ndarray, *, last: bool = False) -> np.ndarray:
        held = np.concatenate([self._held, samples]) if len(self._held) else samples
        whole = len(held) // self._chunk
        moments = _moments(held[: whole * self._chunk].reshape(whole, self._chunk))
        if self._past is None:
            if not len(held) or (whole < self.OPENING_CHUNKS and not last):
                self._held = held.copy()
                return held[:0]
            opening = moments[: self.OPENING_CHUNKS] if whole else _moments(held[None])
            self._past = np.tile(np.sort(opening, axis=0)[(len(opening) - 1) // 2], (self.SPAN_CHUNKS + 1, 1))
        past = np.concatenate([self._past, moments])
        spans = past[np.arange(whole + 2)[:, None] + np.arange(self.SPAN_CHUNKS)]
        spans.sort(axis=1)
        mean, deviation = spans[:, self.SPAN_CHUNKS // 2].T
        offsets = mean * np.minimum(np.maximum(5 * np.abs(mean) / (deviation + 1e-12) - 1, 0), 1)  # one per chunk edge
        out = held[self._sent :]
        if offsets.any():  # ramps between the edges: a step would be a click
            chunk, within = np.divmod(np.arange(self._sent, len(held)), self._chunk)
            out = out - (offsets[chunk] + np.diff(offsets)[chunk] * (within / self._chunk)).astype(np.float32)
        self._past, self._held = past[whole:], held[whole * self._chunk :].copy()  # the caller may reuse it
        self._sent = len(self._held)
        return out


def _moments(chunks: np.ndarray) -> np.ndarray:
    """The variance is imprecise under an offset that dwarfs it, but such an offset is removed whole in any case."""
    mean, square = (np.vecdot(chunks, other) / chunks.shape[1] for other in (np.ones(chunks.shape[1], "f4"), chunks))
    return np.stack([mean, np.sqrt(np.maximum(square - mean * mean, 0))], axis=1)


class Conditioner:
    """Mono samples in, the model's samples out. How the input is cut into blocks makes no difference."""

    def __init__(self, from_rate: int, to_rate: int, *, keep_offset: bool = False) -> None:
        self._offset = None if keep_offset else OffsetRemover(from_rate)
        self._resampler = None if from_rate == to_rate else soxr.ResampleStream(from_rate, to_rate, 1)

    def push(self, samples: np.ndarray, *, last: bool = False) -> np.ndarray:
        if self._offset:
            samples = self._offset.push(samples, last=last)
        if self._resampler:
            samples = self._resampler.resample_chunk(np.ascontiguousarray(samples), last=last)
        return samples


def condition(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """A whole mono recording as a detector at the same rate hears it."""
    return Conditioner(sample_rate, sample_rate).push(samples, last=True)
