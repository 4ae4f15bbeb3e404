"""A run's front end and networks as one Keras model: the graph that is exported."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from sed.training import sliding
from sed.training.features import front_end
from sed.training.settings import Spectrum


class Scorer(keras.Model):
    """(batch, samples) -> (batch, frames, columns) probabilities; `step` does the same a few hops at a time."""

    def __init__(self, members: Sequence[tuple[Spectrum, keras.Model]]) -> None:
        super().__init__(name="scorer")
        spectra = list(dict.fromkeys(spectrum for spectrum, _ in members))
        self.front_ends = [front_end(spectrum) for spectrum in spectra]
        self.networks = [network for _, network in members]
        self._input_of = [spectra.index(spectrum) for spectrum, _ in members]
        self.hop_samples = spectra[0].hop_samples
        self._reach = max(spectrum.reach_hops for spectrum in spectra)
        self._before = max(sliding.context_frames(network) // 2 for network in self.networks)
        self._after = max((sliding.context_frames(network) - 1) // 2 for network in self.networks)
        self.delay_frames = self._reach - 1 + self._after
        self.built = True

    @property
    def state_shapes(self) -> dict[str, tuple[int, int]]:
        """The last few hops, and each front end's last few frames. All zeros stand for silence."""
        past = self._before + self._after
        frames = {f"frames{i}": (past, layer.spectrum.bands) for i, layer in enumerate(self.front_ends) if past}
        return {"hops": (2 * self._reach - 1, self.hop_samples)} | frames

    def step(self, samples: tf.Tensor, state: dict[str, tf.Tensor]) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        """(frames, hop) samples -> (frames, columns) scores, late by `delay_frames`, and the next state."""
        hops = tf.concat([state["hops"], samples], axis=0)
        new_state = {"hops": hops[1 - 2 * self._reach :]}
        features = []
        for i, layer in enumerate(self.front_ends):
            spare = self._reach - layer.spectrum.reach_hops
            frames = layer.from_hops(hops[spare : -spare or None])
            if past := self._before + self._after:
                frames = tf.concat([state[f"frames{i}"] + layer.log_floor, frames], axis=0)
                new_state[f"frames{i}"] = frames[-past:] - layer.log_floor
            features.append(frames)
        scores = []
        for network, i in zip(self.networks, self._input_of, strict=True):
            context = sliding.context_frames(network)
            own = features[i][self._before - context // 2 : ((context - 1) // 2 - self._after) or None]
            scores.append(sliding.scores(network, own, self.front_ends[i].log_floor))
        return tf.concat(scores, axis=1), new_state

    def call(self, samples: Any) -> tf.Tensor:
        def whole(recording: tf.Tensor) -> tf.Tensor:
            n_samples = tf.shape(recording)[0]
            n_hops = n_samples // self.hop_samples + 1 + self.delay_frames
            hops = tf.reshape(tf.pad(recording, [[0, n_hops * self.hop_samples - n_samples]]), (-1, self.hop_samples))
            silence = {name: tf.zeros(shape) for name, shape in self.state_shapes.items()}
            return self.step(hops, silence)[0][self.delay_frames :]

        return tf.map_fn(whole, samples)
