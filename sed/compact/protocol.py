"""The compact detector is scored as the challenge's systems are, and also on a corpus's own recordings."""

import numpy as np

from sed.compact import material
from sed.compact.mixer import Mixer
from sed.compact.recipe import Recipe
from sed.corpora.corpus import Corpus, Scene
from sed.evaluation import Evaluation, Model, challenge
from sed.evaluation.heard import scene_sets

TRAINING_SAMPLE = 100


def scenes(recipe: Recipe, corpus: Corpus, split: str) -> list[Scene]:
    corpus = material.prepared(corpus)
    if split == "train":  # these have no end; the exporter calibrates on a sample
        mixer, rng = Mixer(corpus.splits[split], corpus.labels, recipe), np.random.default_rng(0)
        return [mixer.example(rng, number) for number in range(TRAINING_SAMPLE)]
    sets = scene_sets(corpus, split, corpus.labels, recipe.mixing)
    return list(dict.fromkeys(scene for _, _, own in sets for scene in own))


def evaluate(recipe: Recipe, model: Model, corpus: Corpus, split: str, *, brief: bool = False) -> Evaluation:
    return challenge.evaluate(model, material.prepared(corpus), split, recipe.mixing, brief=brief)
