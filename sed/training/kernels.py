"""Faster forms of the few operations that dominate a training step under XLA. Tests hold them to the plain ones."""

from functools import reduce

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla import xla_data_pb2

from sed.training.sliding import Operations

SPECTRAL_FROM = 2000  # inputs to a window: below this, the transforms cost more than they save
BLOCK_FRAMES = 96
TILE_BINS = 8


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
    """`sliding.direct_filter_bank` as a matrix product, because XLA's own gradient for the filters is a plain loop.

    Each row of the product gives `TILE_BINS` neighbouring bins, so a sample is copied into few rows.
    """
    (height, width, _, n_filters), (batch, length, bins, _) = filters.shape, images.shape
    n_outputs, reach = bins - width + 1, TILE_BINS + width - 1
    n_tiles = -(-n_outputs // TILE_BINS)
    padded = tf.pad(images[..., 0], [[0, 0], [0, 0], [0, n_tiles * TILE_BINS - n_outputs]])
    tiles = tf.gather(padded, TILE_BINS * np.arange(n_tiles)[:, None] + np.arange(reach), axis=2)
    patches = tf.concat([tiles[:, i : (i + 1 - height) or None] for i in range(height)], axis=-1)
    shifted = tf.concat(
        [tf.pad(filters, [[0, 0], [j, TILE_BINS - 1 - j], [0, 0], [0, 0]]) for j in range(TILE_BINS)], 2
    )
    responses = tf.reshape(patches, (-1, height * reach)) @ tf.reshape(shifted, (height * reach, -1))
    return tf.reshape(responses, (batch, length - height + 1, -1, n_filters))[:, :, :n_outputs]


def max_pool(x: tf.Tensor, frames: int, bins: int) -> tf.Tensor:
    """`sliding.direct_max_pool` from slices, whose gradients XLA fuses. Its own scatters one value at a time."""
    batch, length, width, n_filters = x.shape
    groups = tf.reshape(x[:, :, : width - width % bins], (batch, length, -1, bins, n_filters))
    x = reduce(tf.maximum, tf.unstack(groups, axis=3))
    return reduce(tf.maximum, (x[:, i : (i + 1 - frames) or None] for i in range(frames)))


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
    n_outputs = length - (taps - 1) * dilation
    # Every `dilation`-th frame belongs to one phase. The phases are plain convolutions with the same weights.
    block = min(-(-length // dilation), max(BLOCK_FRAMES, 2 * taps))
    step = block - taps + 1
    n_blocks = -(-n_outputs // (step * dilation))
    padded = tf.pad(x, [[0, 0], [0, n_blocks * step * dilation - n_outputs], [0, 0]])
    starts = padded.shape[1] * np.arange(batch)[:, None] + step * dilation * np.arange(n_blocks)
    rows = dilation * np.arange(block)[:, None, None] + starts.reshape(-1, 1) + np.arange(dilation)
    if n_blocks > 1:
        blocks = tf.gather(tf.reshape(padded, (-1, channels)), rows)
    else:  # the same rows, but with a gradient that does not scatter
        blocks = tf.transpose(tf.reshape(padded, (batch, block, -1)), (1, 0, 2))

    of_signal, of_kernel, back = _transforms(block)
    signal = tf.reshape(_transform(of_signal, tf.reshape(blocks, (block, -1))), (len(of_signal), -1, channels))
    weights = tf.reshape(_transform(of_kernel[:, :taps], tf.reshape(kernel, (taps, -1))), (-1, channels, units))
    out = _transform(back[:step], tf.reshape(signal @ weights, (len(of_signal), -1)))
    out = tf.transpose(tf.reshape(out, (step, -1, dilation * units)), (1, 0, 2))
    return tf.reshape(out, (batch, -1, units))[:, :n_outputs]


def _transform(matrix: np.ndarray, x: tf.Tensor) -> tf.Tensor:
    """`matrix @ x`, with a gradient that has no transposed left side either."""
    forward, backward = (tf.constant(side, tf.float32) for side in (matrix, matrix.T))
    return tf.custom_gradient(lambda x: (forward @ x, lambda upstream: backward @ upstream))(x)


def _transforms(block: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Real matrices with `back @ ((of_signal @ x) * (of_kernel @ w))` the circular correlation of x and w.

    Gauss's trick gives (a + bi)(c + di) from three real products: c(a + b), a(d - c) and b(c + d).
    """
    dft = np.fft.rfft(np.eye(block), axis=0)
    a, b, c, d = dft.real, dft.imag, dft.real, -dft.imag
    real, imaginary = (np.fft.irfft(unit * np.eye(len(dft)), block, axis=0) for unit in (1, 1j))
    of_signal, of_kernel = np.vstack([a + b, a, b]), np.vstack([c, d - c, c + d])
    back = np.hstack([real + imaginary, imaginary, -real])
    needed = (np.abs(of_signal).max(axis=1) > 1e-9) & (np.abs(back).max(axis=0) > 1e-9)  # the end bins are real
    return of_signal[needed], of_kernel[needed], back[:, needed]


FAST = Operations(convolve, filter_bank, max_pool)
