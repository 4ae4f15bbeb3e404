"""What can be scored, and what scoring it gives."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from sed import tables, threads
from sed.corpora.corpus import Scene
from sed.detector import Detector
from sed.modelfile import ModelInfo


class Model(Protocol):
    """A `Run`, or a `FileModel`."""

    @property
    def info(self) -> ModelInfo: ...

    def score_scenes(self, scenes: Sequence[Scene]) -> list[np.ndarray]:
        """Each scene's (frames, columns) scores."""


class Evaluation(NamedTuple):
    protocol: str
    table: pd.DataFrame
    details: dict[str, pd.DataFrame]
    plot: Callable[[Path], None] | None = None

    def __str__(self) -> str:
        parts = [f"{tables.printable(self.protocol)}\n{tables.as_text(self.table)}"]
        for name, table in self.details.items():
            parts += [f"{name.replace('_', ' ').capitalize()}\n{tables.as_text(table)}"] if len(table) else []
        return "\n\n".join(parts)


class FileModel:
    """A .tflite file, scored through the very code that `detect` runs. Needs no TensorFlow."""

    def __init__(self, detector: Detector) -> None:
        self._detector, self.info = detector, detector.info

    def score_scenes(self, scenes: Sequence[Scene]) -> list[np.ndarray]:
        rate = self.info.sample_rate
        return list(threads.in_order(lambda scene: self._detector.scores((scene.render(rate), rate)), scenes))
