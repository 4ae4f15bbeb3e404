"""The challenge's evaluation: each class is scored on its own mixtures, and the classes are averaged."""

from collections.abc import Iterator
from itertools import pairwise

import pandas as pd

from sed.corpora.corpus import SPLITS, Corpus, Scene
from sed.corpora.mixing import mixtures
from sed.evaluation import Evaluation, Model
from sed.metrics import dcase
from sed.papers.wang2017.recipe import Recipe
from sed.training.cost import Cost


def scenes(recipe: Recipe, corpus: Corpus, split: str) -> list[Scene]:
    return [scene for label in corpus.labels for scene in mixtures(corpus, split, label, recipe.mixing)]


def evaluate(recipe: Recipe, model: Model, corpus: Corpus, split: str, *, brief: bool = False) -> Evaluation:
    """Scores under both decodings and, unless `brief`, by class and on the busy backgrounds too."""
    conditions = ["backgrounds", "busy"] if corpus.splits[split].busy and not brief else ["backgrounds"]
    rows = pd.DataFrame(
        row
        for condition in conditions
        for label in model.info.labels
        if label in corpus.labels
        for row in _score_class(recipe, model, corpus, split, label, condition)
    )
    keys = ["condition", "decoding"]
    average = rows.groupby(keys, as_index=False).mean(numeric_only=True).assign(event_class="average")
    table = average[rows.columns] if brief else pd.concat([rows, average]).sort_values(keys, kind="stable")
    protocol = (
        f"{split} split of {corpus.name}, each class on its own mixtures (up to {getattr(recipe.mixing, split)});"
        f" {dcase.event_protocol()}; segment scores on {dcase.SEGMENT_S:g} s segments"
    )
    return Evaluation(protocol, table)


def _score_class(
    recipe: Recipe, model: Model, corpus: Corpus, split: str, label: str, condition: str
) -> Iterator[dict[str, object]]:
    own = mixtures(corpus, split, label, recipe.mixing, busy=condition == "busy")
    scores = model.score_scenes(own)
    reference = {scene.name: list(scene.events) for scene in own}
    for decoding in ("one event", "streaming"):
        found = (model.info.events(clip, one_event=decoding == "one event") for clip in scores)
        estimate = {
            name: [e for e in events if e.label == label] for name, events in zip(reference, found, strict=True)
        }
        by_event, by_segment = (
            dcase.event_scores(reference, estimate),
            dcase.segment_scores(reference, estimate),
        )
        yield {
            "condition": condition,
            "decoding": decoding,
            "event_class": label,
            "error_rate": by_event.pooled.error_rate,
            "f_score": by_event.pooled.f_score,
            "segment_error_rate": by_segment.pooled.error_rate,
            "segment_f_score": by_segment.pooled.f_score,
        }


def cost(recipe: Recipe, label: str, corpus: Corpus) -> Cost:
    spectrum = recipe.front_end
    train, validation, test = (
        sum(scene.duration_s for scene in mixtures(corpus, split, label, recipe.mixing)) / spectrum.hop_s
        for split in SPLITS
    )
    weights = sum(a * b for a, b in pairwise([recipe.context(label) * spectrum.bands, *recipe.hidden_units]))
    # Networks this small spend as much again as 15,000 weights would on everything that is not a matrix product.
    multiplies = recipe.schedule.epochs * (2 * train + validation) * (weights + 15_000)
    return Cost(multiplies, 4 * weights, {label: 4 * spectrum.bands * (train + validation + test)})
