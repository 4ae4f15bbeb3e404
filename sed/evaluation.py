"""Scoring a run or a model file on a corpus, by the protocol of its own recipe."""

import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from sed import recipes, tables
from sed.corpora.corpus import Corpus, Scene
from sed.detector import Detector
from sed.errors import InputError
from sed.modelfile import ModelInfo

log = logging.getLogger(__name__)


class Model(Protocol):
    """A `Run`, or a `FileModel`."""

    @property
    def info(self) -> ModelInfo: ...

    def score_scenes(self, scenes: Sequence[Scene]) -> list[np.ndarray]:
        """Each scene's (frames, columns) scores."""


class Evaluation(NamedTuple):
    protocol: str
    table: pd.DataFrame
    confusion: pd.DataFrame | None = None  # in frames

    def __str__(self) -> str:
        shown = [tables.as_text(table) for table in (self.table, self.confusion) if table is not None]
        return tables.printable(self.protocol) + "\n" + "\n\n".join(shown)


class FileModel:
    """A .tflite file, scored through the very code that `detect` runs. Needs no TensorFlow."""

    def __init__(self, detector: Detector) -> None:
        self._detector, self.info = detector, detector.info

    def score_scenes(self, scenes: Sequence[Scene]) -> list[np.ndarray]:
        rate = self.info.sample_rate
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(lambda scene: self._detector.scores((scene.render(rate), rate)), scenes))


def evaluate(model: Model, corpus: Corpus, split: str = "test", *, brief: bool = False) -> Evaluation:
    """`brief` gives only the headline rows."""
    missing = [label for label in model.info.labels if label not in corpus.labels]
    if len(missing) == len(model.info.labels):
        raise InputError(f"{corpus.root}: has none of the model's classes ({', '.join(missing)})")
    if missing:
        log.warning("Not scored, because the corpus lacks them: %s", ", ".join(missing))
    recipe = recipes.from_settings(type(recipes.named(model.info.recipe)), model.info.settings)
    return recipes.protocol(recipe).evaluate(recipe, model, corpus, split, brief=brief)
