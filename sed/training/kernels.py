"""Faster forms of the few operations that dominate a training step under XLA. Tests hold them to the plain ones."""

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla import xla_data_pb2

from sed.training.sliding import direct_convolution

SPECTRAL_FROM = 1000  # input channels: below this, the transforms cost more than they save


def gather_windows(values: tf.Tensor, first_rows: tf.Tensor, length: int) -> tf.Tensor:
    """`values[first : first + length]` for each first row: one copy a window, where tf.gather makes one a row."""
    dimensions = xla_data_pb2.GatherDimensionNumbers(
        offset_dims=[1, 2], start_index_map=[0], index_vector_dim=1
    )
    return xla.gather(values, first_rows[:, None], dimensions, [length, values.shape[1]])


def dropout(x: tf.Tensor, rate: float, seed: tf.Tensor) -> tf.Tensor:
    """Dropout from one random key and an integer hash of each position. Philox per unit takes a sixth of a step."""
    key = tf.cast(tf.random.stateless_uniform([], seed, 0, tf.int32.max, tf.int32), tf.uint32)
    bits = tf.reshape(tf.cast(tf.range(tf.size(x)), tf.uint32), tf.shape(x)) + key
    for multiplier in (0x7FEB352D, 0x846CA68B):  # Chris Wellons's "lowbias32"
        bits = (bits ^ tf.bitwise.right_shift(bits, np.uint32(16))) * np.uint32(multiplier)
    return tf.where(bits >= np.uint32(rate * 2**32), x / (1 - rate), 0.0)


@tf.custom_gradient
def matmul(x: tf.Tensor, weights: tf.Tensor) -> tuple[tf.Tensor, object]:
    """`x @ weights`, also in batches. XLA's fast CPU kernel refuses a transposed left side, which is how it would
    compute the weights' gradient; the barriers make it transpose the small output gradient in memory instead."""

    def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        [transposed] = xla.optimization_barrier(tf.linalg.matrix_transpose(upstream))
        [product] = xla.optimization_barrier(transposed @ x)
        return tf.matmul(upstream, weights, transpose_b=True), tf.linalg.matrix_transpose(product)

    return x @ weights, gradient


def convolve(x: tf.Tensor, kernel: tf.Tensor, dilation: int) -> tf.Tensor:
    """`sliding.direct_convolution` by the cheapest route for these shapes."""
    taps, channels, units = kernel.shape
    if taps == 1:
        return tf.reshape(tf.reshape(x, (-1, channels)) @ kernel[0], (x.shape[0], -1, units))
    if x.shape[1] == taps:  # one window each
        return matmul(tf.reshape(x, (-1, taps * channels)), tf.reshape(kernel, (-1, units)))[:, None]
    if x.shape[0] == 1 and dilation == 1 and channels < SPECTRAL_FROM:  # twice as fast as XLA's convolution
        windows = gather_windows(x[0], tf.range(x.shape[1] - taps + 1), taps)
        return (tf.reshape(windows, (-1, taps * channels)) @ tf.reshape(kernel, (-1, units)))[None]
    return direct_convolution(x, kernel, dilation)
