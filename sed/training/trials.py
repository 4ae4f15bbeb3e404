"""The unit of a sweep: one network, trained once, kept in the cache, and shared by every table that needs it."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock

from sed import cache, files, recipes
from sed.corpora.corpus import Corpus
from sed.errors import InputError
from sed.training import cost, sweep
from sed.training.history import NETWORK_FILE, History

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trial:
    name: str
    recipe: Any
    member: str  # which of the recipe's networks
    corpus: Corpus

    @property
    def folder(self) -> Path:
        return cache.entry("trials", (recipes.settings(self.recipe), self.member, self.corpus.fingerprint))

    @property
    def history(self) -> History:
        return History.read(self.folder)

    def record(self) -> dict[str, Any]:
        """What every result says about a network."""
        history = self.history
        epoch, updates = history.kept(self.recipe.schedule).epoch, history.epochs[-1].updates
        return {"network": self.folder.name, "seed": self.recipe.seed, "epoch": epoch, "updates": updates}

    def network(self) -> Any:
        import keras

        return keras.saving.load_model(self.folder / NETWORK_FILE)


@dataclass(frozen=True)
class Bench:
    """What a paper's experiments run on."""

    corpus: Corpus
    budget_name: str
    workers: sweep.Workers


Measure = Callable[[Trial], Any]
"""A module-level function that scores a trained trial. What it returns is kept as JSON, under its name."""


def measure(trials: Sequence[Trial], how: Measure, result_type: type, workers: sweep.Workers) -> list[Any]:
    """`how(trial)` for each trial, training and measuring only those that the cache lacks."""
    paths = [trial.folder / f"{how.__name__}.json" for trial in trials]
    todo = {
        trial.name: partial(_train_and_measure, trial, how, path)
        for trial, path in zip(trials, paths, strict=True)
        if not path.exists()
    }
    log.info("%d runs: %d finished earlier, %d to do", len(trials), len(trials) - len(todo), len(todo))
    untrained = [trial for trial in trials if not (trial.folder / NETWORK_FILE).exists()]
    if untrained:
        costs = [recipes.protocol(trial.recipe).cost(trial.recipe, trial.member, trial.corpus) for trial in untrained]
        log.info("Training them takes %s in %s", cost.estimate(costs), untrained[0].folder.parents[1])
    sweep.run(todo, workers)
    return [msgspec.json.decode(path.read_bytes(), type=result_type) for path in paths]


def _train_and_measure(trial: Trial, how: Measure, path: Path) -> None:
    if trial.folder != path.parent:
        raise InputError("a worker has another cache folder; set SEDLITE_CACHE to one that all machines share")
    trial.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(trial.folder / "lock"):  # another table may be at the same network: wait for it
        if not (trial.folder / NETWORK_FILE).exists():
            recipes.method(trial.recipe).train(trial.recipe, trial.member, trial.corpus, trial.folder)
        if not path.exists():
            files.write(path, msgspec.json.encode(how(trial)))
