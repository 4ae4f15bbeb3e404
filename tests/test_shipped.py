"""The models that ship: on real audio where it is at hand, and from a wheel without TensorFlow."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from sed import Detector, audio, modelfile
from sed.corpora.loading import load

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", modelfile.shipped_models())
def test_each_has_a_card_and_finds_nothing_in_silence(name):
    assert "non-commercial" in (ROOT / "models" / f"{name}.md").read_text()
    assert Detector(name).detect((np.zeros(160_000), 16_000)) == []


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


@pytest.mark.slow
def test_the_wheel_detects_in_a_base_install(clip_file, tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    run(sys.executable, "-m", "venv", "env")
    run("env/bin/pip", "install", ROOT)
    (tmp_path / "models.py").write_text("raise SystemExit('the user has a module of this name')")
    installed = run("env/bin/pip", "list").lower()
    assert not any(heavy in installed for heavy in ("tensorflow", "keras", "librosa"))
    for name in modelfile.shipped_models():
        assert run("env/bin/python", "-m", "sed", "detect", clip_file, "--model", name).startswith("filename\tonset")
    assert run("env/bin/sedlite", "detect", clip_file).count("\n") >= 2
