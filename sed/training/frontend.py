"""Samples -> log spectra, as one Keras layer that serves training and the exported model alike."""

from dataclasses import asdict
from typing import Any

import keras
import librosa
import numpy as np
from keras import ops

from sed.events import frame_count
from sed.training.settings import Spectrum

ROUNDING_NOISE = 2**-15 / 12**0.5  # the RMS of 16-bit rounding error


@keras.saving.register_keras_serializable("sedlite")
class FrontEnd(keras.layers.Layer):
    """Centred Hamming frames -> DFT -> log-mel magnitudes or log power, never below `log_floor`.

    TFLite Micro has no FFT, and the DFT as one matrix would take megabytes. So it is one Cooley-Tukey step:
    with sample n = n1 * N2 + n2 and bin k = k1 + k2 * N1, a small DFT over n1, a twiddle, and a small DFT over
    n2. The input is real, so k1 need only go up to N1 / 2: the bins left out mirror those that are computed.
    """

    def __init__(self, spectrum: Spectrum | dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.spectrum = spectrum = Spectrum(**spectrum) if isinstance(spectrum, dict) else spectrum
        size = spectrum.fft_size
        n2 = np.arange(1 << (size.bit_length() - 2) // 2)
        n1 = np.arange(-(-spectrum.frame_samples // len(n2)))  # rows of pure zero padding are left out
        k1 = np.arange(size // len(n2) // 2 + 1)

        window = librosa.filters.get_window("hamming", spectrum.frame_samples)
        first = np.exp(-2j * np.pi * np.outer(n1, k1) * len(n2) / size)
        twiddle = np.exp(-2j * np.pi * np.outer(k1, n2) / size)
        second = np.exp(-2j * np.pi * np.outer(n2, n2) / len(n2))
        self._window = window.astype("float32")
        self._first = np.hstack([first.real, first.imag]).astype("float32")
        self._twiddle = _as_real(twiddle.ravel())  # (part in, part out, k1 * n2)
        self._second = _as_real(second)  # (part in, part out, n2, k2)

        computed = (k1[:, None] + n2 * (size // len(n2))).ravel()
        _, self._place_of_bin = np.unique(np.minimum(computed, size - computed), return_index=True)
        noise = ROUNDING_NOISE * np.linalg.norm(window)  # its magnitude in any bin
        if spectrum.mel_bands:
            mel = librosa.filters.mel(sr=spectrum.sample_rate, n_fft=size, n_mels=spectrum.mel_bands)
            self._mel = np.zeros((len(computed), spectrum.mel_bands), "float32")
            self._mel[self._place_of_bin] = mel.T
            self.floor = float(noise * mel.sum(axis=1).mean())
        else:
            self.floor = float(noise**2)
        self.log_floor = float(np.log(self.floor))

    def call(self, samples: Any) -> Any:
        """(batch, samples) -> (batch, frames, bands). Frame t is centred on sample t * hop; silence pads the ends."""
        hop, reach = self.spectrum.hop_samples, self.spectrum.reach_hops
        padded = ops.pad(samples, [[0, 0], [reach * hop, reach * hop]])
        n_hops = ops.shape(padded)[1] // hop
        hops = ops.reshape(padded[:, : n_hops * hop], (-1, n_hops, hop))
        return ops.reshape(self.from_hops(hops), (-1, n_hops - 2 * reach + 1, self.spectrum.bands))

    def from_hops(self, hops: Any, *, as_convolutions: bool = False) -> Any:
        """(..., hops, hop) -> (frames, bands), without padding: each frame takes `2 * reach_hops` neighbouring hops.

        `as_convolutions` spells the same products in operators that LiteRT runs faster, and XLA far slower.
        """
        length, span = self.spectrum.frame_samples, 2 * self.spectrum.reach_hops
        rows, columns = len(self._first), self._second.shape[-1]
        joined = ops.concatenate([hops[..., i : (i + 1 - span) or None, :] for i in range(span)], axis=-1)
        frames = ops.reshape(joined, (-1, span * self.spectrum.hop_samples))
        if spare := frames.shape[1] - length:  # LiteRT would copy the frames even to cut off nothing
            frames = frames[:, spare // 2 : spare // 2 + length]
        frames = frames * self._window
        if short := rows * columns - length:
            frames = ops.pad(frames, [[0, 0], [0, short]])

        x = ops.transpose(ops.reshape(frames, (-1, rows, columns)), (0, 2, 1))  # (frames, n2, n1)
        x = ops.matmul(ops.reshape(x, (-1, rows)), self._first)
        x = ops.transpose(ops.reshape(x, (-1, columns, self._first.shape[1])), (0, 2, 1))
        x = ops.reshape(x, (-1, 2, self._twiddle.shape[-1]))  # (frames, real then imaginary, k1 * n2)
        real, imaginary = self._finish_by_convolutions(x) if as_convolutions else self._finish(x)
        power = ops.reshape(real * real + imaginary * imaginary, (-1, self._twiddle.shape[-1]))  # (frames, k1 * k2)

        if self.spectrum.mel_bands:
            energy = ops.matmul(ops.sqrt(power), self._mel)
        else:
            energy = ops.take(power, self._place_of_bin.astype("int32"), axis=1)
        return ops.log(ops.maximum(energy, self.floor))

    def _finish(self, x: Any) -> list[Any]:
        """The twiddle and the second DFT."""
        columns = self._second.shape[-1]
        x = x[:, :1] * self._twiddle[0] + x[:, 1:] * self._twiddle[1]
        x = ops.transpose(ops.reshape(x, (-1, 2, x.shape[-1] // columns, columns)), (0, 2, 1, 3))
        return [ops.reshape(x, (-1, 2 * columns)) @ self._second[:, part].reshape(-1, columns) for part in range(2)]

    def _finish_by_convolutions(self, x: Any) -> list[Any]:
        """A kernel of three taps that slides over a real and an imaginary part multiplies them by a complex number."""
        (cosine, sine), (minus_sine, _) = self._twiddle
        kernel, columns = np.stack([sine, cosine, minus_sine])[None, :, :, None], self._second.shape[-1]
        x = ops.depthwise_conv(ops.reshape(x, (-1, 1, *x.shape[1:])), kernel, padding="same")
        x = ops.reshape(x, (-1, 2, x.shape[-1] // columns, columns))
        return [ops.conv(x, self._second[:, part, None]) for part in range(2)]

    def compute_output_shape(self, shape: tuple[int | None, int | None]) -> tuple[int | None, ...]:
        frames = None if shape[1] is None else frame_count(shape[1], self.spectrum.hop_samples)
        return shape[0], frames, self.spectrum.bands

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"spectrum": asdict(self.spectrum)}


def _as_real(factors: np.ndarray) -> np.ndarray:
    """Complex factors -> (2, 2, ...): what a number's real and imaginary parts add to each part of the product."""
    return np.array([[factors.real, factors.imag], [-factors.imag, factors.real]], "float32")
