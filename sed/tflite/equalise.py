"""Rescaling ReLU units before quantisation, which changes no output.

A layer's int8 activations share one scale, so a few loud units leave the others only a few steps. But
relu(x / s) = relu(x) / s: each unit can be divided by its own peak, and the next layer's weights multiplied by it.
"""

from collections.abc import Sequence
from itertools import pairwise

import keras
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sed.training import sliding
from sed.training.features import front_end
from sed.training.settings import Spectrum


def equalised(network: keras.Model, spectrum: Spectrum, recordings: Sequence[np.ndarray]) -> keras.Model:
    """A copy whose ReLU units all peak at 1 on these equally long recordings, or the network if it has none."""

    def relu_pairs(model: keras.Model) -> list[tuple[keras.Layer, keras.Layer]]:
        dense = [layer for layer in model.layers if isinstance(layer, keras.layers.Dense)]
        return [pair for pair in pairwise(dense) if pair[0].activation is keras.activations.relu]

    if not relu_pairs(network):
        return network
    probe = keras.Model(network.inputs[0], {layer.name: layer.output for layer, _ in relu_pairs(network)})
    frames = front_end(spectrum)(np.stack(recordings)).numpy()
    windows = np.moveaxis(sliding_window_view(frames, sliding.context_frames(network), axis=1), -1, -2)
    activations = probe(windows.reshape(-1, *windows.shape[2:]))

    copy = keras.models.clone_model(network)
    copy.set_weights(network.get_weights())
    for layer, following in relu_pairs(copy):
        peaks = np.max(activations[layer.name], axis=0)
        peaks = np.maximum(peaks, peaks.max() / 30 + 1e-6)  # a unit that was silent here may not be elsewhere
        layer.set_weights([weight / peaks for weight in layer.get_weights()])
        following.kernel.assign(following.kernel * peaks[:, None])
    return copy
