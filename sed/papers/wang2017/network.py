"""The network of section 4."""

import keras
import numpy as np
from keras import layers

from sed.papers.wang2017.recipe import WANG2017, Recipe


def build(
    context_frames: int,
    recipe: Recipe = WANG2017,
    *,
    mean: np.ndarray | float = 0.0,
    variance: np.ndarray | float = 1.0,
) -> keras.Model:
    """(context_frames, bands) log-mel frames -> whether the middle one is inactive or active.

    `mean` and `variance` are each band's, over the training data. The baseline has one sigmoid unit, for active.
    """
    seeds = iter(np.random.default_rng(recipe.seed).integers(2**31, size=len(recipe.hidden_units) + 1).tolist())

    def initializer() -> keras.Initializer:
        if recipe.init == "normal":
            return keras.initializers.RandomNormal(0.0, recipe.init_spread, seed=next(seeds))
        return keras.initializers.RandomUniform(-recipe.init_spread, recipe.init_spread, seed=next(seeds))

    network = keras.Sequential(name="wang2017")
    network.add(keras.Input((context_frames, recipe.front_end.bands)))
    network.add(layers.Normalization(mean=mean, variance=variance))
    network.add(layers.Flatten())  # the "multi-frame concatenation" of the title
    for units in recipe.hidden_units:
        network.add(layers.Dense(units, "relu", kernel_initializer=initializer()))
        network.add(layers.Dropout(recipe.dropout))
    network.add(layers.Dense(2 if recipe.output == "softmax" else 1, recipe.output, kernel_initializer=initializer()))
    return network
