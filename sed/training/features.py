"""Scenes -> one array of features on disk, computed once and then memory-mapped."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache as memoised
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import msgspec
import numpy as np
import tensorflow as tf
from cachetools import FIFOCache
from filelock import FileLock
from xxhash import xxh3_128_intdigest

from sed import audio, cache, files, threads
from sed.corpora.corpus import Scene
from sed.events import frame_count, frame_span
from sed.training.frontend import FrontEnd
from sed.training.settings import Spectrum

log = logging.getLogger(__name__)

STEP_FRAMES = 64  # the front end works in steps that fit the processor's cache
CALL_STEPS = 24  # one shape for XLA to compile
REMEMBERED_BYTES = 128 << 20  # of features: four hours of Wang & Li's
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
    """(CALL_STEPS, hops, hop) samples, and how many of those steps are wanted -> (CALL_STEPS, STEP_FRAMES, bands)."""
    layer = front_end(spectrum)

    def call(steps: tf.Tensor, n_steps: tf.Tensor) -> tf.Tensor:
        def step(i: tf.Tensor, done: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
            return i + 1, done.write(i, layer.from_hops(steps[i]))

        empty = tf.TensorArray(tf.float32, CALL_STEPS, element_shape=(STEP_FRAMES, spectrum.bands))
        return tf.while_loop(lambda i, _: i < n_steps, step, (0, empty))[1].stack()

    return tf.function(call, jit_compile=True, autograph=False)


class _Analyser:
    """Mixtures on one background differ only near their events, so each step's features are kept by its samples."""

    def __init__(self, spectrum: Spectrum, margin: int) -> None:
        self._spectrum, self._margin = spectrum, margin
        self._known: FIFOCache[int, np.ndarray] = FIFOCache(REMEMBERED_BYTES // (4 * STEP_FRAMES * spectrum.bands))
        self._lock = Lock()

    def of_scene(self, scene: Scene) -> np.ndarray:
        """(margin + frames + margin, bands)"""
        rate, hop, reach = self._spectrum.sample_rate, self._spectrum.hop_samples, self._spectrum.reach_hops
        samples = audio.condition(scene.render(rate), rate)
        n_rows = frame_count(len(samples), hop) + 2 * self._margin
        n_steps, step_hops = -(-n_rows // STEP_FRAMES), STEP_FRAMES + 2 * reach - 1
        hops = np.zeros(((n_steps - 1) * STEP_FRAMES + step_hops, hop), np.float32)
        hops[self._margin + reach :].reshape(-1)[: len(samples)] = samples
        steps = [hops[row : row + step_hops] for row in range(0, n_rows, STEP_FRAMES)]
        keys = [xxh3_128_intdigest(step.data) for step in steps]
        with self._lock:
            found = {key: self._known[key] for key in keys if key in self._known}
        new = {key: step for key, step in zip(keys, steps, strict=True) if key not in found}
        computed = dict(zip(new, self._of_steps(list(new.values())), strict=True))
        with self._lock:
            self._known.update(computed)
        found |= computed
        return np.concatenate([found[key] for key in keys])[:n_rows]

    def _of_steps(self, steps: list[np.ndarray]) -> Iterator[np.ndarray]:
        for first in range(0, len(steps), CALL_STEPS):
            wanted, call = steps[first : first + CALL_STEPS], np.empty((CALL_STEPS, *steps[0].shape), np.float32)
            np.stack(wanted, out=call[: len(wanted)])
            values = _compiled(self._spectrum)(call, np.array(len(wanted), np.int32)).numpy()
            yield from values[: len(wanted)].copy()  # or what is remembered would hold on to the unwanted steps


def _compute(scenes: Sequence[Scene], spectrum: Spectrum, margin: int, path: Path) -> list[int]:
    lengths = []
    files.remove_drafts(path.parent)
    with files.replacing(path) as draft, draft.open("wb") as file:
        for values in threads.in_order(_Analyser(spectrum, margin).of_scene, scenes):
            file.write(values.data)
            lengths.append(len(values) - 2 * margin)
    return lengths
