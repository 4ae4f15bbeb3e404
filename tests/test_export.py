import json
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from conftest import ONSETS_S, RATE, assert_refused
from hypothesis import given, settings
from hypothesis import strategies as st

from sed import Detector, InputError, modelfile
from sed.tflite import export, graph, runtimes
from sed.tflite.equalise import equalised
from sed.training import runs

needs_micro = pytest.mark.skipif(not runtimes.has_micro(), reason="tflite-micro has no wheel for this platform")


@pytest.fixture(scope="module", params=["float32", "int8"])
def model_file(request, float_file, int8_export):
    return float_file if request.param == "float32" else int8_export.path


def test_the_float_file_matches_keras(run, float_file, clip):
    expected = run.model(clip[None])[0].numpy()
    assert expected.max() > 0.9
    np.testing.assert_allclose(Detector(float_file).scores((clip, RATE)), expected, atol=1e-4)


def test_only_the_networks_are_int8(int8_export, float_file):
    front_end, rest = {}, {}
    for name, tensors in graph.operations(graph.unpack(int8_export.path.read_bytes())):
        (rest if "LOG" in front_end else front_end).setdefault(name, set()).add(tensors[-1].type)
    assert rest["CONV_2D"] == {graph.schema.TensorType.INT8}
    floats = [front_end["CONV_2D"], front_end["FULLY_CONNECTED"], front_end["LOG"], rest["SOFTMAX"]]
    assert floats == 4 * [{graph.schema.TensorType.FLOAT32}]
    assert int8_export.path.stat().st_size < 0.5 * float_file.stat().st_size


def test_the_report(int8_export, run):
    report = int8_export.report
    rates = report.evaluation.table.groupby("model").error_rate.mean()
    assert list(rates.index) == ["Keras", "float32", "int8"] and rates.max() - rates.min() < 0.05
    weights = sum(np.prod(w.shape) for network in run.networks.values() for w in network.weights if w.ndim == 2)
    assert 50 * weights < report.multiplies_per_s < 50 * (weights + 120_000)
    assert "0.24 s to a score" in str(report) and "fits a microcontroller" in str(report)
    assert "too large for a microcontroller" in str(type(report)(**vars(report) | {"size_bytes": 5 << 20}))


@needs_micro
def test_tflite_micro_frame_by_frame_gives_the_reference_kernels_scores(model_file, clip):
    content, hops = model_file.read_bytes(), clip[: 4 * RATE].reshape(-1, 320)
    scores, arena_bytes = runtimes.micro_scores(content, hops)
    assert scores.max() > 0.9 and 10_000 < arena_bytes < 64 * 1024
    np.testing.assert_allclose(scores, runtimes.reference_scores(content, hops), atol=1e-5)


@settings(max_examples=12)
@given(st.lists(st.integers(0, 5 * RATE), max_size=30), st.sampled_from([16_000, 17_000]))
def test_any_blocks_give_the_scores_and_events_of_the_whole(model_file, clip, cuts, rate):
    samples = clip[int(1.9 * RATE) : int(7.49 * RATE)]  # a cry in the first half second, and one in the last
    detector = Detector(model_file)
    stream = detector.stream(rate)
    updates = [stream.push(samples[a:b]) for a, b in pairwise([0, *sorted(cuts), len(samples)])] + [stream.finish()]
    np.testing.assert_allclose(np.concatenate([u.scores for u in updates]), detector.scores((samples, rate)), atol=1e-5)
    events = sorted(event for update in updates for event in update.ended)
    assert events == detector.detect((samples, rate))
    assert sorted(start for update in updates for start in update.started) == [(e.onset, e.label) for e in events]
    if rate == RATE:
        assert [e.onset for e in events if e.label == "babycry"] == pytest.approx([0.1, 5.1], abs=0.25)


def test_an_onset_is_announced_within_the_stated_delay(detector, clip):
    info, stream = detector.info, detector.stream()
    heard = [(n, onset) for n, hop in enumerate(clip.reshape(-1, 320), 1) for onset, _ in stream.push(hop).started]
    assert len(heard) == 2
    assert all(
        n - round(onset / info.hop_s) <= info.delay_frames + 1 + info.decoding.delay_frames for n, onset in heard
    )


