"""Scenes -> one array of features on disk, computed once and then memory-mapped."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache as memoised
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import tensorflow as tf
from filelock import FileLock

from sed import audio, cache, files, threads
from sed.corpora.corpus import Scene
from sed.events import frame_count, frame_span
from sed.training.frontend import FrontEnd
from sed.training.settings import Spectrum

log = logging.getLogger(__name__)

BLOCK_FRAMES, STEP_FRAMES = 1536, 32  # one shape for XLA to compile, worked through in steps that fit the cache
MARGIN_STEP = 16  # margins are multiples of this, so that all contexts up to 33 frames share their features


@dataclass(frozen=True)
class Features:
    """Every scene's frames, end to end, with a margin of silent frames on both sides of each."""

    scenes: Sequence[Scene]
    spectrum: Spectrum
    values: np.ndarray  # (rows, bands)
    rows: list[slice]  # where each scene's own frames are

    @cached_property
    def frame_rows(self) -> np.ndarray:
        """The rows that are not margin."""
        return np.concatenate([np.arange(rows.start, rows.stop, dtype=np.int32) for rows in self.rows])

    def tensor(self) -> tf.Tensor:
        """`values` for TensorFlow. On the CPU it is the same mapped memory, not a copy."""
        return tf.identity(tf.experimental.dlpack.from_dlpack(self.values.__dlpack__()))

    def targets(self, labels: Sequence[str]) -> np.ndarray:
        """(rows,) class numbers: 0 for background and i + 1 for `labels[i]`."""
        targets = np.zeros(len(self.values), np.int32)
        for scene, rows in zip(self.scenes, self.rows, strict=True):
            for event in scene.events:
                if event.label in labels:
                    targets[rows][frame_span(event, self.spectrum.hop_s)] = labels.index(event.label) + 1
        return targets

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each band's mean and variance (with N - 1) over all frames."""
        count = len(self.frame_rows)
        mean = sum(self.values[rows].sum(axis=0, dtype=np.float64) for rows in self.rows) / count
        squares = sum(np.square(self.values[rows] - mean).sum(axis=0) for rows in self.rows)
        # A band that is at the floor throughout training must not be divided by zero later.
        return np.asarray(mean), np.maximum(squares / (count - 1), 1e-2)


def load(scenes: Sequence[Scene], spectrum: Spectrum, *, context_frames: int = 1) -> Features:
    """The features of these scenes, with margins wide enough for windows of `context_frames`."""
    margin = MARGIN_STEP * max(-(-(context_frames // 2) // MARGIN_STEP), 1)
    folder = cache.entry("features", (list(scenes), spectrum, margin))
    folder.mkdir(parents=True, exist_ok=True)
    index = folder / "frames.json"  # written last, so it marks the entry as whole
    with FileLock(folder / "lock"):
        if not index.exists():
            log.info("Computing the features of %d scenes", len(scenes))
            files.write(index, msgspec.json.encode(_compute(scenes, spectrum, margin, folder / "values.f32")))
    lengths = msgspec.json.decode(index.read_bytes(), type=list[int])
    stops = np.cumsum(np.array(lengths) + 2 * margin) - margin
    values = _mapped(folder / "values.f32").reshape(stops[-1] + margin, spectrum.bands)
    rows = [slice(stop - length, stop) for stop, length in zip(stops.tolist(), lengths, strict=True)]
    return Features(scenes, spectrum, values, rows)


@memoised  # TensorFlow holds on to the tensors of what it has compiled, so a sweep would map a file many times
def _mapped(path: Path) -> np.ndarray:
    # Copy-on-write only because DLPack refuses read-only memory; nothing writes to it.
    return np.asarray(np.memmap(path, np.float32, "c"))


@memoised
def front_end(spectrum: Spectrum) -> FrontEnd:
    return FrontEnd(spectrum)


@memoised
def _compiled(spectrum: Spectrum) -> Any:
    """A block of hops, and how many steps of it are wanted -> (steps, STEP_FRAMES, bands)."""
    layer, step_shape = front_end(spectrum), (STEP_FRAMES + 2 * spectrum.reach_hops - 1, spectrum.hop_samples)

    def block(hops: tf.Tensor, n_steps: tf.Tensor) -> tf.Tensor:
        def step(i: tf.Tensor, done: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
            return i + 1, done.write(i, layer.from_hops(tf.slice(hops, (i * STEP_FRAMES, 0), step_shape)))

        empty = tf.TensorArray(tf.float32, BLOCK_FRAMES // STEP_FRAMES, element_shape=(STEP_FRAMES, spectrum.bands))
        return tf.while_loop(lambda i, _: i < n_steps, step, (0, empty))[1].stack()

    return tf.function(block, jit_compile=True, autograph=False)


def _of_scene(scene: Scene, spectrum: Spectrum, margin: int) -> np.ndarray:
    """(margin + frames + margin, bands)"""
    samples = audio.condition(scene.render(spectrum.sample_rate), spectrum.sample_rate)
    n_rows, overlap = frame_count(len(samples), spectrum.hop_samples) + 2 * margin, 2 * spectrum.reach_hops - 1
    hops = np.zeros((-(-n_rows // BLOCK_FRAMES) * BLOCK_FRAMES + overlap, spectrum.hop_samples), np.float32)
    hops[margin + spectrum.reach_hops :].reshape(-1)[: len(samples)] = samples
    blocks = []
    for row in range(0, n_rows, BLOCK_FRAMES):
        n_steps = np.array(-(-min(n_rows - row, BLOCK_FRAMES) // STEP_FRAMES), np.int32)
        blocks.append(_compiled(spectrum)(hops[row : row + BLOCK_FRAMES + overlap], n_steps).numpy())
    return np.concatenate(blocks).reshape(-1, spectrum.bands)[:n_rows]


def _compute(scenes: Sequence[Scene], spectrum: Spectrum, margin: int, path: Path) -> list[int]:
    lengths = []
    files.remove_drafts(path.parent)
    with files.replacing(path) as draft, draft.open("wb") as file:
        for values in threads.in_order(partial(_of_scene, spectrum=spectrum, margin=margin), scenes):
            file.write(values.data)
            lengths.append(len(values) - 2 * margin)
    return lengths
