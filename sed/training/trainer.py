"""The one trainer: `keras.Model.fit` on tf.data, one network per fit, resumable after an epoch."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from sed import files
from sed.errors import InputError
from sed.progress import progress_bar
from sed.training.checkpoint import Checkpoint
from sed.training.history import HISTORY_FILE, NETWORK_FILE
from sed.training.settings import Schedule

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Course:
    """What a network is fed, and how it is judged."""

    name: str
    from_epoch: Callable[[int], tuple[tf.data.Dataset, int]]  # the data from an epoch on, and an epoch's elements
    error_name: str
    validate: Callable[[], tuple[float, float]]  # the validation loss and error; the lower error is the better epoch


def learning_rate(schedule: Schedule, updates: int) -> Any:
    rate = schedule.learning_rate
    return keras.optimizers.schedules.CosineDecay(rate, updates) if schedule.anneal else rate


def fit(model: keras.Model, course: Course, schedule: Schedule, folder: Path) -> None:
    """Train, or go on from `folder`'s checkpoint, and leave the chosen weights and the history there.

    `model` is compiled, and wraps the `model.network` that is kept.
    """
    files.remove_drafts(folder)
    checkpoint = Checkpoint(folder, model.network, model.optimizer)
    history = checkpoint.restore()

    def end_epoch(epoch: int, logs: dict[str, Any]) -> None:
        loss, error = course.validate()
        if not math.isfinite(loss + logs["loss"]):
            raise InputError(f"{course.name}: training diverged (the loss is NaN); lower schedule.learning_rate")
        history.add(int(model.optimizer.iterations.numpy()), float(logs["loss"]), loss, error)
        checkpoint.save(history)
        model.stop_training = history.is_complete(schedule)
        log.info(
            "%s: epoch %d, loss %.4f, validation loss %.4f, validation %s %.3f",
            *(course.name, epoch + 1, logs["loss"], loss, course.error_name, error),
        )

    if not history.is_complete(schedule):
        if done := len(history.epochs):
            log.info("%s: resuming after epoch %d", course.name, done)
        dataset, steps = course.from_epoch(done)
        with progress_bar(course.name, total=schedule.epochs, completed=done) as advance:
            watch = keras.callbacks.LambdaCallback(
                on_train_batch_end=lambda batch, logs: advance(1 / steps), on_epoch_end=end_epoch
            )
            epochs = {"initial_epoch": done, "epochs": schedule.epochs, "steps_per_epoch": steps}
            model.fit(dataset, **epochs, shuffle=False, verbose=0, callbacks=[watch])
    if schedule.keep == "best":
        model.network.set_weights(checkpoint.best_weights)
    files.write(folder / HISTORY_FILE, history.as_csv())
    with files.replacing(folder / NETWORK_FILE) as draft:
        model.network.save(draft)
    checkpoint.delete()
