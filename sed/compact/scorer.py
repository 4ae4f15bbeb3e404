"""The compact network a few frames at a time: each layer's past is a state."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sed import audio, threads
from sed.compact.layers import CausalConv, Past, silence_before
from sed.corpora.corpus import Scene
from sed.events import frame_count
from sed.training.features import front_end
from sed.training.scorer import Scorer
from sed.training.settings import Spectrum

BLOCK_FRAMES = 256
STARTING_SHARE = 0.75  # of a score; the rest is for sounding. So an event opens with a peak, and a plateau sustains it


class CausalScorer(Scorer):
    def __init__(self, spectrum: Spectrum, network: keras.Model, network_delay_frames: int) -> None:
        super().__init__(spectrum.hop_samples, spectrum.reach_hops - 1 + network_delay_frames)
        self.front_end, self.network = front_end(spectrum), network

    @cached_property
    def state_shapes(self) -> dict[str, tuple[int, ...]]:
        spectrum = self.front_end.spectrum
        shapes: dict[str, tuple[int, ...]] = {"hops": (2 * spectrum.reach_hops - 1, self.hop_samples)}

        def noting(x: tf.Tensor, n_frames: int) -> tf.Tensor:
            shapes[f"past{len(shapes)}"] = (1, n_frames, *x.shape[2:])
            return silence_before(x, n_frames)

        with tf.init_scope():
            self._scores(tf.zeros((1, 1, spectrum.bands)), noting)
        return shapes

    def step(
        self, samples: tf.Tensor, state: dict[str, tf.Tensor], *, for_xla: bool = False
    ) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        hops = tf.concat([state["hops"], samples], axis=0)
        new_state = {"hops": hops[-state["hops"].shape[0] :]}

        def from_state(x: tf.Tensor, n_frames: int) -> tf.Tensor:
            name = f"past{len(new_state)}"
            x = tf.concat([state[name], x], axis=1)
            new_state[name] = x[:, -n_frames:]
            return x

        log_mel = self.front_end.from_hops(hops, as_convolutions=not for_xla)
        return self._scores(tf.reshape(log_mel, (1, -1, log_mel.shape[-1])), from_state), new_state

    def _scores(self, log_mel: tf.Tensor, past: Past) -> tf.Tensor:
        """Walks the stored model's own layers, so a run keeps working when `network.build` changes."""
        start, *hidden, output = self.network.layers
        values, scope = {id(start.output): log_mel}, None
        for layer in hidden:
            x = keras.tree.map_structure(lambda source: values[id(source)], layer.input)
            with tf.name_scope(scope) if scope else nullcontext():
                values[id(layer.output)] = x[0] + x[1] if isinstance(layer, keras.layers.Add) else layer.stream(x, past)
            if isinstance(layer, CausalConv):  # the features span too wide a range for int8, but its output does not
                scope = "network"  # the exporter quantises this scope
        x = values[id(output.input)]
        x = tf.sigmoid(tf.nn.bias_add(tf.matmul(tf.reshape(x, (-1, x.shape[-1])), output.kernel), output.bias))
        return (1 - STARTING_SHARE) * x[:, : output.units // 2] + STARTING_SHARE * x[:, output.units // 2 :]

    def score_scenes(self, scenes: Sequence[Scene]) -> list[np.ndarray]:
        rate = self.front_end.spectrum.sample_rate
        self._score(np.zeros(0, np.float32))  # compiles once, before the threads start
        return list(threads.in_order(lambda scene: self._score(audio.condition(scene.render(rate), rate)), scenes))

    def _score(self, samples: np.ndarray) -> np.ndarray:
        n_frames = frame_count(len(samples), self.hop_samples)
        blocks = np.zeros((-(-(n_frames + self.delay_frames) // BLOCK_FRAMES), BLOCK_FRAMES, self.hop_samples), "f4")
        blocks.reshape(-1)[: len(samples)] = samples
        state, scores = self.silence(), []
        for block in blocks:
            block_scores, state = self._compiled_step(block, state)
            scores.append(block_scores)
        return np.concatenate(scores)[self.delay_frames :][:n_frames]

    @cached_property
    def _compiled_step(self) -> Any:
        return tf.function(partial(self.step, for_xla=True), jit_compile=True, autograph=False)
