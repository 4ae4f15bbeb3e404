"""The challenge's evaluation: each class is scored on its own mixtures, and the classes are averaged."""

from itertools import pairwise

from sed.corpora.corpus import SPLITS, Corpus, Scene
from sed.corpora.mixing import mixtures
from sed.evaluation import Evaluation, Model, challenge
from sed.papers.wang2017.recipe import Recipe
from sed.training.cost import Cost


def scenes(recipe: Recipe, corpus: Corpus, split: str) -> list[Scene]:
    return [scene for label in corpus.labels for scene in mixtures(corpus, split, label, recipe.mixing)]


def evaluate(recipe: Recipe, model: Model, corpus: Corpus, split: str, *, brief: bool = False) -> Evaluation:
    return challenge.evaluate(model, corpus, split, recipe.mixing, brief=brief)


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
