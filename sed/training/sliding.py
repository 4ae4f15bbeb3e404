"""Runs a network that is defined on one window over all the windows of a recording, sharing their common work.

The per-window Keras model stays the definition, and holds the weights. Neighbouring windows overlap, so its
convolution need be computed only once along time, and its first dense layer becomes a convolution over time.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
from keras import layers, ops

Tensor = Any  # of whichever backend Keras runs on


class Operations(NamedTuple):
    """The three whose best form depends on where they run: `products.PORTABLE`, `kernels.FAST`, `scorer.DIRECT`."""

    # (batch, time, channels), a (taps, channels, units) kernel and a dilation -> (batch, fewer times, units)
    convolve: Callable[[Tensor, Tensor, int], Tensor]
    filter_bank: Callable[[Tensor, Tensor], Tensor]  # (batch, time, bins, 1) and a Conv2D's kernel, without padding
    max_pool: Callable[[Tensor, int, int], Tensor]  # over frames and bins, with a stride only in bins


def context_frames(network: keras.Model) -> int:
    """A network's window holds `context_frames // 2` frames before the one it labels."""
    return network.input_shape[1]


def logits(
    network: keras.Model,
    features: Tensor,
    using: Operations,
    *,
    dropout: Callable[[Tensor, float], Tensor] | None = None,
) -> Tensor:
    """(batch, frames + context - 1, bands) -> (batch * frames, classes + 1), with the background first."""
    normalise, *stack, output = network.layers
    x, dilation, unused = normalise(features), 1, 0
    with keras.name_scope("network"):  # the exporter quantises this scope; the tiny output layer gains nothing by it
        for layer in stack:
            if isinstance(layer, layers.Reshape):
                x = ops.reshape(x, (x.shape[0], -1, x.shape[-1], 1))
            elif isinstance(layer, layers.Conv2D):
                x = layer.activation(using.filter_bank(x, layer.kernel) + layer.bias)
            elif isinstance(layer, layers.MaxPooling2D):
                # Pooling at every step in time gives both phases; each window then takes every other one.
                dilation, bins = layer.pool_size
                unused = layer.input.shape[1] % dilation
                x = using.max_pool(x, dilation, bins)
            elif isinstance(layer, layers.Flatten):
                channels = layer.output.shape[1] // layer.input.shape[1]
                x = ops.reshape(x[:, :-unused] if unused else x, (features.shape[0], -1, channels))
            elif isinstance(layer, layers.Dropout):
                x = dropout(x, layer.rate) if dropout and layer.rate else x
            elif isinstance(layer, layers.Dense):
                kernel = ops.reshape(layer.kernel, (-1, x.shape[-1], layer.units))  # several taps only after Flatten
                x, dilation = layer.activation(using.convolve(x, kernel, dilation) + layer.bias), 1
            else:
                raise TypeError(f"no sliding form of {type(layer).__name__}")
    x = ops.reshape(x, (-1, x.shape[-1])) @ output.kernel + output.bias
    return x if x.shape[-1] > 1 else ops.pad(x, [[0, 0], [1, 0]])  # a sigmoid is a softmax against zero


def scores(network: keras.Model, features: Tensor, log_floor: float, using: Operations) -> Tensor:
    """(frames + context - 1, bands) -> (frames, classes) probabilities, which are zero where the frame is silent.

    No network has been taught what digital silence is, so it is not asked.
    """
    probabilities = ops.softmax(logits(network, ops.reshape(features, (1, -1, features.shape[1])), using))[:, 1:]
    before = context_frames(network) // 2
    own_frames = features[before : (before + 1 - context_frames(network)) or None]
    height = (own_frames - log_floor) @ ops.ones((features.shape[1], 1))
    return probabilities * ops.minimum(ops.relu(height - 0.01), 1.0)
