"""A network's scores for cached features."""

import math

import keras
import numpy as np
import tensorflow as tf

from sed.training import kernels, sliding
from sed.training.features import Features, front_end

# A small network is fastest when a block stays in the cache; a large one transforms its weights once a block.
SMALL_BLOCK_FRAMES, LARGE_BLOCK_FRAMES, LARGE_WEIGHTS = 1024, 10_000, 1_000_000


class Predictor:
    """Compiled once for a network, and always uses its current weights."""

    def __init__(self, network: keras.Model) -> None:
        self.context_frames = sliding.context_frames(network)
        self._large = network.count_params() > LARGE_WEIGHTS
        self._scores = tf.function(
            lambda block, log_floor: sliding.scores(network, block, log_floor, kernels.FAST),
            jit_compile=True,
            autograph=False,
        )

    def __call__(self, features: Features) -> list[np.ndarray]:
        """Each scene's (frames, classes) probabilities."""
        n_frames, step = len(features.values) - self.context_frames + 1, SMALL_BLOCK_FRAMES
        if self._large:  # equal blocks, so that the last is not mostly padding
            step = math.ceil(n_frames / math.ceil(n_frames / LARGE_BLOCK_FRAMES))
        length, log_floor = step + self.context_frames - 1, front_end(features.spectrum).log_floor
        blocks = []
        for row in range(0, n_frames, step):
            block = features.values[row : row + length]
            if len(block) < length:
                block = np.pad(block, [(0, length - len(block)), (0, 0)])
            blocks.append(self._scores(block, log_floor).numpy())
        scores, before = np.concatenate(blocks), self.context_frames // 2
        return [scores[rows.start - before : rows.stop - before] for rows in features.rows]
