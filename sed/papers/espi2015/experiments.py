"""What the paper's tables and figures are made of: single networks, and merges of them, scored on the test audio."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sed import recipes
from sed.corpora.corpus import Scene
from sed.metrics import clear
from sed.papers.espi2015 import protocol, tuning
from sed.papers.espi2015.recipe import CNN, DNN, RESOLUTIONS_MS, Recipe
from sed.training import trials
from sed.training.trials import Trial


class Cnn(NamedTuple):
    """One of the settings of section 5.2."""

    patch_frames: int
    filter_size: int
    filters: int
    pool_bins: int
    pool_frames: int

    def __str__(self) -> str:
        filters = f"{self.filters} filters of {self.filter_size}x{self.filter_size}"
        return f"CNN, {self.patch_frames} frames, {filters}, pooling {self.pool_bins}x{self.pool_frames}"


LEVELS = ((10, 20, 30), (5, 7, 9), (10, 20, 40), ((1, 1), (2, 1), (1, 2), (2, 2)))
GRID = tuple(Cnn(patch, size, filters, *pooling) for patch, size, filters, pooling in product(*LEVELS))
# Each pooling meets each level of the other three factors once, so no factor's average favours a pooling.
BALANCED_PART = tuple(
    Cnn(LEVELS[0][i], LEVELS[1][(i + shift) % 3], LEVELS[2][(2 * i + shift + shift // 3) % 3], *pooling)
    for shift, pooling in enumerate(LEVELS[3])
    for i in range(3)
)
TABLE2_CNNS = (Cnn(30, 9, 40, 1, 1), Cnn(30, 9, 20, 1, 2), Cnn(30, 5, 20, 1, 2))
LONG_RUN_CNN = TABLE2_CNNS[1]  # the one with the fewest weights
# Long runs of frames share the most work, which is what lets one core finish in two hours.
LONG_RUN = {"epochs": 500, "learning_rate": 3e-4, "batch_frames": 3840, "run_frames": 60}


@dataclass(frozen=True)
class Budget:
    description: str
    resolutions_ms: tuple[float, ...]
    grid: tuple[Cnn, ...]
    changes: dict[str, Any]  # to every recipe
    pretraining: dict[str, Any]  # changes to the DNNs


BUDGETS = {
    "smoke": Budget(
        "one epoch of networks with 8 hidden units, two resolutions, two CNNs of the grid",
        RESOLUTIONS_MS[:2],
        BALANCED_PART[:2],
        {
            "schedule.epochs": 1,
            "hidden_units": [8],
            "staging.repeats": 1,
            "prior_scales": [1],
            "switch_penalties": [20],
        },
        {"pretraining.epochs": 1},
    ),
    "laptop": Budget(
        "cut from 500 epochs of all 11 conditions to 8 of one each, at twice the learning rate, in batches of 32 runs"
        " of 32 frames; pretraining cut to 100 updates a layer; 12 of the 108 CNNs; one seed",
        RESOLUTIONS_MS,
        BALANCED_PART,
        {
            "schedule.epochs": 8,
            "schedule.learning_rate": 6e-4,
            "schedule.batch_frames": 1024,
            "schedule.run_frames": 32,
        },
        {"pretraining.epochs": 2, "pretraining.max_batches": 50},
    ),
    "paper": Budget("500 epochs of all 11 conditions; one seed", RESOLUTIONS_MS, GRID, {"all_conditions": True}, {}),
}


class Outcome(NamedTuple):
    tuned: tuning.Tuned
    test_states: list[list[int]]  # each test scene's Viterbi path


class Trained(NamedTuple):
    trial: Trial
    outcome: Outcome

    def filter_correlations(self) -> list[float]:
        """Section 6.2: how like its random start each of a CNN's filters still is."""
        from sed.papers.espi2015.network import build

        recipe = self.trial.recipe
        networks = build(len(self.trial.corpus.labels), recipe.front_end.bands, recipe), self.trial.network()
        starts, ends = (network.layers[2].kernel.numpy().reshape(-1, recipe.filters).T for network in networks)
        return [float(np.corrcoef(start, end)[0, 1]) for start, end in zip(starts, ends, strict=True)]


