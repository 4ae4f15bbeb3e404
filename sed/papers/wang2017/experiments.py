"""What Tables 4 to 6 and the ablation are made of: networks by class, context and seed, scored on test mixtures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sed import recipes
from sed.corpora.corpus import Scene
from sed.corpora.mixing import mixtures
from sed.decoding import Rule
from sed.decoding.runs import to_events
from sed.decoding.search import Grid
from sed.decoding.threshold import decode_clip
from sed.metrics import alarms, dcase, intervals
from sed.papers.wang2017.recipe import BASELINE, THRESHOLDS, WANG2017, Recipe
from sed.training import trials
from sed.training.trials import Trial

CONTEXTS = (1, 3, 5, *range(9, 35, 2))  # Table 4 skips 7
PROTOCOL = f"test split, each class on its own mixtures; {dcase.event_protocol()}; mean and sd over seeds"


@dataclass(frozen=True)
class Budget:
    description: str
    seeds: tuple[int, ...]
    contexts: tuple[int, ...]
    wang2017: dict[str, Any]  # changes to the recipes
    baseline: dict[str, Any]


_TINY = {
    "mixing.train": 8,
    "mixing.validation": 4,
    "mixing.test": 4,
    "mixing.duration_s": 6,
    "schedule.epochs": 1,
}
BUDGETS = {
    "smoke": Budget("8 + 4 mixtures of 6 s, one epoch, one seed, few contexts", (0,), (5,), _TINY, _TINY),
    "laptop": Budget(
        "500 + 500 mixtures a class, three seeds; cut from 200 epochs to at most 20, stopping after 5 without a new"
        " best; the baseline keeps its own schedule",
        (0, 1, 2),
        CONTEXTS,
        {"schedule.epochs": 20, "schedule.patience": 5},
        {},
    ),
    "paper": Budget(
        "500 + 500 mixtures a class, three seeds, 200 epochs",
        (0, 1, 2),
        CONTEXTS,
        {"schedule.epochs": 200},
        {},
    ),
}


@dataclass(frozen=True)
class Outcome:
    """One network under one way of decoding."""

    rule: Rule
    validation_error_rate: float
    error_rate: float
    f_score: float
    errors: list[int]  # in each test mixture


def paper_decoding(trial: Trial) -> dict[str, Outcome]:
    return _outcomes(trial, {"paper": (trial.recipe.search, None)})


def baseline_decodings(trial: Trial) -> dict[str, Outcome]:
    fixed = BASELINE.search
    return _outcomes(trial, {"as published": (fixed, 0), "threshold tuned": (replace(fixed, thresholds=THRESHOLDS), 0)})


def decoding_stages(trial: Trial) -> dict[str, Outcome]:
    """The paper's stages added one by one, then each left out of the whole. Every row is tuned afresh."""
    grid = trial.recipe.search
    static, unfiltered = replace(grid, betas=(0.0,)), replace(grid, median_frames=(1,))
    stages = {
        "baseline's decoding": (BASELINE.search, 0),
        "tuned threshold": (replace(static, median_frames=(1,)), 0),
        "+ dynamic threshold": (unfiltered, 0),
        "+ median": (grid, 0),
        "+ fill (the paper)": (grid, None),
        "without dynamic threshold": (static, None),
        "without median": (unfiltered, None),
    }
    return _outcomes(trial, stages)


def _outcomes(trial: Trial, decodings: dict[str, tuple[Grid, int | None]]) -> dict[str, Outcome]:
    """Tune each (grid, gap) on the validation mixtures, then score it on the test mixtures."""
    from sed.papers.wang2017 import method
    from sed.training.inference import Predictor

    recipe, label, predict = trial.recipe, trial.member, Predictor(trial.network())
    validation, test = (method.load_features(recipe, label, trial.corpus, split) for split in ("validation", "test"))
    search, test_scores = method.clip_search(recipe, validation.scenes, predict(validation)), predict(test)
    reference = {scene.name: list(scene.events) for scene in test.scenes}
    outcomes = {}
    for name, (grid, gap_frames) in decodings.items():
        rule, validation_error_rate = replace(search, gap_frames=gap_frames).best(grid)
        estimate = {
            scene.name: to_events(decode_clip(scores[:, 0], rule), [label], recipe.front_end.hop_s)
            for scene, scores in zip(test.scenes, test_scores, strict=True)
        }
        counts = dcase.event_scores(reference, estimate).pooled
        errors = [alarms.match(reference[clip], estimate[clip]).errors for clip in reference]
        outcomes[name] = Outcome(rule, validation_error_rate, counts.error_rate, counts.f_score, errors)
    return outcomes


