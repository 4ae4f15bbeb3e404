"""The compact detector: its parts against plain references, and the whole path on a user's own sounds."""

import json
import shutil
from dataclasses import replace

import keras
import numpy as np
import pytest
import soundfile
from conftest import RATE, assert_refused
from hypothesis import given
from hypothesis import strategies as st

from sed import Detector, Event, InputError, labels
from sed.compact import material, method, network
from sed.compact.layers import CausalConv
from sed.compact.mixer import Mixer
from sed.compact.recipe import COMPACT
from sed.corpora import toy
from sed.corpora.corpus import SPLITS, Clip
from sed.corpora.loading import load
from sed.decoding import PeakDecoding, PeakRule, Span
from sed.metrics import alarms, dcase
from sed.training.features import front_end

TENTHS = st.integers(0, 10).map(lambda tenths: tenths / 10)


def plain_peaks(scores, rule):
    runs = []
    for frame in np.flatnonzero(scores > min(rule.sustain, rule.threshold)):
        if runs and frame - runs[-1][1] <= rule.gap_frames:
            runs[-1][1] = frame + 1
        else:
            runs.append([frame, frame + 1])
    return [
        Span(0, max(start, start + np.argmax(scores[start:stop] > rule.threshold) - rule.reach_frames), stop)
        for start, stop in runs
        if scores[start:stop].max() > rule.threshold
    ]


@given(st.lists(TENTHS, max_size=60), st.builds(PeakRule, TENTHS, TENTHS, *[st.integers(0, 4)] * 2), st.integers(1, 9))
def test_peak_decoding_equals_its_definition_however_the_scores_are_cut(scores, rule, n_blocks):
    scores, decoding = np.array(scores).reshape(-1, 1), PeakDecoding((rule,))
    decoder, expected = decoding.stream(), plain_peaks(scores[:, 0], rule)
    spans = [span for block in np.array_split(scores, n_blocks) for span in decoder.push(block)]
    assert spans + decoder.push(scores[:0], last=True) == [s for e in expected for s in (e._replace(stop=None), e)]
    best = sorted(expected, key=lambda span: -scores[span.start : span.stop].max())[:1]
    for one, span in zip(decoding.one_event(scores), best, strict=True):
        every_run = plain_peaks(scores[:, 0], PeakRule(min(rule.sustain, rule.threshold), 1, rule.gap_frames, 0))
        [run] = [run for run in every_run if run.stop == span.stop]
        assert run.start <= one.start <= scores.argmax() < one.stop == run.stop


@pytest.mark.parametrize(
    ("peaks", "found"),
    [
        ([0.3], True),
        ([0.3, 0.12], False),
        ([0.3, 0.05], True),
        ([0.6, 0.4], False),
        ([0.93, 0.92], True),
        ([0.11], False),
    ],
)
def test_a_clips_threshold_follows_its_runner_up(peaks, found):
    scores = np.zeros((500, 1))
    scores[100 : 100 + 200 * len(peaks) : 200, 0] = peaks
    decoding = PeakDecoding((PeakRule(0.5, 0.1, 10, 0, usual_clutter=0.15),))
    assert decoding.one_event(scores) == [Span(0, 100, 101)] * found


@pytest.mark.parametrize(("per_hour", "threshold"), [(100, 0.2), (9, 0.4), (5, 0.8), (0, 0.8)])
def test_an_operating_point_ignores_a_lucky_dip(per_hour, threshold):
    rule = PeakRule(0.5, 0.1, 0, 0, ((0.2, 30), (0.4, 4), (0.6, 9), (0.8, 1)))
    assert PeakDecoding((rule,)).at_false_alarms(per_hour, ("a",)).streaming[0].threshold == threshold


