"""Training speed beside plain Keras and PyTorch, at batch 256, on 500 mixtures' worth of random features.

Needs `pip install torch`. Every contender runs in processes of its own, and they take turns, so that drift in the
machine's speed hits all alike. The time to build and compile each network is measured apart and added once for
each 10 epochs, about what a network of the laptop budget trains for.
"""

import argparse
import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from statistics import median

import numpy as np

ROWS, BANDS, BATCH, EPOCHS = 750_500, 40, 256, 10
CONTEXTS = (1, 3, 5, *range(9, 35, 2))
CORES = os.cpu_count() or 1

Fit = Callable[[], object]  # trains on all the rows it was made for


def ours(values: np.ndarray, targets: np.ndarray, rows: np.ndarray, context: int) -> Fit:
    import tensorflow as tf

    from sed.papers.wang2017.network import build
    from sed.training import datasets, settings, windows

    schedule = settings.Schedule(epochs=1)
    model = windows.WindowTrainer(build(context), tf.constant(values), targets, schedule, seed=0)
    dataset, calls = datasets.row_batches(lambda epoch: datasets.shuffled(tf.constant(rows), 0, epoch), schedule, 0)
    return lambda: model.fit(dataset, steps_per_epoch=calls, shuffle=False, verbose=0)


def plain_keras(values: np.ndarray, targets: np.ndarray, rows: np.ndarray, context: int) -> Fit:
    import tensorflow as tf

    from sed.papers.wang2017.network import build

    model, offsets = build(context), tf.range(context) - context // 2
    model.compile("adam", "sparse_categorical_crossentropy")
    features, classes = tf.constant(values), tf.constant(targets)
    batches = tf.data.Dataset.from_tensors(rows).map(tf.random.shuffle).rebatch(BATCH, drop_remainder=True)
    dataset = batches.map(lambda batch: (tf.gather(features, batch[:, None] + offsets), tf.gather(classes, batch)))
    return lambda: model.fit(dataset.prefetch(4), steps_per_epoch=len(rows) // BATCH, shuffle=False, verbose=0)


def pytorch(values: np.ndarray, targets: np.ndarray, rows: np.ndarray, context: int) -> Fit:
    import torch
    from torch import nn

    torch.set_flush_denormal(True)  # as TensorFlow does; Adam's moments would otherwise slow it down
    windows = torch.from_numpy(values).view(-1).unfold(0, context * BANDS, BANDS)  # a view: nothing is stored
    classes, centres = torch.from_numpy(targets).long(), torch.from_numpy(rows).long()
    layers = [nn.Linear(context * BANDS, 50), nn.ReLU(), nn.Dropout(0.2), nn.Linear(50, 50), nn.ReLU(), nn.Dropout(0.2)]
    model = nn.Sequential(*layers, nn.Linear(50, 2))
    optimizer = torch.optim.Adam(model.parameters(), fused=True)

    def fit() -> None:
        for batch in centres[torch.randperm(len(centres))].split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(windows.index_select(0, batch - context // 2)), classes[batch]).backward()
            optimizer.step()

    return fit


CONTENDERS = {"sedlite": ours, "plain Keras": plain_keras, "PyTorch": pytorch}


def seconds_for_a_network(name: str, context: int, n_frames: int) -> float:
    """Time one cold and one warm pass over `n_frames`, and scale them to a whole training."""
    rng = np.random.default_rng(context)
    values, targets = rng.standard_normal((ROWS, BANDS), np.float32), (rng.random(ROWS) < 0.03).astype(np.int32)
    rows = rng.permutation(np.arange(16, ROWS - 16, dtype=np.int32))[:n_frames]
    started = time.perf_counter()
    fit = CONTENDERS[name](values, targets, rows, context)
    fit()
    warmed = time.perf_counter()
    fit()
    warm_s = time.perf_counter() - warmed
    return max(warmed - started - warm_s, 0) + warm_s * EPOCHS * ROWS / len(rows)


def prepare(name: str, threads: int) -> None:
    os.environ.update(TF_NUM_INTRAOP_THREADS=str(threads), OMP_NUM_THREADS=str(threads), TF_CPP_MIN_LOG_LEVEL="3")
    if name == "sedlite":
        os.environ["TF_NUM_INTEROP_THREADS"] = "1"
    seconds_for_a_network(name, 1, 2 * BATCH)  # imports are not timed


def race(title: str, contexts: tuple[int, ...], processes: int, rounds: int, n_frames: int) -> None:
    spawn = multiprocessing.get_context("spawn")
    pools = {name: ProcessPoolExecutor(processes, spawn, prepare, (name, CORES // processes)) for name in CONTENDERS}
    rates: dict[str, list[float]] = {name: [] for name in CONTENDERS}
    for _ in range(rounds):
        for name, pool in pools.items():
            jobs = [pool.submit(seconds_for_a_network, name, context, n_frames) for context in contexts]
            rates[name].append(len(contexts) * EPOCHS * ROWS * processes / sum(job.result() for job in jobs))
    print(title)
    for name, pool in pools.items():
        pool.shutdown()
        ratio = median(rates["sedlite"]) / median(rates[name])
        print(f"  {name:<12}{median(rates[name]):>10,.0f} frames/s   sedlite is {ratio:.2f}x", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    race(f"One network of 25 frames, on {CORES} cores", (25,), 1, rounds, n_frames=750_000)
    race(f"The 16 contexts of Table 4, in {CORES} processes", CONTEXTS, CORES, 1, n_frames=400_000)
