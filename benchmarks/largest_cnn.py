"""Espi et al.'s largest CNN, patch by patch in Keras and with the work shared between neighbours.

Under KERAS_BACKEND=jax it needs no TensorFlow, and uses a GPU if JAX finds one.
"""

import resource
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from benchmarks import measure

if TYPE_CHECKING:
    import keras

STEP_FRAMES, RUN_FRAMES, RECORDING_FRAMES, CLASSES, BINS = 2064, 43, 16_384, 12, 129
RUNS = STEP_FRAMES // RUN_FRAMES


def rate(work: Callable[[], object], n_frames: int) -> float:
    """Frames a second, in the quickest of at least two calls and two seconds."""
    work()  # compiles
    seconds: list[float] = []
    while len(seconds) < 2 or sum(seconds) < 2:
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return n_frames / min(seconds)


def rates(shared: bool) -> tuple[float, float, float]:
    """Frames a second when running and when training, and the host's peak memory in GB."""
    import keras

    from sed.papers.espi2015.network import build
    from sed.papers.espi2015.recipe import CNN

    rng, network = np.random.default_rng(0), build(CLASSES, BINS, CNN)
    values = rng.standard_normal((RECORDING_FRAMES + CNN.patch_frames - 1, BINS), np.float32)
    targets = rng.integers(CLASSES + 1, size=len(values), dtype=np.int32)
    contender = _patch_by_patch if not shared else _trainer if keras.backend.backend() == "tensorflow" else _portable
    return *contender(network, values, targets), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _patch_by_patch(network: "keras.Model", values: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    from keras import ops

    patches = ops.convert_to_tensor(values[np.arange(STEP_FRAMES)[:, None] + np.arange(network.input_shape[1])])
    running = max(  # a CPU prefers small batches, and a GPU large ones
        rate(partial(network.predict_on_batch, patches[:size]), size) for size in (258, STEP_FRAMES)
    )
    network.compile("adam", "sparse_categorical_crossentropy")
    return running, rate(lambda: network.train_on_batch(patches, targets[:STEP_FRAMES]), STEP_FRAMES)


def _trainer(network: "keras.Model", values: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """As `sedlite train` does it."""
    import tensorflow as tf

    from sed.papers.espi2015.recipe import CNN
    from sed.training.features import Features
    from sed.training.inference import Predictor
    from sed.training.windows import WindowTrainer

    predict, features = Predictor(network), Features([], CNN.front_end, values, [slice(15, RECORDING_FRAMES + 15)])
    running = rate(lambda: predict(features), RECORDING_FRAMES)
    schedule = replace(CNN.schedule, batch_frames=STEP_FRAMES, run_frames=RUN_FRAMES)
    trainer = WindowTrainer(network, tf.constant(values), targets, schedule, seed=0)
    rows = tf.data.Dataset.from_tensors((np.random.default_rng(0).integers(15, 16_000, (1, RUNS), np.int32), 1))
    return running, rate(lambda: trainer.fit(rows, shuffle=False, verbose=0), STEP_FRAMES)


def _portable(network: "keras.Model", values: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """The trainer's arithmetic, in a model that any backend can fit."""
    import keras

    from sed.training import products, sliding

    class Sliding(keras.Model):
        def __init__(self) -> None:
            super().__init__()
            self.network, self.seeds, self.built = network, keras.random.SeedGenerator(0), True

        def call(self, runs: sliding.Tensor, training: bool = False) -> sliding.Tensor:
            dropout = (lambda x, share: keras.random.dropout(x, share, seed=self.seeds)) if training else None
            logits = sliding.logits(self.network, runs, products.PORTABLE, dropout=dropout)
            return keras.ops.reshape(logits, (len(runs), -1, CLASSES + 1))

    model, context = Sliding(), sliding.context_frames(network)
    rows = RUN_FRAMES * np.arange(RUNS)[:, None] + np.arange(RUN_FRAMES + context - 1)
    recording, runs = keras.ops.convert_to_tensor(values[None]), keras.ops.convert_to_tensor(values[rows])
    first = keras.ops.softmax(model.predict_on_batch(recording)[:, 0])
    np.testing.assert_allclose(first, network(values[None, :context]), atol=1e-3)
    running = rate(lambda: model.predict_on_batch(recording), RECORDING_FRAMES)
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return running, rate(lambda: model.train_on_batch(runs, targets[rows[:, :RUN_FRAMES]]), STEP_FRAMES)


if __name__ == "__main__":
    plain, fast = (measure.elsewhere("benchmarks.largest_cnn:rates", shared) for shared in (False, True))
    for name, (running, training, gigabytes) in (("patch by patch", plain), ("shared", fast)):
        print(f"{name:<16}runs {running:>7,.0f} frames/s, trains {training:>6,.0f} frames/s, peak {gigabytes:.1f} GB")
    print(f"shared runs {fast[0] / plain[0]:.1f}x and trains {fast[1] / plain[1]:.1f}x as fast")