def decoded(trial: Trial) -> Outcome:
    """Tune the network's HMM on validation data, then decode the test data with it."""
    from sed.papers.espi2015 import method
    from sed.training.inference import Predictor

    network = trial.network()
    tuned = method.tune_member(trial.recipe, trial.member, network, trial.corpus)
    scores = Predictor(network)(method.load_features(trial.recipe, trial.member, trial.corpus, "test"))
    return Outcome(
        tuned, [tuning.paths(frames, [tuned.hmm], trial.recipe.lag_frames)[:, 0].tolist() for frames in scores]
    )


class Experiments(trials.Bench):
    """Trains whatever the cache lacks."""

    @property
    def budget(self) -> Budget:
        return BUDGETS[self.budget_name]

    @property
    def protocol(self) -> str:
        return protocol.describe(self.corpus, "test")

    @cached_property
    def test_scenes(self) -> list[Scene]:
        return protocol.scenes(self._recipe(DNN), self.corpus, "test")

    def dnns(
        self, patch_frames: int, resolutions_ms: Sequence[float] = (), *, pretrained: bool = True
    ) -> list[Trained]:
        """One DNN for each frame length: all those of the budget, unless some are named."""
        changes = {"patch_frames": patch_frames} | (
            self.budget.pretraining if pretrained else {"pretraining.epochs": 0}
        )
        return self._train({
            f"DNN, {patch_frames} frames of {ms:g} ms": self._recipe(DNN, changes | {"front_end.frame_ms": ms})
            for ms in resolutions_ms or self.budget.resolutions_ms
        })  # fmt: skip

    def cnns(self, settings: Sequence[Cnn], changes: dict[str, Any] | None = None) -> list[Trained]:
        return self._train({str(cnn): self._recipe(CNN, cnn._asdict() | (changes or {})) for cnn in settings})

    def long_run(self) -> Trained:
        """One of Table 2's CNNs after the paper's 500 epochs, unless the budget is `smoke`."""
        changes = {f"schedule.{name}": value for name, value in LONG_RUN.items()}
        return self.cnns([LONG_RUN_CNN], changes if self.budget_name == "laptop" else {})[0]

    def score(self, networks: Sequence[Trained]) -> clear.Scores:
        """One network's test scores or, for several, those of their merge."""
        hmms = tuning.assign_classes([network.outcome.tuned for network in networks])
        by_scene = zip(*(network.outcome.test_states for network in networks), strict=True)
        found = [tuning.events(np.array(paths).T, hmms, self.corpus.labels, DNN.front_end.hop_s) for paths in by_scene]
        return protocol.score(self.test_scenes, found, self.corpus.labels)

    def runs(self, networks: Sequence[Trained]) -> pd.DataFrame:
        """One row per network."""
        return pd.DataFrame(
            network.trial.record()
            | {"name": network.trial.name, "validation_merit": network.outcome.tuned.merit}
            | {name: getattr(network.outcome.tuned.hmm, name) for name in ("prior_scale", "switch_penalty")}
            | self.score([network]).as_percent()
            for network in networks
        )

    def examples(self, *wanted: str) -> dict[str, np.ndarray]:
        """Up to 3 s of a training clip for each class, or for other classes where the corpus lacks these."""
        clips = self.corpus.splits["train"].events
        labels = sorted(clips, key=lambda label: wanted.index(label) if label in wanted else len(wanted))
        rate = DNN.front_end.sample_rate
        return {label: clips[label][0].read(rate)[: 3 * rate].copy() for label in labels[: len(wanted)]}

    def _recipe(self, recipe: Recipe, changes: dict[str, Any] | None = None) -> Recipe:
        return recipes.override(recipe, self.budget.changes | (changes or {}))

    def _train(self, named: dict[str, Recipe]) -> list[Trained]:
        todo = [Trial(name, recipe, next(iter(recipe.members(()))), self.corpus) for name, recipe in named.items()]
        return list(map(Trained, todo, trials.measure(todo, decoded, Outcome, self.workers)))