@given(*[st.lists(st.integers(0, 40), max_size=8)] * 2)
def test_matching_counts_what_sed_eval_does(references, detections):
    truth, found = ([Event(at / 10, 5, "a") for at in onsets] for onsets in (references, detections))
    counts = dcase.event_scores({"x": truth}, {"x": found}).pooled
    assert list(map(len, alarms.match(truth, found))) == [counts.hits, counts.deletions, counts.insertions]


@pytest.mark.parametrize("shape", [{"frames": 3, "bins": 3, "stride_bins": 2}, {"frames": 3, "dilation": 4}])
def test_the_convolution_equals_keras_own(shape):
    layer, x = CausalConv(5, linear=True, **shape), np.random.default_rng(0).normal(size=(2, 20, 8, 3)).astype("f4")
    ours, padded = layer(x), np.pad(x, [(0, 0), (layer.past_frames, 0), (0, 0), (0, 0)])
    kernel = layer.kernel.numpy().reshape(layer.frames, layer.bins, 3, 5)
    plain = keras.ops.conv(padded, kernel, (1, layer.stride_bins), dilation_rate=(layer.dilation, 1))
    np.testing.assert_allclose(ours, plain / np.sqrt(1 + layer.normalise.epsilon), atol=1e-5)


def test_streaming_gives_the_networks_scores_at_any_gain(clip):
    model, rng = network.build(3, COMPACT), np.random.default_rng(0)
    model.set_weights([weight * rng.uniform(0.8, 1.2, weight.shape) + 0.02 for weight in model.get_weights()])
    scorer, whole = method.scorer(COMPACT, {"compact": model}), model(front_end(COMPACT.front_end)(clip[None]))
    sounding, starting = np.split(whole.numpy()[0, COMPACT.delay_frames :, 0], 2, axis=1)
    expected = (sounding + 3 * starting) / 4
    assert np.ptp(expected) > 0.01
    for scores in (scorer._score(clip), scorer(clip[None])[0], scorer._score(30 * clip)):
        np.testing.assert_allclose(scores[: len(expected)], expected, atol=1e-4)


def test_a_batch_depends_on_its_number_alone(corpus):
    first, second = (Mixer(corpus.splits["train"], corpus.labels, COMPACT) for _ in range(2))
    earlier = first.batch(6)
    for ours, theirs in zip(first.batch(7), second.batch(7), strict=True):
        np.testing.assert_array_equal(ours, theirs)
    assert not np.array_equal(earlier.samples, first.batch(7).samples) and earlier.targets.any(axis=(0, 1, 2)).all()


@pytest.mark.parametrize("noise", [0, 0.003])
def test_silent_ends_are_trimmed(tmp_path, noise):
    rng = np.random.default_rng(0)
    samples = noise * rng.standard_normal(4 * RATE)
    samples[RATE : 2 * RATE] += rng.uniform(-0.3, 0.3, RATE)
    soundfile.write(tmp_path / "a.wav", samples, RATE)
    trimmed = material.trimmed(Clip.open(tmp_path / "a.wav", "a"))
    assert trimmed.span_s == (1, 2) and len(trimmed.read(RATE)) == RATE and material.trimmed(trimmed) == trimmed


def write_recording(folder, name, file_format, seed, duration_s=150):
    rng, events = np.random.default_rng(seed), []
    samples = toy.background(rng, duration_s)
    for number, onset_s in enumerate(range(2, duration_s - 3, 4)):
        label, make = [("bébé, crying", toy.cry), ("glass", toy.glass)][number % 2]
        sound = make(rng)
        samples[onset_s * RATE :][: len(sound)] += 2 * sound / sound.std()
        events.append(Event(onset_s, onset_s + len(sound) / RATE, label))
    folder.mkdir(parents=True, exist_ok=True)
    soundfile.write(folder / f"{name}.wav", samples / 50, RATE)
    (folder / f"{name}.txt").write_text(labels.render({name: events}, file_format=file_format, max_hz=8000), "utf-8")
    return events


