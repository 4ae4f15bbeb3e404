"""The paper's evaluation (section 5.3): all classes at once, on continuous audio."""

from collections.abc import Sequence
from itertools import pairwise

import pandas as pd

from sed.corpora import scenes as staged
from sed.corpora.corpus import SPLITS, Corpus, Scene
from sed.evaluation import Evaluation, Model
from sed.events import Event
from sed.metrics import clear
from sed.papers.espi2015.recipe import Recipe
from sed.training.cost import Cost


def scenes(recipe: Recipe, corpus: Corpus, split: str) -> list[Scene]:
    if split == "train":
        return [scene for copies in staged.training_copies(corpus, recipe.staging) for scene in copies]
    return staged.continuous(corpus, split, recipe.staging)


def score(truth: Sequence[Scene], found: Sequence[list[Event]], labels: Sequence[str]) -> clear.Scores:
    reference = {scene.name: list(scene.events) for scene in truth}
    durations_s = {scene.name: scene.duration_s for scene in truth}
    return clear.scores(reference, dict(zip(reference, found, strict=True)), durations_s, labels)


def describe(corpus: Corpus, split: str) -> str:
    return f"{split} {'recordings' if corpus.splits[split].recordings else 'scenes'} of {corpus.name}; {clear.PROTOCOL}"


def evaluate(recipe: Recipe, model: Model, corpus: Corpus, split: str, *, brief: bool = False) -> Evaluation:
    """The pooled scores and, unless `brief`, each class's frame-score and where its frames went."""
    truth, labels = scenes(recipe, corpus, split), model.info.labels
    scores = score(truth, [model.info.events(frames) for frames in model.score_scenes(truth)], labels)
    evaluation = Evaluation(describe(corpus, split), pd.DataFrame([scores.as_percent()]), {})
    if brief:
        return evaluation
    states = ["(background)", *labels]
    confusion = pd.DataFrame(scores.confusion.round().astype(int), columns=[f"as {state}" for state in states])
    confusion.insert(0, "reference", states)
    confusion.insert(1, "frame_score_percent", [100 * share for share in scores.state_frame_scores])
    return evaluation._replace(details={"confusion": confusion})


def cost(recipe: Recipe, member: str, corpus: Corpus) -> Cost:
    spectrum = recipe.members(corpus.labels)[member]
    train, *others = (
        sum(scene.duration_s for scene in scenes(recipe, corpus, split)) / spectrum.hop_s for split in SPLITS
    )
    frames, channels = recipe.patch_frames, spectrum.bands
    if recipe.filters:
        frames = (frames - recipe.filter_size + 1) // recipe.pool_frames
        channels = (channels - recipe.filter_size + 1) // recipe.pool_bins * recipe.filters
    first, rest = channels * recipe.hidden_units[0], sum(a * b for a, b in pairwise(recipe.hidden_units))
    per_epoch = train if recipe.all_conditions else train / staged.CONDITIONS
    # Shared between neighbours, the first dense layer costs 1.5 multiplies for each frame of a run and its context.
    shared = 1.5 * (recipe.schedule.run_frames + recipe.patch_frames) / recipe.schedule.run_frames
    multiplies = 3.0 * recipe.schedule.epochs * (min(frames, shared) * first + rest)
    pretraining = recipe.pretraining
    share = min((pretraining.max_batches or per_epoch) * pretraining.batch_size / per_epoch, 1)
    multiplies += 6 * share * pretraining.epochs * (2 * frames * first + rest)
    return Cost(
        per_epoch * multiplies, 4 * (frames * first + rest), {spectrum: 4 * spectrum.bands * (train + sum(others))}
    )
