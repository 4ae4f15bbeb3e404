"""The settings that every recipe has. They import no TensorFlow, so mistakes in them are caught at once."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

Positive = Annotated[int, Meta(ge=1, le=1_000_000)]
Seed = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Share = Annotated[float, Meta(ge=0, lt=1)]


@dataclass(frozen=True)
class Spectrum:
    """What the front end computes: log-mel magnitudes or, without mel bands, the log power spectrum."""

    frame_ms: Annotated[float, Meta(ge=4, le=500)] = 40.0
    hop_ms: Annotated[float, Meta(ge=4, le=500)] = 20.0
    mel_bands: Annotated[int, Meta(ge=1, le=256)] | None = 40
    sample_rate: Annotated[int, Meta(ge=4_000, le=192_000)] = 16_000

    @property
    def frame_samples(self) -> int:
        return round(self.frame_ms * self.sample_rate / 1000)

    @property
    def hop_samples(self) -> int:
        return round(self.hop_ms * self.sample_rate / 1000)

    @property
    def hop_s(self) -> float:
        return self.hop_samples / self.sample_rate

    @property
    def fft_size(self) -> int:
        return 1 << (self.frame_samples - 1).bit_length()

    @property
    def bands(self) -> int:
        return self.mel_bands or self.fft_size // 2 + 1

    @property
    def reach_hops(self) -> int:
        """How many hops a frame extends to each side of its centre."""
        return math.ceil(self.frame_samples / 2 / self.hop_samples)


@dataclass(frozen=True)
class Schedule:
    """How one network is fitted."""

    epochs: Positive = 20
    learning_rate: Annotated[float, Meta(gt=0)] = 1e-3
    anneal: bool = False  # lower the rate to zero over the epochs, along half a cosine
    batch_frames: Positive = 256
    run_frames: Positive = 1  # a batch is made of runs of this many neighbouring frames, which share their work
    patience: Positive | None = None  # stop after this many epochs without a new best
    patience_after: Annotated[int, Meta(ge=0)] = 0  # epochs that early stopping ignores
    keep: Literal["best", "last"] = "best"

    def __post_init__(self) -> None:
        if self.batch_frames % self.run_frames:
            raise ValueError("batch_frames must be a multiple of run_frames")