class Experiments(trials.Bench):
    """Each method returns one row per network and decoding, training whatever the cache lacks."""

    @property
    def budget(self) -> Budget:
        return BUDGETS[self.budget_name]

    @property
    def recipe(self) -> Recipe:
        return recipes.override(recipes.for_corpus(WANG2017, self.corpus), self.budget.wang2017)

    def scenes(self, split: str, label: str) -> list[Scene]:
        return mixtures(self.corpus, split, label, self.recipe.mixing)

    def all_contexts(self) -> pd.DataFrame:
        pairs = [(label, context) for context in self.budget.contexts for label in self.corpus.labels]
        return self._run(self.recipe, pairs, paper_decoding)

    def paper_contexts(self, how: trials.Measure = paper_decoding) -> pd.DataFrame:
        return self._run(self.recipe, [(label, self.recipe.context(label)) for label in self.corpus.labels], how)

    def five_frames(self, how: trials.Measure = paper_decoding) -> pd.DataFrame:
        return self._run(self.recipe, [(label, BASELINE.context_frames) for label in self.corpus.labels], how)

    def validated_contexts(self) -> pd.DataFrame:
        """Each class's context with the lowest validation error rate, averaged over seeds."""
        runs = self.all_contexts()
        best = runs.groupby(["event_class", "context_frames"]).validation_error_rate.mean().groupby(level=0).idxmin()
        return pd.concat(
            runs[(runs.event_class == label) & (runs.context_frames == context)] for label, context in best
        )

    def baseline(self) -> pd.DataFrame:
        recipe = recipes.override(recipes.for_corpus(BASELINE, self.corpus), self.budget.baseline)
        return self._run(recipe, [(label, recipe.context_frames) for label in self.corpus.labels], baseline_decodings)

    def resampled(self, runs: pd.DataFrame) -> np.ndarray:
        """Bootstrap draws of one system's error rate, averaged over its classes. Systems share the draws."""
        draws = []
        for label, group in runs.groupby("event_class"):
            scenes = self.scenes("test", label)
            has_event, sources = (
                np.array([bool(scene.events) for scene in scenes]),
                [scene.source for scene in scenes],
            )
            errors = np.array(group.sort_values("seed").errors.tolist())
            draws.append(
                intervals.resampled_error_rates(errors, has_event, sources, seed=self.corpus.labels.index(label))
            )
        return np.mean(draws, axis=0)

    def _run(self, recipe: Recipe, pairs: Iterable[tuple[str, int]], how: trials.Measure) -> pd.DataFrame:
        todo = [
            Trial(
                f"{label}, {context} frames, seed {seed}",
                replace(recipe, seed=seed, contexts={}, context_frames=context),
                label,
                self.corpus,
            )
            for label, context in pairs
            for seed in self.budget.seeds
        ]
        results = trials.measure(todo, how, dict[str, Outcome], self.workers)
        return pd.DataFrame(
            {
                "event_class": trial.member,
                "context_frames": trial.recipe.context_frames,
                **trial.record(),
                "decoding": decoding,
                "threshold": outcome.rule.threshold,
                "beta": outcome.rule.beta,
                "median_frames": outcome.rule.median_frames,
                "validation_error_rate": outcome.validation_error_rate,
                "error_rate": outcome.error_rate,
                "f_score_percent": 100 * outcome.f_score,
                "errors": outcome.errors,
            }
            for trial, result in zip(todo, results, strict=True)
            for decoding, outcome in result.items()
        )


def summarise(runs: pd.DataFrame, by: Sequence[str], *, average: bool = True) -> pd.DataFrame:
    """Mean and standard deviation over seeds, for each class and for the classes' average."""
    if average:
        means = runs.groupby([*by, "seed"], sort=False, as_index=False)[["error_rate", "f_score_percent"]].mean()
        runs = pd.concat([runs, means.assign(event_class="average")])
    table = runs.groupby([*by, "event_class"], sort=False, as_index=False).agg(
        error_rate=("error_rate", "mean"),
        error_rate_sd=("error_rate", "std"),
        f_score_percent=("f_score_percent", "mean"),
        f_score_sd=("f_score_percent", "std"),
    )
    return table.iloc[np.argsort(table.groupby(list(by), sort=False).ngroup().to_numpy(), kind="stable")]
