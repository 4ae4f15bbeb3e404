"""Faster forms, for TensorFlow's XLA, of the operations that dominate a small network's training step."""

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla import xla_data_pb2

from sed.training import products

SPECTRAL_FROM = 2000  # inputs to a window: below this, the transforms cost more than they save


def gather_windows(values: tf.Tensor, first_rows: tf.Tensor, length: int) -> tf.Tensor:
    """`values[first : first + length]` for each first row: one copy a window, where tf.gather makes one a row."""
    dimensions = xla_data_pb2.GatherDimensionNumbers(offset_dims=[1, 2], start_index_map=[0], index_vector_dim=1)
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
    """A convolution over time, by the cheapest route for these shapes."""
    taps, channels, units = kernel.shape
    if taps > 1 and x.shape[1] == (taps - 1) * dilation + 1:  # one window each
        windows = x if dilation == 1 else x[:, ::dilation]
        return matmul(tf.reshape(windows, (-1, taps * channels)), tf.reshape(kernel, (-1, units)))[:, None]
    if taps > 1 and x.shape[0] == dilation == 1 and taps * channels < SPECTRAL_FROM:  # twice XLA's own speed
        windows = gather_windows(x[0], tf.range(x.shape[1] - taps + 1), taps)
        return (tf.reshape(windows, (-1, taps * channels)) @ tf.reshape(kernel, (-1, units)))[None]
    return products.convolve(x, kernel, dilation)


FAST = products.PORTABLE._replace(convolve=convolve)