def test_one_labelled_recording_is_split_by_time_between_its_events(tmp_path):
    events = write_recording(tmp_path / "recordings", "night", "audacity", 0)
    corpus = load(tmp_path)
    assert corpus.labels == ("bébé, crying", "glass") and all(corpus.splits[name].recordings for name in SPLITS)
    pieces = [piece for name in SPLITS for piece in corpus.splits[name].recordings]
    times = sorted((piece.clip.span_s[0] + e.onset, e.offset - e.onset) for piece in pieces for e in piece.events)
    np.testing.assert_allclose(times, [(e.onset, e.offset - e.onset) for e in events], atol=1e-3)
    assert sum(piece.duration_s for piece in pieces) == pytest.approx(150)


def test_labels_that_outlast_their_recording_are_refused(tmp_path):
    write_recording(tmp_path / "recordings", "night", "audacity", 0, duration_s=20)
    (tmp_path / "recordings/night.txt").write_text("90\t91\tglass\n")
    with pytest.raises(InputError, match="belong together"):
        load(tmp_path)


def test_missing_backgrounds_are_named_after_what_was_found(sedlite, corpus, tmp_path):
    shutil.copytree(corpus.root / "train/events", tmp_path / "mine/events")
    result = sedlite("train", "compact", tmp_path / "mine", "--out", tmp_path / "run")
    assert_refused(result, "no train backgrounds")
    assert "gunshot: 13 / 1 / 2 events" in result.err


def test_only_compact_models_take_a_false_alarm_rate(sedlite, clip_file):
    assert_refused(sedlite("detect", clip_file, "--model", "wang2017", "--false-alarms", 1), "only compact models")


def test_busy_backgrounds_are_staged_where_there_are_none(corpus):
    data = corpus.splits["validation"]
    [busy, *_] = material.prepared(corpus).splits["validation"].busy
    assert busy.read(RATE).std() > 1.2 * data.backgrounds[0].read(RATE).std()
    own = replace(corpus, splits={"validation": replace(data, busy=data.backgrounds)})
    assert material.prepared(own).splits["validation"].busy == data.backgrounds


@pytest.mark.slow
def test_from_recordings_and_clips_to_an_int8_file(sedlite, corpus, tmp_path):
    root, run, model = tmp_path / "mine", tmp_path / "run", tmp_path / "mine.tflite"
    write_recording(root / "recordings", "a", "audacity", 1)
    write_recording(root / "recordings", "b", "raven", 2)
    shutil.copytree(corpus.root / "train/events/gunshot", root / "events/shot")
    shutil.copytree(corpus.root / "train/backgrounds", root / "backgrounds")
    small = ["epoch_batches=300", "spectral_channels=[8,8,32]", "dilations=[4,8,16]", "mixing.test=12"]
    small += ["mixing.validation=12", "mixing.duration_s=10", "schedule.batch_frames=1536"]
    assert sedlite("train", "compact", root, "--out", run, "--epochs", 2, *(f"--set={s}" for s in small)).status == 0
    assert "fits a microcontroller" in sedlite("export", run, "--out", model, "--int8", "--c-source", tmp_path).out

    truth = write_recording(tmp_path, "new", "audacity", 3, duration_s=60)
    assert dcase.event_scores({"": truth}, {"": Detector(model).detect(tmp_path / "new.wav")}).pooled.f_score > 0.8
    assert Detector(model).detect((np.zeros(5 * RATE), RATE)) == []
    report = json.loads(sedlite("evaluate", model, root, "--json", "--plot", tmp_path / "curve.png").out)
    assert {row["condition"] for row in report["scores"]} == {"backgrounds", "recordings"}
    assert all(row["low"] <= row["error_rate"] + 1e-9 for row in report["scores"]) and (tmp_path / "curve.png").exists()
    eager = Detector(model, false_alarms_per_hour=1e6).info.decoding.streaming
    assert [rule.threshold for rule in eager] == [0.1] * 3
