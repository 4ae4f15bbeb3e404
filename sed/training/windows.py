"""Fitting a network that classifies one window of cached features, as both papers' do."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from sed.training import datasets, kernels, sliding, trainer
from sed.training.features import Features
from sed.training.inference import Predictor
from sed.training.settings import Schedule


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


class WindowTrainer(keras.Model):
    """Trains `network` on windows that it gathers itself, many batches to a compiled call.

    A step of these networks takes under a millisecond, less than handing TensorFlow a batch would. So tf.data
    yields only row numbers (`datasets.row_batches`), and the gather and the loop are part of the XLA program.
    """

    def __init__(
        self,
        network: keras.Model,
        values: tf.Tensor,
        targets: np.ndarray,
        schedule: Schedule,
        seed: int,
        updates: int = 1,
    ) -> None:
        super().__init__()
        self.network = network
        self._values, self._targets = values, tf.constant(targets)
        self._run_frames, self._seed = schedule.run_frames, seed
        self._mean_loss = keras.metrics.Mean("loss")
        self.built = True
        self.compile(keras.optimizers.Adam(trainer.learning_rate(schedule, updates)), jit_compile=True)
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
                self.network, windows, kernels.FAST, dropout=lambda x, rate: kernels.dropout(x, rate, next(seeds))
            )
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(targets, logits))
        weights = self.network.trainable_variables
        self.optimizer.apply(tape.gradient(loss, weights), weights)
        return loss


def fit(network: keras.Model, task: Task, schedule: Schedule, *, seed: int, folder: Path) -> None:
    predict, targets = Predictor(network), task.validation.targets(task.labels)[task.validation.frame_rows]

    def validate() -> tuple[float, float]:
        scores = predict(task.validation)
        events = np.concatenate(scores)
        right = np.where(targets, events[np.arange(len(events)), targets - 1], 1 - events.sum(axis=1))
        return float(-np.log(np.maximum(right, 1e-7)).mean()), task.error(scores)

    updates = schedule.epochs * datasets.batch_shape(task.order, schedule)[0]
    model = WindowTrainer(network, task.train.tensor(), task.train.targets(task.labels), schedule, seed, updates)
    course = trainer.Course(task.name, partial(datasets.row_batches, task.order, schedule), task.error_name, validate)
    trainer.fit(model, course, schedule, folder)
