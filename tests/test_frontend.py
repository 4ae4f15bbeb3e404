import keras
import librosa
import numpy as np
import pytest
import soundfile

from sed.corpora.corpus import Clip, Recording
from sed.corpora.mixing import Mixing, draw, mixtures
from sed.training import datasets, features
from sed.training.frontend import FrontEnd
from sed.training.settings import Spectrum

SPECTRA = [Spectrum(), Spectrum(sample_rate=44_100), Spectrum(25, 10, 64, 44_100)]
SPECTRA += [Spectrum(frame_ms, 10, None) for frame_ms in (10, 20, 30, 60)]


def by_librosa(samples, spectrum):
    sizes = {
        "n_fft": spectrum.fft_size,
        "win_length": spectrum.frame_samples,
        "hop_length": spectrum.hop_samples,
    }
    magnitude = np.abs(librosa.stft(samples.astype(float), window="hamming", pad_mode="constant", **sizes))
    if spectrum.mel_bands is None:
        return np.log(magnitude.T**2 + 1e-30)
    mel = librosa.feature.melspectrogram(S=magnitude, sr=spectrum.sample_rate, n_mels=spectrum.mel_bands)
    return np.log(mel.T + 1e-30)


@pytest.mark.parametrize("spectrum", SPECTRA, ids=str)
@pytest.mark.parametrize("gain", [1e-3, 10])
def test_matches_librosa_above_the_floor(spectrum, gain, clip):
    samples = gain * clip[24_000:48_011]
    layer = FrontEnd(spectrum)
    expected = np.maximum(by_librosa(samples, spectrum), layer.log_floor)
    difference = np.abs(layer(samples[None])[0].numpy() - expected)
    assert (expected > layer.log_floor).any()
    # A single bin can cancel to almost nothing, where float32 cannot follow; a mel band cannot.
    assert (difference.max() if spectrum.mel_bands else np.quantile(difference, 0.999)) < 1e-3


@pytest.mark.parametrize("spectrum", SPECTRA, ids=str)
def test_the_exported_operators_compute_the_same(spectrum):
    hops = np.random.default_rng(0).uniform(-0.1, 0.1, (20, spectrum.hop_samples)).astype(np.float32)
    plain, exported = (FrontEnd(spectrum).from_hops(hops, as_convolutions=form) for form in (False, True))
    np.testing.assert_allclose(exported, plain, atol=1e-3)


@pytest.mark.parametrize("spectrum", SPECTRA[:2], ids=str)
def test_the_floor_is_near_16_bit_rounding_noise(spectrum):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 40_000) / 32768
    layer = FrontEnd(spectrum)
    assert by_librosa(noise, spectrum).mean() == pytest.approx(layer.log_floor, abs=0.3)
    np.testing.assert_allclose(layer(np.zeros((2, 4000))), layer.log_floor, atol=1e-5)


def test_can_be_saved_in_a_model(tmp_path, clip):
    model = keras.Sequential([keras.Input((8000,)), FrontEnd(Spectrum())])
    model.save(tmp_path / "m.keras")
    batch = clip[:16_000].reshape(2, -1)
    np.testing.assert_array_equal(keras.saving.load_model(tmp_path / "m.keras")(batch), model(batch))


def test_cached_features_are_the_layers_and_windows_are_centred(corpus):
    scenes = mixtures(corpus, "train", "babycry", Mixing(train=4, duration_s=12))
    cached = features.load(scenes, Spectrum(), context_frames=5)
    for scene, rows in zip(scenes, cached.rows, strict=True):
        np.testing.assert_allclose(cached.values[rows], by_librosa(scene.render(16_000), Spectrum()), atol=1e-3)

    batches = list(datasets.windows(cached, ["babycry"], context_frames=5).as_numpy_iterator())
    windows, classes = (np.concatenate(part) for part in zip(*batches, strict=True))
    assert windows.shape == (4 * 601, 5, 40)
    active = cached.values[cached.targets(["babycry"]) == 1]
    assert sorted(windows[classes == 1, 2, 0]) == sorted(active[:, 0])
    assert len(active) * 0.02 == pytest.approx(sum(e.offset - e.onset for s in scenes for e in s.events), abs=0.08)


@pytest.mark.parametrize("remembered_bytes", [features.REMEMBERED_BYTES, 30_000])
def test_mixtures_that_share_a_background_keep_their_own_features(corpus, remembered_bytes, monkeypatch):
    monkeypatch.setattr(features, "REMEMBERED_BYTES", remembered_bytes)
    data, rng = corpus.splits["train"], np.random.RandomState(remembered_bytes)
    scenes = draw(rng, "gunshot", data.events["gunshot"], data.backgrounds[:2], count=8, duration_s=40, prefix="m")
    cached = features.load(scenes, Spectrum())
    for scene, rows in zip(scenes, cached.rows, strict=True):
        np.testing.assert_allclose(cached.values[rows], by_librosa(scene.render(16_000), Spectrum()), atol=1e-3)


def test_the_cache_serves_only_the_same_audio_and_settings(corpus, tmp_path):
    def values(samples, spectrum):
        soundfile.write(tmp_path / "a.wav", samples, 16_000)
        return features.load([Recording("a", Clip.open(tmp_path / "a.wav", "a"), ())], spectrum).values

    noise = np.random.default_rng(0).uniform(-0.1, 0.1, 8000)
    first = values(noise, Spectrum())
    assert np.shares_memory(first, values(noise, Spectrum()))
    assert not np.array_equal(first, values(noise / 2, Spectrum()))
    assert not np.array_equal(first, values(noise, Spectrum(frame_ms=30)))


def test_tensorflow_reads_the_mapped_features_without_copying_them(corpus):
    cached = features.load(mixtures(corpus, "train", "babycry", Mixing(train=4, duration_s=12)), Spectrum())
    assert np.shares_memory(np.from_dlpack(cached.tensor()), cached.values)
