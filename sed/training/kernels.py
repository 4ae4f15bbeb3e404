"""Faster forms of the few operations that dominate a training step under XLA. Tests hold them to the plain ones."""

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla import xla_data_pb2

SPECTRAL_FROM = 2000  # inputs to a window: below this, the transforms cost more than they save
BLOCK_FRAMES = 96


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


def filter_bank(images: tf.Tensor, filters: tf.Tensor) -> tf.Tensor:
    """`sliding.direct_filter_bank` as a matrix product, because XLA's own gradient for the filters is a plain loop."""
    height, width, _, n_filters = filters.shape
    rows = tf.concat([images[:, :, j : (j + 1 - width) or None] for j in range(width)], axis=-1)
    patches = tf.concat([rows[:, i : (i + 1 - height) or None] for i in range(height)], axis=-1)
    responses = tf.reshape(patches, (-1, patches.shape[-1])) @ tf.reshape(filters, (-1, n_filters))
    return tf.reshape(responses, (*patches.shape[:-1], n_filters))


def convolve(x: tf.Tensor, kernel: tf.Tensor, dilation: int) -> tf.Tensor:
    """`sliding.direct_convolution` by the cheapest route for these shapes."""
    taps, channels, units = kernel.shape
    if taps == 1:
        return tf.reshape(tf.reshape(x, (-1, channels)) @ kernel[0], (x.shape[0], -1, units))
    if x.shape[1] == (taps - 1) * dilation + 1:  # one window each
        windows = x if dilation == 1 else x[:, ::dilation]
        return matmul(tf.reshape(windows, (-1, taps * channels)), tf.reshape(kernel, (-1, units)))[:, None]
    if x.shape[0] == 1 and dilation == 1 and taps * channels < SPECTRAL_FROM:  # twice as fast as XLA's convolution
        windows = gather_windows(x[0], tf.range(x.shape[1] - taps + 1), taps)
        return (tf.reshape(windows, (-1, taps * channels)) @ tf.reshape(kernel, (-1, units)))[None]
    return overlap_save(x, kernel, dilation)


def overlap_save(x: tf.Tensor, kernel: tf.Tensor, dilation: int) -> tf.Tensor:
    """The convolution as products of spectra, block by block: about two multiplies an output instead of `taps`."""
    (batch, length, channels), (taps, _, units) = x.shape, kernel.shape
    overlap = (taps - 1) * dilation
    block = min(length, max(BLOCK_FRAMES, 2 * overlap))
    step, n_outputs = block - overlap, length - overlap
    n_blocks = -(-n_outputs // step)
    if n_blocks > 1:
        padded = tf.pad(x, [[0, 0], [0, n_blocks * step - n_outputs], [0, 0]])
        x = tf.gather(padded, step * np.arange(n_blocks)[:, None] + np.arange(block), axis=1)
    of_signal, of_kernel, back = _transforms(block)
    by_time = tf.transpose(tf.reshape(x, (-1, block, channels)), (1, 0, 2))
    signal = tf.reshape(of_signal @ tf.reshape(by_time, (block, -1)), (of_signal.shape[0], -1, channels))
    weights = tf.reshape(of_kernel[:, : overlap + 1 : dilation] @ tf.reshape(kernel, (taps, -1)), (-1, channels, units))
    out = back[:step] @ tf.reshape(signal @ weights, (of_signal.shape[0], -1))
    return tf.reshape(tf.transpose(tf.reshape(out, (step, -1, units)), (1, 0, 2)), (batch, -1, units))[:, :n_outputs]


def _transforms(block: int) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Real matrices with `back @ ((of_signal @ x) * (of_kernel @ w))` the circular correlation of x and w.

    Gauss's trick gives (a + bi)(c + di) from three real products: c(a + b), a(d - c) and b(c + d).
    """
    dft = np.fft.rfft(np.eye(block), axis=0)
    a, b, c, d = dft.real, dft.imag, dft.real, -dft.imag
    real, imaginary = (np.fft.irfft(unit * np.eye(len(dft)), block, axis=0) for unit in (1, 1j))
    of_signal, of_kernel = np.vstack([a + b, a, b]), np.vstack([c, d - c, c + d])
    back = np.hstack([real + imaginary, imaginary, -real])
    needed = (np.abs(of_signal).max(axis=1) > 1e-9) & (np.abs(back).max(axis=0) > 1e-9)  # the end bins are real
    return tuple(tf.constant(matrix, tf.float32) for matrix in (of_signal[needed], of_kernel[needed], back[:, needed]))
