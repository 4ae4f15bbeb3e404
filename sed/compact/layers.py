"""Layers that look only backwards. Tensors are (batch, frames, bins, channels).

Each has one `stream` method, which asks a function for the frames that came before its input. Over a whole
recording that function pads with zeros; in an exported file it reads the state.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import keras
import tensorflow as tf
from keras import ops

Past = Callable[[Any, int], Any]
"""A tensor and a count -> the tensor with that many earlier frames in front."""


def silence_before(x: Any, n_frames: int) -> Any:
    return ops.pad(x, [[0, 0], [n_frames, 0], [0, 0], [0, 0]])


@keras.saving.register_keras_serializable("sedlite")
class Foreground(keras.layers.Layer):
    """(batch, frames, bands) log-mel -> two channels that do not change with the recording's gain.

    One is each band against its own recent mean, which also removes steady noise and the microphone's colour.
    The other keeps the spectrum's shape, against the mean level of a longer stretch. Digital silence is left out
    of both means, so a recording's start is not an onset.
    """

    def __init__(self, log_floor: float, band_frames: int, level_frames: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.log_floor, self.band_frames, self.level_frames = log_floor, band_frames, level_frames

    def call(self, log_mel: Any) -> Any:
        return self.stream(log_mel, silence_before)

    def stream(self, log_mel: Any, past: Past) -> Any:
        batch, _, bands = log_mel.shape
        height = tf.reshape(log_mel - self.log_floor, (batch, -1, 1, bands))
        level = tf.nn.conv2d(height, tf.fill((1, 1, bands, 1), 1 / bands), 1, "VALID")
        audible = ops.minimum(ops.relu(100 * level - 0.1), 1.0)

        def above_mean(x: Any, n_frames: int) -> Any:
            means = ops.average_pool(past(ops.concatenate([x, audible], -1), n_frames - 1), (n_frames, 1), 1)
            above = audible * (height - means[..., :-1] / (means[..., -1:] + 1e-6))
            return tf.reshape(above, (batch, -1, bands, 1))

        return ops.concatenate([above_mean(height, self.band_frames), above_mean(level, self.level_frames)], -1)

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*shape, 2)


@keras.saving.register_keras_serializable("sedlite")
class Blind(keras.layers.Layer):
    """In training, hides a random stretch of each example's bins or channels, so that no few of them decide."""

    def __init__(self, widest_share: float, axis: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.widest_share, self.axis, self.seeds = widest_share, axis, keras.random.SeedGenerator(0)

    def call(self, x: Any, training: bool = False) -> Any:
        if not training:
            return x
        centre, width = ops.unstack(keras.random.uniform((2, x.shape[0], 1, 1, 1), seed=self.seeds))
        place = ops.reshape(ops.linspace(0, 1, x.shape[self.axis], endpoint=False), (-1, *[1] * (3 - self.axis)))
        return x * ops.cast(ops.abs(place - centre) >= width * self.widest_share / 2, "float32")

    def stream(self, x: Any, past: Past) -> Any:
        return x

    def compute_output_shape(self, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return shape


@keras.saving.register_keras_serializable("sedlite")
class Strongest(keras.layers.Layer):
    """Each channel's highest value over the bins: what sounds, whatever its pitch."""

    def call(self, x: Any) -> Any:
        return reduce(ops.maximum, ops.split(x, x.shape[2], axis=2))  # XLA fuses this gradient, unlike pooling's

    def stream(self, x: Any, past: Past) -> Any:
        return tf.nn.max_pool2d(x, (1, x.shape[2]), 1, "VALID")

    def compute_output_shape(self, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return *shape[:2], 1, shape[3]


@keras.saving.register_keras_serializable("sedlite")
class CausalConv(keras.layers.Layer):
    """A convolution over past frames and neighbouring bins, batch normalisation, and a ReLU6 unless `linear`."""

    def __init__(
        self,
        channels: int,
        frames: int = 1,
        bins: int = 1,
        dilation: int = 1,
        stride_bins: int = 1,
        linear: bool = False,
        seed: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.channels, self.frames, self.bins, self.seed = channels, frames, bins, seed
        self.dilation, self.stride_bins, self.linear = dilation, stride_bins, linear
        self.past_frames = (frames - 1) * dilation
        self.normalise = keras.layers.BatchNormalization(momentum=0.95)

    def build(self, shape: tuple[int, ...]) -> None:
        initializer = keras.initializers.HeNormal(self.seed)
        self.kernel = self.add_weight((self.frames * self.bins * shape[-1], self.channels), initializer)
        self.normalise.build((None, self.channels))

    def call(self, x: Any, training: bool = False) -> Any:
        """As one matrix product, which XLA differentiates several times faster than a convolution."""
        batch, length, bins, _ = x.shape
        x = silence_before(x, self.past_frames)
        starts = range(0, bins - self.bins + 1, self.stride_bins)
        x = ops.concatenate([x[:, :, j : j + starts[-1] + 1 : self.stride_bins] for j in range(self.bins)], -1)
        x = ops.concatenate([x[:, i : i + length] for i in range(0, self.past_frames + 1, self.dilation)], -1)
        x = ops.reshape(x, (-1, x.shape[-1])) @ self.kernel
        x = ops.reshape(self.normalise(x, training=training), (batch, length, -1, self.channels))
        return x if self.linear else ops.relu6(x)

    def stream(self, x: Any, past: Past) -> Any:
        """The same as one TFLite operator, with the normalisation folded into its weights."""
        gamma, beta, mean, variance = self.normalise.weights
        scale = gamma * tf.math.rsqrt(variance + self.normalise.epsilon)
        x = past(x, self.past_frames) if self.past_frames else x
        kernel = tf.reshape(self.kernel * scale, (self.frames, self.bins, -1, self.channels))
        x = tf.nn.conv2d(x, kernel, (1, self.stride_bins), "VALID", dilations=(self.dilation, 1))
        x = tf.nn.bias_add(x, beta - mean * scale)
        return x if self.linear else tf.nn.relu6(x)

    def compute_output_shape(self, shape: tuple[Any, ...]) -> tuple[int | None, ...]:
        return *shape[:2], (shape[2] - self.bins) // self.stride_bins + 1, self.channels
