"""All that a network's training needs to go on exactly where it stopped, in one file that is replaced whole."""

import time
from pathlib import Path

import keras
import numpy as np

from sed import files
from sed.training.history import History

QUICK_S, TRAINING_PER_WRITE = 0.1, 50  # a slower write is followed by 50 times as much training before the next


class Checkpoint:
    def __init__(self, folder: Path, network: keras.Model, optimizer: keras.Optimizer) -> None:
        self.network = network
        self.best_weights: list[np.ndarray] = []
        self._path = folder / "checkpoint.npz"
        self._variables = [*network.weights, *optimizer.variables]
        self._due = 0.0

    def save(self, history: History) -> None:
        if history.best() is history.epochs[-1]:
            self.best_weights = self.network.get_weights()
        started = time.monotonic()
        if started < self._due:
            return
        arrays = [
            np.array(history.as_csv()),
            *(variable.numpy() for variable in self._variables),
            *self.best_weights,
        ]
        with files.replacing(self._path) as draft:
            np.savez(draft, *arrays)
        self._due = started + TRAINING_PER_WRITE * (time.monotonic() - started - QUICK_S)

    def restore(self) -> History:
        """Load the last checkpoint, if there is one, and return the history up to it."""
        if not self._path.exists():
            return History()
        with np.load(self._path, allow_pickle=False) as saved:
            history, *arrays = saved.values()
        for variable, array in zip(self._variables, arrays, strict=False):
            variable.assign(array)
        self.best_weights = arrays[len(self._variables) :]
        return History.from_csv(str(history))

    def delete(self) -> None:
        self._path.unlink()
