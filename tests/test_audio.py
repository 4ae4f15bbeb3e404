"""One clear sound gives the same events from any ordinary file."""

import struct
from itertools import pairwise

import av
import numpy as np
import pytest
import soundfile
import soxr
from conftest import ONSETS_S, RATE
from hypothesis import given, settings
from hypothesis import strategies as st

from sed import InputError, audio


def assert_both_cries(events):
    assert [event.onset for event in events] == pytest.approx(ONSETS_S, abs=0.15)


def assert_same_onsets(events, expected):
    assert [event.onset for event in events] == pytest.approx([event.onset for event in expected], abs=0.1)


@pytest.fixture(scope="module")
def expected(detector, clip):
    events = detector.detect((clip, RATE))
    assert_both_cries(events)
    return events


@pytest.mark.parametrize(
    ("name", "container", "subtype"),
    [
        *[("a.wav", "WAV", subtype) for subtype in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")],
        ("a.wav", "WAVEX", "PCM_24"),
        ("a.wav", "RF64", "PCM_16"),
        ("a.flac", "FLAC", "PCM_16"),
        ("a.aiff", "AIFF", "PCM_16"),
        ("a.sph", "NIST", "PCM_16"),
        ("Bébé 泣く 1.WAV", "WAV", "PCM_16"),
    ],
)
def test_lossless_copies_give_identical_events(detector, clip, expected, tmp_path, caplog, name, container, subtype):
    soundfile.write(tmp_path / name, clip, RATE, subtype, format=container)
    assert detector.detect(tmp_path / name) == expected
    assert not caplog.text


@pytest.mark.parametrize("name", ["a.ogg", "a.mp3"])
def test_lossy_copies(detector, clip, expected, tmp_path, name):
    soundfile.write(tmp_path / name, clip, RATE)
    assert_same_onsets(detector.detect(tmp_path / name), expected)
    np.testing.assert_allclose(audio.read(tmp_path / name, RATE), soundfile.read(tmp_path / name)[0], atol=1e-6)


def test_m4a(detector, clip, expected, tmp_path):
    stereo = np.stack([soxr.resample(clip, RATE, 44_100)] * 2)
    with av.open(tmp_path / "a.M4A", "w", format="mp4") as container:
        track = container.add_stream("aac", rate=44_100, layout="stereo")
        frame = av.AudioFrame.from_ndarray(stereo, format="fltp", layout="stereo")
        frame.sample_rate, frame.pts = 44_100, 0
        container.mux(track.encode(frame) + track.encode(None))
    assert_same_onsets(detector.detect(tmp_path / "a.M4A"), expected)
    part = audio.read(tmp_path / "a.M4A", 44_100, start_s=2, end_s=5)
    np.testing.assert_array_equal(part, audio.read(tmp_path / "a.M4A", 44_100)[88_200:220_500])


@pytest.mark.parametrize("rate", [22_050, 44_100, 48_000, 96_000, 192_000])
def test_any_rate(detector, clip, expected, tmp_path, rate):
    soundfile.write(tmp_path / "a.wav", soxr.resample(clip, RATE, rate), rate)
    assert_same_onsets(detector.detect(tmp_path / "a.wav"), expected)


def test_8_khz_is_read_with_a_note(detector, clip, caplog):
    assert len(detector.scores((soxr.resample(clip, RATE, 8000), 8000))) == 501
    assert "bandwidth" in caplog.text


@pytest.mark.parametrize("layout", ["sx", "xs", "xx", "xd", "xo", "xxx", "sxsxxsxx"])
def test_silent_channels_are_left_out(detector, clip, expected, tmp_path, layout):
    dither = np.random.default_rng(0).integers(-1, 2, len(clip)) / 32768
    kinds = {"x": clip, "s": 0 * clip, "d": dither, "o": 0 * clip + 0.25}
    soundfile.write(tmp_path / "a.wav", np.stack([kinds[kind] for kind in layout], axis=1), RATE)
    np.testing.assert_array_equal(audio.read(tmp_path / "a.wav", RATE), clip)
    assert detector.detect(tmp_path / "a.wav") == expected


def test_channels_are_averaged(clip):
    [*blocks] = audio.open_array(np.stack([clip, clip[::-1]], axis=1), RATE).blocks()
    np.testing.assert_allclose(np.concatenate(blocks), (clip + clip[::-1]) / 2, atol=1e-7)


@pytest.mark.parametrize("offset", [0.002, 0.02, -0.3])
def test_a_dc_offset(detector, clip, expected, offset):
    assert_same_onsets(detector.detect((clip + offset, RATE)), expected)
    assert abs(audio.condition(clip + offset, RATE).mean()) < 0.003


@pytest.mark.parametrize("samples", [np.zeros(0), np.zeros(5 * RATE), np.full(5 * RATE, 0.2), np.sin(np.arange(600))])
@pytest.mark.parametrize("one_event", [False, True])
def test_silence_and_tiny_clips_give_no_events(float_file, tmp_path, samples, one_event):
    from sed import Detector

    soundfile.write(tmp_path / "a.wav", samples, RATE)
    assert Detector(float_file).detect(tmp_path / "a.wav", one_event=one_event) == []
    assert not Detector(float_file).scores(tmp_path / "a.wav").any()


@pytest.mark.parametrize("declared", [0, 32_000, 10**9, 2**32 - 1])
def test_an_unfinished_wav_is_read_as_far_as_it_goes(detector, expected, clip_file, caplog, declared):
    content = bytearray(clip_file.read_bytes())
    struct.pack_into("<I", content, 4, min(declared + 36, 2**32 - 1))
    struct.pack_into("<I", content, 40, declared)
    clip_file.write_bytes(content[:-1])
    assert detector.detect(clip_file) == expected
    assert "never finished" in caplog.text


def test_an_unfinished_rf64(detector, clip, expected, tmp_path, caplog):
    soundfile.write(tmp_path / "a.wav", clip, RATE, format="RF64")
    content = bytearray((tmp_path / "a.wav").read_bytes())
    content[20:44] = bytes(24)
    (tmp_path / "a.wav").write_bytes(content)
    assert detector.detect(tmp_path / "a.wav") == expected
    assert "never finished" in caplog.text


@pytest.mark.parametrize("tail", [b"LIST\x0c\0\0\0INFOabcd\0\0\0\0", b"TAG" + bytes(125)])
def test_metadata_after_the_audio_is_not_audio(clip, clip_file, caplog, tail):
    clip_file.write_bytes(clip_file.read_bytes() + tail)
    assert len(audio.read(clip_file, RATE)) == len(clip)
    assert not caplog.text


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e30])
def test_a_bad_sample_is_named_with_its_time(detector, clip, tmp_path, value):
    soundfile.write(tmp_path / "bad.wav", np.where(np.arange(len(clip)) == 6 * RATE, value, clip), RATE, "FLOAT")
    with pytest.raises(InputError, match=r"bad.wav: NaN, infinite .* at 6.000 s"):
        detector.detect(tmp_path / "bad.wav")


