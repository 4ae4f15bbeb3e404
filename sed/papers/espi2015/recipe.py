"""The settings of Espi et al.'s three systems."""

from dataclasses import dataclass, field, replace
from typing import Annotated, ClassVar

from msgspec import Meta

from sed.corpora.scenes import Staging
from sed.training.settings import Positive, Schedule, Seed, Share, Spectrum

RESOLUTIONS_MS = (10.0, 20.0, 30.0, 40.0, 50.0, 60.0)  # Table 1
MAX_RUN_FRAMES = 60  # the shortest training scene is its two margins

Small = Annotated[int, Meta(ge=1, le=100)]
Candidates = Annotated[tuple[Annotated[float, Meta(ge=0, le=1e4)], ...], Meta(min_length=1)]


@dataclass(frozen=True)
class Pretraining:
    """CD-1 for each hidden layer. The paper gives no values: these follow Hinton's practical guide."""

    epochs: Annotated[int, Meta(ge=0)] = 10  # per layer; 0 turns pretraining off
    batch_size: Positive = 128
    max_batches: Positive | None = None  # cuts each epoch short
    gaussian_rate: Annotated[float, Meta(gt=0)] = 0.001
    bernoulli_rate: Annotated[float, Meta(gt=0)] = 0.02
    weight_cost: Annotated[float, Meta(ge=0)] = 2e-4


@dataclass(frozen=True)
class Recipe:
    """The DNN-HMM by default. Values from the paper cite it; the others are ours."""

    package: ClassVar[str] = "sed.papers.espi2015"
    follows_corpus_rate: ClassVar[bool] = False  # Table 1's bin counts fit only 16 kHz

    seed: Seed = 0
    staging: Staging = field(default_factory=Staging)
    all_conditions: bool = False  # section 5.1 trains on all 11 copies; otherwise an epoch draws one of each clip

    front_end: Spectrum = field(default_factory=lambda: Spectrum(frame_ms=10.0, hop_ms=10.0, mel_bands=None))  # 5.1
    resolutions_ms: tuple[Annotated[float, Meta(ge=4, le=500)], ...] = ()  # 3.1: a network for each frame length
    patch_frames: Small = 20  # 5.1

    filters: Annotated[int, Meta(ge=0, le=1000)] = 0  # 5.2; with none, the network is the DNN
    filter_size: Small = 9
    pool_bins: Small = 1
    pool_frames: Small = 1
    hidden_units: Annotated[tuple[Positive, ...], Meta(min_length=1)] = (1024, 512, 512, 512, 512)  # 5.2
    dropout: Share = 0.1

    pretraining: Pretraining = field(default_factory=Pretraining)
    schedule: Schedule = field(  # the 500 epochs are section 5.2's
        default_factory=lambda: Schedule(epochs=500, learning_rate=3e-4, anneal=True, batch_frames=512, run_frames=8)
    )

    prior_scales: Candidates = (0.0, 0.5, 1.0)  # searched on validation data
    switch_penalties: Candidates = (10.0, 20.0, 40.0, 80.0, 160.0)
    lag_frames: Annotated[int, Meta(ge=1, le=10_000)] = 100

    def __post_init__(self) -> None:
        if self.filters and self.pretraining.epochs:
            raise ValueError("only the DNN is pretrained: with filters, set pretraining.epochs=0")
        if self.filters and self.filter_size + self.pool_frames - 1 > self.patch_frames:
            raise ValueError("the filter and its pooling must fit in a patch")
        if self.schedule.run_frames > MAX_RUN_FRAMES:
            raise ValueError(f"schedule.run_frames can be at most {MAX_RUN_FRAMES}")

    def members(self, labels: tuple[str, ...]) -> dict[str, Spectrum]:
        """The networks of a run, by name, each with the features that it takes."""
        lengths_ms = self.resolutions_ms or (self.front_end.frame_ms,)
        return {f"{frame_ms:g}ms": replace(self.front_end, frame_ms=frame_ms) for frame_ms in lengths_ms}


DNN = Recipe()
MULTIRES = Recipe(resolutions_ms=RESOLUTIONS_MS)
CNN = Recipe(patch_frames=30, filters=40, hidden_units=(512,) * 4, pretraining=Pretraining(epochs=0))  # Table 2's best
