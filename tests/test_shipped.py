"""The models that ship: on real audio where it is at hand, and from a wheel without TensorFlow."""

import json
from pathlib import Path

import numpy as np
import pytest

from sed import Detector, audio, litert, modelfile
from sed.corpora.loading import load
from sed.corpora.mixing import Mixing, mixtures
from sed.evaluation import FileModel, evaluate
from sed.metrics import dcase
from sed.tflite import graph, runtimes

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", modelfile.shipped_models())
def test_each_has_a_card_and_finds_nothing_in_silence(name):
    assert "non-commercial" in (ROOT / "models" / f"{name}.md").read_text()
    assert Detector(name).detect((np.zeros(160_000), 16_000)) == []


@pytest.mark.parametrize("name", modelfile.shipped_models())
@pytest.mark.parametrize("seconds", [0.01, 2.56, 31.7])
def test_a_recording_scored_in_segments_equals_its_stream(name, seconds, clip, monkeypatch):
    monkeypatch.setattr(litert, "SEGMENT_CALLS", 1)
    samples = np.resize(clip, round(seconds * 16_000)) * np.geomspace(0.1, 10, round(seconds * 16_000), dtype="f4")
    detector = Detector(name)
    stream = detector.stream()
    streamed = np.concatenate([stream.push(samples).scores, stream.finish().scores])
    np.testing.assert_allclose(detector.scores((samples, 16_000)), streamed, atol=1e-6)


@pytest.mark.slow
def test_detect_and_score_give_the_figures_of_the_model_card(sedlite, real_audio, tmp_path):
    assert sedlite("mix", real_audio / "rare", "--out", tmp_path).status == 0
    card = (ROOT / "models/wang2017.md").read_text()
    for label in ("babycry", "glassbreak", "gunshot"):
        sedlite(
            "detect",
            tmp_path / label,
            "--model",
            "wang2017",
            "--one-event",
            "--classes",
            label,
            "--out",
            tmp_path / "found",
        )
        scores = json.loads(sedlite("score", tmp_path / f"{label}.tsv", tmp_path / "found", "--json").out)
        assert f"| {label} | {scores['error_rate']:.3f} | {scores['f_score']:.3f} |" in card


def test_the_default_model_fits_a_board():
    content = modelfile.locate(Detector().name).read_bytes()
    info = modelfile.read_info(content, "the default")
    assert len(content) <= 256_000 and (info.delay_frames + 1 + info.decoding.delay_frames) * info.hop_s <= 1
    assert graph.multiplies_per_frame(graph.unpack(content)) / info.hop_s <= 25e6
    if runtimes.has_micro():
        assert runtimes.micro_scores(content, np.zeros((1, info.hop_samples), np.float32))[1] <= 64_000


@pytest.mark.slow
def test_the_default_model_hears_real_gunshots_at_any_level(real_audio):
    scenes = mixtures(load(real_audio / "rare"), "validation", "gunshot", Mixing(validation=60))
    truth, detector = {scene.name: scene.events for scene in scenes}, Detector(classes=["gunshot"])
    for gain in (10, 1, 0.03):
        found = {scene.name: detector.detect((gain * scene.render(16_000), 16_000)) for scene in scenes}
        assert dcase.event_scores(truth, found).pooled.error_rate <= 0.6


@pytest.mark.slow
def test_the_compact_card_gives_what_evaluate_does(real_audio):
    measured = evaluate(FileModel(Detector("compact")), load(real_audio / "rare"), brief=True).table.error_rate
    [row] = [line for line in (ROOT / "models/compact.md").read_text().splitlines() if line.startswith("| mean |")]
    np.testing.assert_allclose(measured, [float(cell) for cell in row.split("|")[2:4]], atol=0.01)


@pytest.mark.slow
def test_the_espi_card_gives_what_evaluate_does(sedlite, real_audio):
    [scores] = json.loads(sedlite("evaluate", "espi2015", real_audio / "office", "--json").out)["scores"]
    [row] = [line for line in (ROOT / "models/espi2015.md").read_text().splitlines() if line.startswith("| this file")]
    measured = [scores[f"{name}_percent"] for name in ("frame_score", "aed_acc", "event_f", "aed_er")]
    # Processors round int8 a little differently.
    np.testing.assert_allclose(measured, [float(cell) for cell in row.split("|")[2:-1]], atol=0.7)


@pytest.mark.slow
def test_the_padding_at_a_recordings_ends_raises_no_event(real_audio):
    """Where the middle of a background is quiet, so is a recording cut from it."""
    detector, cuts = Detector("wang2017"), 0
    for clip in load(real_audio / "rare").splits["validation"].backgrounds:
        samples = 0.2 * audio.read(clip.path, 16_000)
        heard = {event.label for event in detector.detect((samples, 16_000))}
        for cut in samples.reshape(5, -1):
            assert {event.label for event in detector.detect((cut, 16_000))} <= heard
            cuts += not heard
    assert cuts > 100