def test_arrays(detector, clip, expected):
    assert (
        detector.detect(((clip * 32768).astype(np.int16), RATE))
        == detector.detect((clip.astype(float), RATE))
        == expected
    )
    with pytest.raises(InputError, match=r"\(samples, channels\)"):
        detector.detect((np.stack([clip, clip]), RATE))


def test_finding_audio(tmp_path):
    for name in ("a.WAV", "._a.wav", "sub/a.wav", ".trash/b.wav", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    assert audio.find_audio(tmp_path) == [tmp_path / "a.WAV", tmp_path / "sub/a.wav"]


@settings(max_examples=40)
@given(
    st.lists(st.integers(0, 40_000), max_size=12),
    st.sampled_from([8000, 16_000, 44_100]),
    st.sampled_from([0, 0.1]),
)
def test_conditioning_ignores_block_edges(clip, cuts, rate, offset):
    samples = clip[:40_000] + np.float32(offset)
    conditioner = audio.Conditioner(rate, RATE)
    parts = [conditioner.push(samples[a:b]) for a, b in pairwise([0, *sorted(cuts), len(samples)])]
    parts.append(conditioner.push(samples[:0], last=True))
    np.testing.assert_array_equal(np.concatenate(parts), audio.Conditioner(rate, RATE).push(samples, last=True))
