"""The one trainer: `keras.Model.fit` on tf.data, one network per fit, resumable after every epoch."""

import itertools
import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sed import files
from sed.errors import InputError
from sed.progress import progress_bar
from sed.training import datasets, kernels, sliding
from sed.training.checkpoint import Checkpoint
from sed.training.features import Features
from sed.training.history import HISTORY_FILE, NETWORK_FILE, History
from sed.training.inference import Predictor
from sed.training.settings import Schedule

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Task:
    """What a network is to learn, and how it is judged."""

    name: str
    labels: tuple[str, ...]
    train: Features
    order: datasets.Order
    validation: Features
    error_name: str
    error: Callable[[list[np.ndarray]], float]  # of the validation scenes' scores; lower is better


def adam(schedule: Schedule, updates: int) -> keras.Optimizer:
    rate = schedule.learning_rate
    return keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(rate, updates) if schedule.anneal else rate)


class WindowTrainer(keras.Model):
    """Trains `network` on windows that it gathers itself, many batches to a compiled call.

    A step of these networks takes under a millisecond, less than handing TensorFlow a batch would. So tf.data
    yields only row numbers (`datasets.row_batches`), and the gather and the loop are part of the XLA program.
    """

    def __init__(
        self, network: keras.Model, values: tf.Tensor, targets: np.ndarray, schedule: Schedule, seed: int, updates: int = 1
    ) -> None:
        super().__init__()
        self.network = network
        self._values, self._targets = values, tf.constant(targets)
        self._run_frames, self._seed = schedule.run_frames, seed
        self._mean_loss = keras.metrics.Mean("loss")
        self.built = True
        self.compile(adam(schedule, updates), jit_compile=True)
        self.optimizer.build(network.trainable_variables)

    def train_step(self, data: tuple[tf.Tensor, tf.Tensor]) -> dict[str, tf.Tensor]:
        rows, steps = data
        _, total = tf.while_loop(
            lambda step, _: step < steps,
            lambda step, total: (step + 1, total + self._update(rows[step])),
            (0, 0.0),
        )
        self._mean_loss.update_state(total / tf.cast(steps, tf.float32), sample_weight=steps)
        return {"loss": self._mean_loss.result()}

    def _update(self, rows: tf.Tensor) -> tf.Tensor:
        context = sliding.context_frames(self.network)
        windows = kernels.gather_windows(self._values, rows - context // 2, context + self._run_frames - 1)
        targets = tf.reshape(tf.gather(self._targets, rows[:, None] + tf.range(self._run_frames)), [-1])
        # Seeded by the update's number, dropout needs no state of its own to resume exactly.
        update = tf.cast(self.optimizer.iterations, tf.int64)
        seeds = (tf.stack([(self._seed << 8) + layer, update]) for layer in itertools.count())
        with tf.GradientTape() as tape:
            logits = sliding.logits(
                self.network,
                windows,
                convolve=kernels.convolve,
                filter_bank=kernels.filter_bank,
                max_pool=kernels.max_pool,
                dropout=lambda x, rate: kernels.dropout(x, rate, next(seeds)),
            )
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(targets, logits))
        weights = self.network.trainable_variables
        self.optimizer.apply(tape.gradient(loss, weights), weights)
        return loss


def fit(network: keras.Model, task: Task, schedule: Schedule, *, seed: int, folder: Path) -> None:
    """Train, or go on from `folder`'s checkpoint, and leave the chosen weights and the history there."""
    updates = schedule.epochs * datasets.batch_shape(task.order, schedule)[0]
    trainer = WindowTrainer(network, task.train.tensor(), task.train.targets(task.labels), schedule, seed, updates)
    files.remove_drafts(folder)
    checkpoint = Checkpoint(folder, network, trainer.optimizer)
    history = checkpoint.restore()
    if not history.is_complete(schedule):
        done = len(history.epochs)
        if done:
            log.info("%s: resuming after epoch %d", task.name, done)
        dataset, calls_per_epoch = datasets.row_batches(task.order, schedule, done)
        with progress_bar(task.name, total=schedule.epochs, completed=done) as advance:
            trainer.fit(
                dataset,
                initial_epoch=done,
                epochs=schedule.epochs,
                steps_per_epoch=calls_per_epoch,
                shuffle=False,
                verbose=0,
                callbacks=[_Validation(task, schedule, history, checkpoint, lambda: advance(1 / calls_per_epoch))],
            )
    if schedule.keep == "best":
        network.set_weights(checkpoint.best_weights)
    files.write(folder / HISTORY_FILE, history.as_csv())
    with files.replacing(folder / NETWORK_FILE) as draft:
        network.save(draft)
    checkpoint.delete()


class _Validation(keras.callbacks.Callback):
    """After each epoch: judge the network, save a checkpoint, and stop if the schedule says so."""

    def __init__(
        self,
        task: Task,
        schedule: Schedule,
        history: History,
        checkpoint: Checkpoint,
        tick: Callable[[], None],
    ) -> None:
        super().__init__()
        self._task, self._schedule, self._history, self._checkpoint, self._tick = (
            task,
            schedule,
            history,
            checkpoint,
            tick,
        )
        self._predict = Predictor(checkpoint.network)
        self._targets = task.validation.targets(task.labels)[task.validation.frame_rows]

    def on_train_batch_end(self, batch: int, logs: dict[str, Any]) -> None:
        self._tick()

    def on_epoch_end(self, epoch: int, logs: dict[str, Any]) -> None:
        scores = self._predict(self._task.validation)
        events = np.concatenate(scores)
        right = np.where(self._targets, events[np.arange(len(events)), self._targets - 1], 1 - events.sum(axis=1))
        loss = float(-np.log(np.maximum(right, 1e-7)).mean())
        if not math.isfinite(loss + logs["loss"]):
            raise InputError(f"{self._task.name}: training diverged (the loss is NaN); lower schedule.learning_rate")
        error = self._task.error(scores)
        self._history.add(int(self.model.optimizer.iterations.numpy()), float(logs["loss"]), loss, error)
        self._checkpoint.save(self._history)
        self.model.stop_training = self._history.is_complete(self._schedule)
        log.info(
            "%s: epoch %d, loss %.4f, validation loss %.4f, validation %s %.3f",
            *(self._task.name, epoch + 1, logs["loss"], loss, self._task.error_name, error),
        )