def test_a_failed_check_leaves_no_file(run, tmp_path, float_file, monkeypatch):
    model = graph.unpack(float_file.read_bytes())
    bias = next(tensors[2] for name, tensors in graph.operations(model) if name == "CONV_2D")
    model.buffers[bias.buffer].data = (model.buffers[bias.buffer].data.view(np.float32) + 0.1).view(np.uint8)
    monkeypatch.setattr(export, "convert", lambda *_, **__: graph.with_metadata(model, b"{}"))
    with pytest.raises(InputError, match="differ from Keras"):
        export.export(run, tmp_path / "m.tflite", c_source_folder=tmp_path / "c")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_per_tensor_weights(sedlite, run, tmp_path):
    assert sedlite("export", run.folder, "--out", tmp_path / "m.tflite", "--int8", "--per-tensor").status == 0
    operations = graph.operations(graph.unpack((tmp_path / "m.tflite").read_bytes()))
    kernels = [tensors[1] for name, tensors in operations if name == "CONV_2D"]
    assert {len(one.quantization.scale) for one in kernels if one.type == graph.schema.TensorType.INT8} == {1}


def newer(content):
    return graph.with_metadata(graph.unpack(content), json.dumps({"format_version": 2, "other": 1}).encode())


def with_state(shape, content):
    stored = json.loads(content[modelfile.metadata_spans(content)[modelfile.METADATA_NAME]])
    stored["states"][0]["shape"] = shape
    return graph.with_metadata(graph.unpack(content), json.dumps(stored).encode())


def foreign(content):
    return content.replace(modelfile.METADATA_NAME, b"someone")


def flipped(content):
    return content[:100_000] + bytes([content[100_000] ^ 1]) + content[100_001:]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (newer, "newer format (2)"),
        (foreign, "foreign"),
        (flipped, "damaged"),
        (partial(with_state, []), "damaged"),
        (partial(with_state, [10**6, 10**6]), "damaged"),
        (lambda content: content[:-100], "damaged"),
        (lambda content: content[:40], "damaged"),
        (lambda content: b"", "not a sedlite model"),
    ],
)
def test_a_bad_model_file_says_what_is_wrong(sedlite, float_file, clip_file, tmp_path, spoil, words):
    (tmp_path / "m.tflite").write_bytes(spoil(float_file.read_bytes()))
    assert_refused(sedlite("detect", clip_file, "--model", tmp_path / "m.tflite"), words)


def test_weights_are_aligned(int8_export):
    content = int8_export.path.read_bytes()
    buffers = [buffer.data.tobytes() for buffer in graph.unpack(content).buffers if buffer.data is not None]
    assert {content.index(data) % 16 for data in buffers if len(data) > 10_000} == {0}


def test_equalising_changes_no_output(run, clip):
    network = run.networks["gunshot"]
    copy = equalised(network, run.recipe.front_end, [clip])
    windows = np.random.default_rng(0).normal(-6, 1, (64, 25, 40)).astype("float32")
    np.testing.assert_allclose(copy(windows), network(windows), atol=1e-5)
    assert not np.allclose(copy.get_weights()[0], network.get_weights()[0])


@pytest.mark.slow
@pytest.mark.parametrize("changes", [{"front_end.sample_rate": 44_100}, {"context_frames": 1}], ids=str)
def test_the_baseline_exports_at_the_challenges_rate_and_with_one_frame(corpus, clip, tmp_path, changes):
    small = {"mixing.train": 60, "mixing.validation": 10, "mixing.duration_s": 10, "schedule.epochs": 15}
    run = runs.train("dcase2017-baseline", corpus.root, tmp_path / "run", small | changes)
    export.export(run, tmp_path / "m.tflite", corpus, int8=True, c_source_folder=tmp_path)
    detector = Detector(tmp_path / "m.tflite", classes=["babycry"])
    assert detector.info.delay_frames == run.recipe.context_frames // 2
    assert [event.onset for event in detector.detect((clip, RATE))] == pytest.approx(ONSETS_S, abs=0.3)
