"""The settings of the compact detector."""

from dataclasses import dataclass, field
from typing import Annotated, ClassVar

from msgspec import Meta

from sed.corpora.mixing import Mixing
from sed.training.settings import Positive, Schedule, Seed, Share, Spectrum

Channels = Annotated[int, Meta(ge=1, le=1024)]
Frames = Annotated[int, Meta(ge=2, le=1000)]


@dataclass(frozen=True)
class Recipe:
    package: ClassVar[str] = "sed.compact"
    follows_corpus_rate: ClassVar[bool] = False  # boards record at 16 kHz

    seed: Seed = 0
    mixing: Mixing = field(default_factory=Mixing)  # the validation and test mixtures
    front_end: Spectrum = field(default_factory=lambda: Spectrum(frame_ms=32.0, mel_bands=47))

    band_frames: Frames = 32  # the memory of each band's mean
    level_frames: Frames = 150  # and of the overall level
    spectral_channels: Annotated[tuple[Channels, ...], Meta(min_length=1)] = (16, 32, 64)  # each halves the bins
    channels: Channels = 64
    memory_channels: Channels = 32
    dilations: tuple[Annotated[int, Meta(ge=1, le=500)], ...] = (2, 4, 8, 16, 16)
    delay_frames: Annotated[int, Meta(ge=0, le=500)] = 44  # how far past a frame the network hears before scoring it

    # A run of frames is one example.
    schedule: Schedule = field(
        default_factory=lambda: Schedule(
            epochs=32, learning_rate=4e-3, anneal=True, batch_frames=8 * 384, run_frames=384, keep="last"
        )
    )
    epoch_batches: Positive = 250
    weight_decay: Share = 0.05
    blind_share: Share = 0.25  # at most this much of the bands, and of the channels, is hidden from each example
    made_up_negatives: bool = True  # synthetic tunes and chirps, and the targets themselves far too fast or slow

    # Decoding. Only the threshold is tuned for each class.
    sustain: Share = 0.1
    gap_frames: Annotated[int, Meta(ge=0, le=30_000)] = 60
    reach_frames: Annotated[int, Meta(ge=0, le=30_000)] = 4  # with the network's delay, an onset is known within 1 s
    usual_clutter: Share = 0.2  # for whole clips; see `decoding.peak.clip_threshold`

    def __post_init__(self) -> None:
        if not self.front_end.mel_bands or self.front_end.mel_bands < 2 ** (len(self.spectral_channels) + 1) - 1:
            raise ValueError("front_end.mel_bands are too few to be halved once for each of spectral_channels")
        if self.schedule.run_frames * self.front_end.hop_s < 2 + self.delay_frames * self.front_end.hop_s:
            raise ValueError("schedule.run_frames must last 2 s longer than delay_frames")

    def members(self, labels: tuple[str, ...]) -> dict[str, Spectrum]:
        """The networks of a run, by name, each with the features that it takes."""
        return {"compact": self.front_end}


COMPACT = Recipe()
