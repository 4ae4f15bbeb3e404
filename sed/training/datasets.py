"""tf.data pipelines over cached features. Windows are gathered as they are needed, never stored."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from sed.training.features import Features
from sed.training.settings import Schedule

Order = Callable[[tf.Tensor], tf.Tensor]
"""Epoch -> the first row of every run of frames to train on, shuffled. Each epoch has equally many."""

FRAMES_PER_CALL = 50_000  # enough to hide the cost of entering TensorFlow, few enough for a lively progress bar


def windows(
    features: Features, labels: Sequence[str], *, context_frames: int, batch_size: int = 256, seed: int = 0
) -> tf.data.Dataset:
    """Shuffled `(windows, classes)` batches, for `fit` on any Keras model of your own.

    Windows are (batch, context_frames, bands). Classes are 0 for background and i + 1 for `labels[i]`.
    """
    gather, targets = _gatherer(features, context_frames), tf.constant(features.targets(labels))
    order = every_frame(features, seed)
    return (
        tf.data.Dataset.random(seed, rerandomize_each_iteration=True)
        .take(1)
        .flat_map(lambda key: tf.data.Dataset.from_tensors(order(key)).rebatch(batch_size))
        .apply(tf.data.experimental.assert_cardinality(-(-len(features.frame_rows) // batch_size)))
        .map(lambda rows: (gather(rows), tf.gather(targets, rows)))
        .prefetch(tf.data.AUTOTUNE)
    )


def patches(features: Features, order: Order, context_frames: int, batch_size: int) -> tuple[tf.data.Dataset, int]:
    """Unlabelled windows without end, and how many batches of them make an epoch."""
    n_batches = len(order(tf.constant(0, tf.int64))) // batch_size
    rows = tf.data.Dataset.counter().flat_map(
        lambda epoch: tf.data.Dataset.from_tensors(order(epoch)).rebatch(batch_size, drop_remainder=True)
    )
    return rows.map(_gatherer(features, context_frames)).prefetch(2), n_batches


def _gatherer(features: Features, context_frames: int) -> Callable[[tf.Tensor], tf.Tensor]:
    values, offsets = features.tensor(), tf.range(context_frames) - context_frames // 2
    return lambda rows: tf.gather(values, rows[:, None] + offsets)


def shuffled(rows: tf.Tensor, seed: int, epoch: tf.Tensor) -> tf.Tensor:
    return tf.random.experimental.stateless_shuffle(rows, tf.stack([tf.constant(seed, tf.int64), epoch]))


def every_frame(features: Features, seed: int) -> Order:
    """Each frame once an epoch. The order depends on the epoch alone, so a resumed run repeats it."""
    rows = tf.constant(features.frame_rows)
    return lambda epoch: shuffled(rows, seed, epoch)


def batch_shape(order: Order, schedule: Schedule) -> tuple[int, int]:
    """The batches in an epoch, and the runs in a batch."""
    n_runs = len(order(tf.constant(0, tf.int64)))
    runs_per_batch = min(schedule.batch_frames // schedule.run_frames, n_runs)
    return n_runs // runs_per_batch, runs_per_batch


def row_batches(order: Order, schedule: Schedule, first_epoch: int) -> tuple[tf.data.Dataset, int]:
    """What the trainer is fed, and how many elements make an epoch.

    An element is `(rows, steps)`: (batches, runs) row numbers, and how many of those batches are real. The last
    element of an epoch is padded, because XLA would compile again for another shape.
    """
    n_batches, runs_per_batch = batch_shape(order, schedule)
    per_call = min(max(FRAMES_PER_CALL // (schedule.batch_frames * schedule.run_frames), 1), n_batches)
    n_calls = -(-n_batches // per_call)
    shape = (n_calls, per_call, runs_per_batch)
    steps = np.minimum(n_batches - per_call * np.arange(n_calls), per_call).astype(np.int32)

    def epoch_elements(epoch: tf.Tensor) -> tf.data.Dataset:
        rows = tf.tile(order(epoch), [2])[: math.prod(shape)]
        return tf.data.Dataset.from_tensor_slices((tf.reshape(rows, shape), steps))

    return tf.data.Dataset.range(first_epoch, schedule.epochs).flat_map(epoch_elements), n_calls
