"""The settings of Wang & Li's system and of the challenge's baseline."""

from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from sed.corpora.mixing import Mixing
from sed.decoding.search import Grid
from sed.training.settings import Positive, Schedule, Seed, Share, Spectrum

Context = Annotated[int, Meta(ge=1, le=1001)]

PAPER_CONTEXTS = {
    "babycry": 21,
    "glassbreak": 13,
    "gunshot": 25,
}  # Table 5; the paper chose them on test data
THRESHOLDS = (*(step / 20 for step in range(1, 20)), 0.98, 0.99)
GRID = Grid(THRESHOLDS, betas=(-0.5, 0.0, 0.5, 1.0, 1.5, 2.0), median_frames=(5, 9, 15, 27, 41))


@dataclass(frozen=True)
class Recipe:
    """One small network per class. Where the paper is silent, the value is the baseline's or is marked as ours."""

    package: ClassVar[str] = "sed.papers.wang2017"
    follows_corpus_rate: ClassVar[bool] = True

    seed: Seed = 0
    mixing: Mixing = field(default_factory=Mixing)
    front_end: Spectrum = field(default_factory=Spectrum)  # section 3: 40 bands, 40 ms frames, 20 ms hop

    # Section 4.
    contexts: dict[str, Context] = field(default_factory=PAPER_CONTEXTS.copy)
    context_frames: Context = 21  # ours, for classes that `contexts` does not name
    hidden_units: Annotated[tuple[Positive, ...], Meta(min_length=1)] = (50, 50)
    dropout: Share = 0.2
    output: Literal["softmax", "sigmoid"] = "softmax"
    init: Literal["normal", "uniform"] = "normal"
    init_spread: Annotated[float, Meta(gt=0)] = 0.05  # ours: the baseline's range, as a deviation
    schedule: Schedule = field(default_factory=Schedule)
    criterion: Literal["error rate", "frame error"] = "error rate"  # ours: what picks the epoch

    # Section 5 gives no values, so they are searched on validation data. The grid is ours.
    search: Grid = GRID
    # Ours, for recordings of any length: S looks 30 s back, and the fill bridges only gaps of up to 1 s.
    mean_frames: Annotated[int, Meta(ge=1, le=30_000)] = 1500
    gap_frames: Annotated[int, Meta(ge=0, le=30_000)] = 50

    def __post_init__(self) -> None:
        if any(context % 2 == 0 for context in (self.context_frames, *self.contexts.values())):
            raise ValueError("a context must be an odd number of frames")

    def members(self, labels: tuple[str, ...]) -> dict[str, Spectrum]:
        """The networks of a run, by name, each with the features that it takes."""
        return dict.fromkeys(labels, self.front_end)

    def context(self, label: str) -> int:
        return self.contexts.get(label, self.context_frames)


WANG2017 = Recipe()

BASELINE = Recipe(
    contexts={},
    context_frames=5,
    output="sigmoid",
    init="uniform",
    schedule=Schedule(epochs=200, patience=10, patience_after=101, keep="last"),
    criterion="frame error",
    search=Grid(thresholds=(0.5,), betas=(0.0,), median_frames=(27,)),
    mean_frames=1,
    gap_frames=0,
)
