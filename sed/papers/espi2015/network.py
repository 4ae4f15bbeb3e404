"""The DNN of section 2.1 and the CNN of section 2.3."""

import keras
import numpy as np
from keras import layers

from sed.papers.espi2015.recipe import Recipe


def build(
    n_classes: int, bins: int, recipe: Recipe, *, mean: np.ndarray | float = 0.0, variance: np.ndarray | float = 1.0
) -> keras.Model:
    """A (patch_frames, bins) log power patch -> posteriors of the background and of each class."""
    rng = np.random.default_rng(recipe.seed)

    def initializer() -> keras.Initializer:
        return keras.initializers.GlorotUniform(seed=int(rng.integers(2**31)))

    network = keras.Sequential(name="espi2015")
    network.add(keras.Input((recipe.patch_frames, bins)))
    network.add(layers.Normalization(mean=mean, variance=variance))
    if recipe.filters:
        network.add(layers.Reshape((recipe.patch_frames, bins, 1)))
        # Equation 1. The paper does not say what happens at a patch's edge; without padding, patches share it.
        network.add(
            layers.Conv2D(recipe.filters, recipe.filter_size, activation="tanh", kernel_initializer=initializer())
        )
        if recipe.pool_frames * recipe.pool_bins > 1:
            network.add(layers.MaxPooling2D((recipe.pool_frames, recipe.pool_bins)))  # equation 2
    network.add(layers.Flatten())
    for units in recipe.hidden_units:
        network.add(layers.Dense(units, "sigmoid", kernel_initializer=initializer()))
        network.add(layers.Dropout(recipe.dropout))
    network.add(layers.Dense(n_classes + 1, "softmax", kernel_initializer=initializer()))
    _wake_sigmoids(network)
    return network


def _wake_sigmoids(network: keras.Model) -> None:
    """Ours. Sigmoids have a slope of 1/4 and a mean of 1/2: unless the start allows for both, a stack barely learns."""
    _, *above_sigmoids, output = [layer for layer in network.layers if isinstance(layer, layers.Dense)]
    for layer in above_sigmoids:
        layer.kernel.assign(4 * layer.kernel)
    for layer in (*above_sigmoids, output):
        layer.bias.assign(-keras.ops.sum(layer.kernel, axis=0) / 2)
