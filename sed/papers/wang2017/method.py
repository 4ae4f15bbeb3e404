"""Training one class's network, and choosing its decoding on validation data."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np

from sed.corpora.corpus import Corpus, Scene
from sed.corpora.mixing import mixtures
from sed.decoding import ThresholdDecoding
from sed.decoding.search import Search
from sed.metrics.dcase import COLLAR_S
from sed.papers.wang2017 import network
from sed.papers.wang2017.recipe import Recipe
from sed.training import datasets, features, windows
from sed.training.inference import Predictor
from sed.training.scorer import WindowScorer


def load_features(recipe: Recipe, label: str, corpus: Corpus, split: str) -> features.Features:
    """Each detector sees only its own class's mixtures (section 2)."""
    scenes = mixtures(corpus, split, label, recipe.mixing)
    return features.load(scenes, recipe.front_end, context_frames=recipe.context(label))


def train(recipe: Recipe, label: str, corpus: Corpus, folder: Path) -> None:
    training = load_features(recipe, label, corpus, "train")
    validation = load_features(recipe, label, corpus, "validation")
    active = validation.targets([label])[validation.frame_rows] == 1

    def error(scores: list[np.ndarray]) -> float:
        if recipe.criterion == "frame error":
            return float(np.mean((np.concatenate(scores)[:, 0] > 0.5) != active))
        return float(clip_search(recipe, validation.scenes, scores).error_rates(recipe.search).min())

    mean, variance = training.moments()
    model = network.build(recipe.context(label), recipe, mean=mean, variance=variance)
    order = datasets.every_frame(training, recipe.seed)
    task = windows.Task(label, (label,), training, order, validation, recipe.criterion, error)
    windows.fit(model, task, recipe.schedule, seed=recipe.seed, folder=folder)


def clip_search(recipe: Recipe, scenes: Sequence[Scene], scores: list[np.ndarray]) -> Search:
    """The search over the paper's whole-clip rules."""
    onsets_s = [[event.onset for event in scene.events] for scene in scenes]
    return Search([clip[:, 0] for clip in scores], onsets_s, recipe.front_end.hop_s, COLLAR_S)


def scorer(recipe: Recipe, networks: dict[str, keras.Model]) -> WindowScorer:
    return WindowScorer([(spectrum, networks[name]) for name, spectrum in recipe.members(tuple(networks)).items()])


def tune(recipe: Recipe, networks: dict[str, keras.Model], corpus: Corpus) -> ThresholdDecoding:
    """For each class, the best whole-clip rule and the best streaming rule."""
    # A trailing mean needs gentler betas than a clip's, and a negative one would let an event sustain itself.
    gentle = {beta / divisor for beta in recipe.search.betas for divisor in (2, 10) if beta >= 0} | {0.0}
    streaming_grid = replace(recipe.search, betas=tuple(sorted(gentle)))
    streaming, clip = [], []
    for label, model in networks.items():
        validation = load_features(recipe, label, corpus, "validation")
        search = clip_search(recipe, validation.scenes, Predictor(model)(validation))
        causal = replace(search, mean_frames=recipe.mean_frames, gap_frames=recipe.gap_frames)
        clip.append(search.best(recipe.search)[0])
        streaming.append(causal.best(streaming_grid)[0])
    return ThresholdDecoding(tuple(streaming), tuple(clip))
