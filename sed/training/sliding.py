"""Runs a network that is defined on one window over all the windows of a recording, sharing their common work.

The per-window Keras model stays the definition, and holds the weights. Neighbouring windows overlap, so its
convolution need be computed only once along time, and its first dense layer becomes a convolution over time.
"""

from collections.abc import Callable
from typing import NamedTuple

import keras
import tensorflow as tf
from keras import layers


class Operations(NamedTuple):
    """The three that have a faster form under XLA, in `kernels.FAST`."""

    # (batch, time, channels), a (taps, channels, units) kernel and a dilation -> (batch, fewer times, units)
    convolve: Callable[[tf.Tensor, tf.Tensor, int], tf.Tensor]
    filter_bank: Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
    max_pool: Callable[[tf.Tensor, int, int], tf.Tensor]


def context_frames(network: keras.Model) -> int:
    """A network's window holds `context_frames // 2` frames before the one it labels."""
    return network.input_shape[1]


def direct_convolution(x: tf.Tensor, kernel: tf.Tensor, dilation: int) -> tf.Tensor:
    # Not a dilated Conv1D: that converts to shape arithmetic which TFLite Micro cannot run.
    # Single taps stay convolutions too: in int8, TFLite Micro and LiteRT round those alike, but not dense layers.
    _, channels, units = kernel.shape
    image = tf.reshape(x, (x.shape[0], -1, 1, channels))
    out = tf.nn.conv2d(image, kernel[:, None], strides=1, padding="VALID", dilations=[dilation, 1])
    return tf.reshape(out, (x.shape[0], -1, units))


def direct_filter_bank(images: tf.Tensor, filters: tf.Tensor) -> tf.Tensor:
    return tf.nn.conv2d(images, filters, strides=1, padding="VALID")


def direct_max_pool(x: tf.Tensor, frames: int, bins: int) -> tf.Tensor:
    return tf.nn.max_pool2d(x, (frames, bins), (1, bins), "VALID")


DIRECT = Operations(direct_convolution, direct_filter_bank, direct_max_pool)


def logits(
    network: keras.Model,
    features: tf.Tensor,
    using: Operations = DIRECT,
    *,
    dropout: Callable[[tf.Tensor, float], tf.Tensor] | None = None,
) -> tf.Tensor:
    """(batch, frames + context - 1, bands) -> (batch * frames, classes + 1), with the background first."""
    normalise, *stack, output = network.layers
    x, dilation, unused = normalise(features), 1, 0
    with tf.name_scope("network"):  # the exporter quantises this scope; the tiny output layer gains nothing by it
        for layer in stack:
            if isinstance(layer, layers.Reshape):
                x = tf.reshape(x, (x.shape[0], -1, x.shape[-1], 1))
            elif isinstance(layer, layers.Conv2D):
                x = layer.activation(tf.nn.bias_add(using.filter_bank(x, layer.kernel), layer.bias))
            elif isinstance(layer, layers.MaxPooling2D):
                # Pooling at every step in time gives both phases; each window then takes every other one.
                dilation, bins = layer.pool_size
                unused = layer.input.shape[1] % dilation
                x = using.max_pool(x, dilation, bins)
            elif isinstance(layer, layers.Flatten):
                channels = layer.output.shape[1] // layer.input.shape[1]
                x = tf.reshape(x[:, :-unused] if unused else x, (features.shape[0], -1, channels))
            elif isinstance(layer, layers.Dropout):
                x = dropout(x, layer.rate) if dropout and layer.rate else x
            elif isinstance(layer, layers.Dense):
                kernel = tf.reshape(layer.kernel, (-1, x.shape[-1], layer.units))  # several taps only after Flatten
                x, dilation = layer.activation(tf.nn.bias_add(using.convolve(x, kernel, dilation), layer.bias)), 1
            else:
                raise TypeError(f"no sliding form of {type(layer).__name__}")
    x = tf.nn.bias_add(tf.matmul(tf.reshape(x, (-1, x.shape[-1])), output.kernel), output.bias)
    return x if x.shape[-1] > 1 else tf.pad(x, [[0, 0], [1, 0]])  # a sigmoid is a softmax against zero


def scores(network: keras.Model, features: tf.Tensor, log_floor: float, using: Operations = DIRECT) -> tf.Tensor:
    """(frames + context - 1, bands) -> (frames, classes) probabilities, which are zero where the frame is silent.

    No network has been taught what digital silence is, so it is not asked.
    """
    probabilities = tf.nn.softmax(logits(network, tf.reshape(features, (1, -1, features.shape[1])), using))[:, 1:]
    before = context_frames(network) // 2
    own_frames = features[before : (before + 1 - context_frames(network)) or None]
    height = tf.matmul(own_frames - log_floor, tf.ones((features.shape[1], 1)))
    return probabilities * tf.minimum(tf.nn.relu(height - 0.01), 1.0)
