"""The network: convolutions over time and frequency find what sounds, and dilated ones follow it through time."""

from itertools import count
from typing import Any

import keras

from sed.compact.layers import Blind, CausalConv, Foreground, Strongest
from sed.compact.recipe import Recipe
from sed.training.features import front_end


def build(n_classes: int, recipe: Recipe) -> keras.Model:
    """(batch, frames, bands) log-mel -> (batch, frames, 1, 2 * classes) probabilities, late by `recipe.delay_frames`.

    The first half say that a class is sounding, and the second that it is just starting.
    """
    seeds = count(recipe.seed % 2**20 * 1000)

    def convolve(x: Any, channels: int, **options: Any) -> Any:
        return CausalConv(channels, seed=next(seeds), **options)(x)

    log_mel = keras.Input((None, recipe.front_end.bands))
    x = Foreground(front_end(recipe.front_end).log_floor, recipe.band_frames, recipe.level_frames)(log_mel)
    x = Blind(recipe.blind_share, axis=2)(x)
    *early, last = recipe.spectral_channels
    for channels in early:
        x = convolve(x, channels, frames=3, bins=3, stride_bins=2)
    x = Strongest()(convolve(x, last, bins=3, stride_bins=2))
    x = convolve(Blind(recipe.blind_share, axis=3)(x), recipe.channels)
    for dilation in recipe.dilations:
        narrow = convolve(x, recipe.memory_channels)  # only this is remembered, which keeps the arena small
        x = keras.layers.Add()([x, convolve(narrow, recipe.channels, frames=3, dilation=dilation, linear=True)])
    x = convolve(x, recipe.channels)
    start = {
        "kernel_initializer": keras.initializers.RandomNormal(stddev=0.02, seed=next(seeds)),
        "bias_initializer": keras.initializers.Constant(-3),  # events are rare
    }
    return keras.Model(log_mel, keras.layers.Dense(2 * n_classes, "sigmoid", name="output", **start)(x), name="compact")
