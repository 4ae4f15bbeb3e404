"""Scoring a run or a model file on a corpus, by the protocol of its own recipe."""

import logging

from sed import recipes
from sed.corpora.corpus import Corpus
from sed.errors import InputError
from sed.evaluation.models import Evaluation, FileModel, Model

__all__ = ["Evaluation", "FileModel", "Model", "evaluate"]

log = logging.getLogger(__name__)


def evaluate(model: Model, corpus: Corpus, split: str = "test", *, brief: bool = False) -> Evaluation:
    """`brief` gives only the headline rows."""
    missing = [label for label in model.info.labels if label not in corpus.labels]
    if len(missing) == len(model.info.labels):
        raise InputError(f"{corpus.root}: has none of the model's classes ({', '.join(missing)})")
    if missing:
        log.warning("Not scored, because the corpus lacks them: %s", ", ".join(missing))
    recipe = recipes.from_settings(type(recipes.named(model.info.recipe)), model.info.settings)
    return recipes.protocol(recipe).evaluate(recipe, model, corpus, split, brief=brief)
