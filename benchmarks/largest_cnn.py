"""Espi et al.'s largest CNN, patch by patch in Keras and with the work shared between neighbours."""

import os
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

STEP_FRAMES, RUN_FRAMES, CLASSES, BINS = 2064, 43, 12, 129


def rate(work: Callable[[], object], n_frames: int) -> float:
    work()  # compiles
    seconds = []
    for _ in range(2):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return n_frames / min(seconds)


def measure(shared: bool) -> tuple[float, float, float]:
    """Frames a second when running and when training, and the peak memory in GB."""
    import tensorflow as tf

    from sed.papers.espi2015.network import build
    from sed.papers.espi2015.recipe import CNN
    from sed.training.features import Features
    from sed.training.inference import Predictor
    from sed.training.windows import WindowTrainer

    rng, network = np.random.default_rng(0), build(CLASSES, BINS, CNN)
    values = rng.standard_normal((16_384 + 29, BINS), np.float32)
    targets = rng.integers(CLASSES + 1, size=len(values), dtype=np.int32)
    if shared:
        predict, features = Predictor(network), Features([], CNN.front_end, values, [slice(15, 16_384 + 15)])
        running = rate(lambda: predict(features), 16_384)
        schedule = replace(CNN.schedule, batch_frames=STEP_FRAMES, run_frames=RUN_FRAMES)
        trainer = WindowTrainer(network, tf.constant(values), targets, schedule, seed=0)
        rows = tf.data.Dataset.from_tensors((rng.integers(15, 16_000, (1, STEP_FRAMES // RUN_FRAMES), np.int32), 1))
        training = rate(lambda: trainer.fit(rows, shuffle=False, verbose=0), STEP_FRAMES)
    else:
        patches = values[np.arange(STEP_FRAMES)[:, None] + np.arange(CNN.patch_frames)]
        running = rate(lambda: network.predict(patches, batch_size=258, verbose=0), STEP_FRAMES)
        network.compile("adam", "sparse_categorical_crossentropy")
        training = rate(lambda: network.train_on_batch(patches, targets[:STEP_FRAMES]), STEP_FRAMES)
    return running, training, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        plain, fast = pool.map(measure, [False, True])
    for name, (running, training, gigabytes) in (("patch by patch", plain), ("shared", fast)):
        print(f"{name:<16}runs {running:>7,.0f} frames/s, trains {training:>6,.0f} frames/s, peak {gigabytes:.1f} GB")
    print(f"shared runs {fast[0] / plain[0]:.1f}x and trains {fast[1] / plain[1]:.1f}x as fast")
