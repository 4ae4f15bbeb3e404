"""Convolutions as matrix products, which XLA differentiates far faster. They run on any Keras backend."""

from functools import reduce

import numpy as np
from keras import ops

from sed.training.sliding import Operations, Tensor

BLOCK_FRAMES = 96
TILE_BINS = 8


def filter_bank(images: Tensor, filters: Tensor) -> Tensor:
    """A Conv2D as a matrix product, because XLA's own gradient for the filters is a plain loop.

    Each row of the product gives `TILE_BINS` neighbouring bins, so a sample is copied into few rows.
    """
    (height, width, _, n_filters), (batch, length, bins, _) = filters.shape, images.shape
    n_outputs, reach = bins - width + 1, TILE_BINS + width - 1
    n_tiles = -(-n_outputs // TILE_BINS)
    padded = ops.pad(images[..., 0], [[0, 0], [0, 0], [0, n_tiles * TILE_BINS - n_outputs]])
    tiles = ops.take(padded, TILE_BINS * np.arange(n_tiles)[:, None] + np.arange(reach), axis=2)
    patches = ops.concatenate([tiles[:, i : (i + 1 - height) or None] for i in range(height)], axis=-1)
    shifted = ops.concatenate(
        [ops.pad(filters, [[0, 0], [j, TILE_BINS - 1 - j], [0, 0], [0, 0]]) for j in range(TILE_BINS)], 2
    )
    responses = ops.reshape(patches, (-1, height * reach)) @ ops.reshape(shifted, (height * reach, -1))
    return ops.reshape(responses, (batch, length - height + 1, -1, n_filters))[:, :, :n_outputs]


def max_pool(x: Tensor, frames: int, bins: int) -> Tensor:
    """Max pooling from slices, whose gradients XLA fuses. Its own scatters one value at a time."""
    batch, length, width, n_filters = x.shape
    groups = ops.reshape(x[:, :, : width - width % bins], (batch, length, -1, bins, n_filters))
    x = reduce(ops.maximum, ops.unstack(groups, axis=3))
    return reduce(ops.maximum, (x[:, i : (i + 1 - frames) or None] for i in range(frames)))


def convolve(x: Tensor, kernel: Tensor, dilation: int) -> Tensor:
    taps, channels, units = kernel.shape
    if taps == 1:
        return ops.reshape(ops.reshape(x, (-1, channels)) @ kernel[0], (x.shape[0], -1, units))
    return overlap_save(x, kernel, dilation)


def overlap_save(x: Tensor, kernel: Tensor, dilation: int) -> Tensor:
    """The convolution as products of spectra, block by block: about two multiplies an output instead of `taps`."""
    (batch, length, channels), (taps, _, units) = x.shape, kernel.shape
    n_outputs = length - (taps - 1) * dilation
    # Every `dilation`-th frame belongs to one phase. The phases are plain convolutions with the same weights.
    block = min(-(-length // dilation), max(BLOCK_FRAMES, 2 * taps))
    step = block - taps + 1
    n_blocks = -(-n_outputs // (step * dilation))
    padded = ops.pad(x, [[0, 0], [0, n_blocks * step * dilation - n_outputs], [0, 0]])
    starts = padded.shape[1] * np.arange(batch)[:, None] + step * dilation * np.arange(n_blocks)
    rows = dilation * np.arange(block)[:, None, None] + starts.reshape(-1, 1) + np.arange(dilation)
    if n_blocks > 1:
        blocks = ops.take(ops.reshape(padded, (-1, channels)), rows, axis=0)
    else:  # the same rows, but with a gradient that does not scatter
        blocks = ops.transpose(ops.reshape(padded, (batch, block, -1)), (1, 0, 2))

    of_signal, of_kernel, back = _transforms(block)
    signal = ops.reshape(_transform(of_signal, ops.reshape(blocks, (block, -1))), (len(of_signal), -1, channels))
    weights = ops.reshape(_transform(of_kernel[:, :taps], ops.reshape(kernel, (taps, -1))), (-1, channels, units))
    out = _transform(back[:step], ops.reshape(signal @ weights, (len(of_signal), -1)))
    out = ops.transpose(ops.reshape(out, (step, -1, dilation * units)), (1, 0, 2))
    return ops.reshape(out, (batch, -1, units))[:, :n_outputs]


def _transform(matrix: np.ndarray, x: Tensor) -> Tensor:
    """`matrix @ x`, with a gradient that has no transposed left side either."""
    forward, backward = (ops.convert_to_tensor(side, "float32") for side in (matrix, matrix.T))
    return ops.custom_gradient(lambda x: (forward @ x, lambda upstream: backward @ upstream))(x)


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


PORTABLE = Operations(convolve, filter_bank, max_pool)
