"""A run's front end and networks as one Keras model: the graph that is exported."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sed.corpora.corpus import Scene
from sed.training import features, sliding
from sed.training.inference import Predictor
from sed.training.settings import Spectrum


def _convolve(x: tf.Tensor, kernel: tf.Tensor, dilation: int) -> tf.Tensor:
    # Not a dilated Conv1D: that converts to shape arithmetic which TFLite Micro cannot run.
    # Single taps stay convolutions too: in int8, TFLite Micro and LiteRT round those alike, but not dense layers.
    _, channels, units = kernel.shape
    image = tf.reshape(x, (x.shape[0], -1, 1, channels))
    out = tf.nn.conv2d(image, kernel[:, None], strides=1, padding="VALID", dilations=[dilation, 1])
    return tf.reshape(out, (x.shape[0], -1, units))


def _filter_bank(images: tf.Tensor, filters: tf.Tensor) -> tf.Tensor:
    # LiteRT's int8 kernels take eight channels at a time, so a filter's neighbouring bins are made its channels.
    (height, width, _, n_filters), batch, bins = filters.shape, images.shape[0], images.shape[2]
    rows, n_outputs = tf.reshape(images, (-1, bins)), bins - width + 1
    shifted = tf.reshape(tf.concat([rows[:, j : j + n_outputs] for j in range(width)], 1), (-1, width, n_outputs))
    images = tf.reshape(tf.transpose(shifted, (0, 2, 1)), (batch, -1, n_outputs, width))
    return tf.nn.conv2d(images, tf.reshape(filters, (height, 1, width, n_filters)), strides=1, padding="VALID")


DIRECT = sliding.Operations(  # TFLite's own convolution and pooling
    _convolve,
    _filter_bank,
    max_pool=lambda x, frames, bins: tf.nn.max_pool2d(x, (frames, bins), (1, bins), "VALID"),
)


class Scorer(keras.Model):
    """(batch, samples) -> (batch, frames, columns) probabilities; `step` does the same a few hops at a time."""

    def __init__(self, hop_samples: int, delay_frames: int) -> None:
        super().__init__(name="scorer")
        self.hop_samples, self.delay_frames = hop_samples, delay_frames
        self.built = True

    @property
    def state_shapes(self) -> dict[str, tuple[int, ...]]:
        raise NotImplementedError

    def step(self, samples: tf.Tensor, state: dict[str, tf.Tensor]) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        """(frames, hop) samples -> (frames, columns) scores, late by `delay_frames`, and the next state."""
        raise NotImplementedError

    def score_scenes(self, scenes: Sequence[Scene]) -> list[np.ndarray]:
        """Each scene's (frames, columns) scores, by the fastest route."""
        raise NotImplementedError

    def silence(self) -> dict[str, tf.Tensor]:
        """The state that a recording starts with."""
        return {name: tf.zeros(shape) for name, shape in self.state_shapes.items()}

    def call(self, samples: Any) -> tf.Tensor:
        def whole(recording: tf.Tensor) -> tf.Tensor:
            n_samples = tf.shape(recording)[0]
            n_hops = n_samples // self.hop_samples + 1 + self.delay_frames
            hops = tf.reshape(tf.pad(recording, [[0, n_hops * self.hop_samples - n_samples]]), (-1, self.hop_samples))
            return self.step(hops, self.silence())[0][self.delay_frames :]

        return tf.map_fn(whole, samples)


class WindowScorer(Scorer):
    """For networks that classify one window of features. Their columns stand side by side."""

    def __init__(self, members: Sequence[tuple[Spectrum, keras.Model]]) -> None:
        spectra = list(dict.fromkeys(spectrum for spectrum, _ in members))
        reach = max(spectrum.reach_hops for spectrum in spectra)
        context = max(sliding.context_frames(network) for _, network in members)
        super().__init__(spectra[0].hop_samples, reach - 1 + (context - 1) // 2)
        self.front_ends = [features.front_end(spectrum) for spectrum in spectra]
        self.networks = [network for _, network in members]
        self._input_of = [spectra.index(spectrum) for spectrum, _ in members]
        self._reach, self._before, self._after = reach, context // 2, (context - 1) // 2

    @property
    def state_shapes(self) -> dict[str, tuple[int, ...]]:
        """The last few hops, and each front end's last few frames. All zeros stand for silence."""
        past = self._before + self._after
        frames = {f"frames{i}": (past, layer.spectrum.bands) for i, layer in enumerate(self.front_ends) if past}
        return {"hops": (2 * self._reach - 1, self.hop_samples), **frames}

    def step(self, samples: tf.Tensor, state: dict[str, tf.Tensor]) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        hops = tf.concat([state["hops"], samples], axis=0)
        new_state = {"hops": hops[1 - 2 * self._reach :]}
        by_front_end = []
        for i, layer in enumerate(self.front_ends):
            spare = self._reach - layer.spectrum.reach_hops
            frames = layer.from_hops(hops[spare : -spare or None], as_convolutions=True)
            if past := self._before + self._after:
                frames = tf.concat([state[f"frames{i}"] + layer.log_floor, frames], axis=0)
                new_state[f"frames{i}"] = frames[-past:] - layer.log_floor
            by_front_end.append(frames)
        scores = []
        for network, i in zip(self.networks, self._input_of, strict=True):
            context = sliding.context_frames(network)
            own = by_front_end[i][self._before - context // 2 : ((context - 1) // 2 - self._after) or None]
            scores.append(sliding.scores(network, own, self.front_ends[i].log_floor, DIRECT))
        return tf.concat(scores, axis=1), new_state

    def score_scenes(self, scenes: Sequence[Scene]) -> list[np.ndarray]:
        by_member = [
            predict(features.load(scenes, self.front_ends[i].spectrum, context_frames=predict.context_frames))
            for predict, i in zip(self._predictors, self._input_of, strict=True)
        ]
        return [np.hstack(scores) for scores in zip(*by_member, strict=True)]

    @cached_property
    def _predictors(self) -> list[Predictor]:
        return [Predictor(network) for network in self.networks]
