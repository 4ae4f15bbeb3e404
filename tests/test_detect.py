import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from conftest import assert_refused

from sed import Detector, labels


@pytest.fixture
def detect(sedlite, float_file):
    return lambda *arguments: sedlite("detect", *arguments, "--model", float_file, "--classes", "babycry")


@pytest.fixture
def folder(clip_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("in/a/x.wav", "in/b/x.wav"):
        (tmp_path / name).parent.mkdir(parents=True)
        shutil.copy(clip_file, name)
    (tmp_path / "in/quiet.wav").write_bytes(clip_file.read_bytes()[:40] + bytes(4))
    return tmp_path / "in"


def test_the_printed_table(detect, detector, folder, clip_file):
    rows = [f"in/{sub}/x.wav\t{e.onset}\t{e.offset}\tbabycry" for sub in "ab" for e in detector.detect(clip_file)]
    assert len(rows) == 4
    assert detect("in").out.splitlines() == ["filename\tonset\toffset\tevent_label", *rows, "in/quiet.wav"]


def test_one_event_fills_from_first_to_last(detect, clip_file):
    [[event]] = labels.reading.parse(detect(clip_file, "--one-event").out, "").values()
    assert event.onset < 2.2 and event.offset > 7.5


@pytest.mark.parametrize("file_format", [name for name in labels.FORMATS if name != "dcase2017"])
def test_every_format_scores_as_the_same_events(sedlite, detect, folder, file_format):
    assert (
        detect("in", "--out", "reference.tsv").status
        == detect("in", "--out", "found", "--format", file_format).status
        == 0
    )
    result = sedlite("score", "reference.tsv", "found", "--json")
    assert (json.loads(result.out)["hits"], json.loads(result.out)["error_rate"], result.err) == (4, 0, "")
    assert not list(folder.parent.glob(".*"))


def test_an_unreadable_file_is_named_and_the_others_are_done(detect, folder):
    (folder / "a/broken.wav").write_text("not audio")
    assert_refused(detect("in", "--out", "found.csv", "--scores", "scores.csv"), "in/a/broken.wav: not readable")
    assert list(labels.read(folder.parent / "found.csv")) == ["in/a/x.wav", "in/b/x.wav", "in/quiet.wav"]


def test_finding_no_audio_is_an_error(detect, tmp_path):
    assert_refused(detect(tmp_path), "no audio files")
    assert_refused(detect(tmp_path / "absent.wav", "--out", tmp_path / "out.tsv"), "no such file")
    assert not (tmp_path / "out.tsv").exists()


def test_no_output_replaces_an_input(detect, clip_file, float_file, tmp_path):
    before = clip_file.read_bytes()
    (tmp_path / "link.tsv").symlink_to(clip_file)
    for option, path in (("--out", clip_file), ("--scores", tmp_path / "link.tsv"), ("--out", float_file)):
        assert_refused(detect(clip_file, option, path), "would change an input")
    assert_refused(detect(clip_file, "--out", tmp_path / "x", "--scores", tmp_path / "x"), "another output")
    assert_refused(detect(clip_file, "--out", tmp_path / "other.WAV"), "over audio")
    assert clip_file.read_bytes() == before


def test_scores_and_plots(detect, float_file, folder, clip_file):
    assert detect("in", "--scores", "out/scores.csv", "--out", "out/events.tsv", "--plot").status == 0
    table = pd.read_csv("out/scores.csv").query("filename == 'in/b/x.wav'")
    np.testing.assert_allclose(table.iloc[:, 2:], Detector(float_file).scores(clip_file), atol=1e-6)
    assert table.time.iloc[-1] == 10
    assert sorted(path.as_posix() for path in folder.parent.rglob("*.png")) == [
        f"{folder.parent}/out/{name}.wav.png" for name in ("a/x", "b/x", "quiet")
    ]


def test_an_interrupted_batch_resumes_but_redoes_changed_files(detect, folder, monkeypatch):
    original, seen = Detector.detect, []

    def watched(self, path, **options):
        seen.append(path.as_posix())
        if interrupted and path.name == "quiet.wav":
            raise KeyboardInterrupt
        return original(self, path, **options)

    monkeypatch.setattr(Detector, "detect", watched)
    interrupted = True
    assert detect("in", "--out", "found.tsv").status == 130 and not (folder.parent / "found.tsv").exists()
    shutil.copy("in/quiet.wav", "in/a/x.wav")
    interrupted, seen[:] = False, []
    assert detect("in", "--out", "found.tsv").status == 0
    assert sorted(seen) == ["in/a/x.wav", "in/quiet.wav"]
    assert [len(events) for events in labels.read(folder.parent / "found.tsv").values()] == [0, 2, 0]


def test_a_file_name_that_is_not_utf8(detect, folder):
    os.rename("in/quiet.wav", b"in/caf\xe9.wav")  # noqa: PTH104
    assert "in/caf\\\\xe9.wav" in detect("in", "--format", "json").out


def test_unknown_models_and_classes(sedlite, clip_file, float_file):
    assert_refused(sedlite("detect", clip_file, "--model", "nothing"), "nor a shipped model")
    assert_refused(sedlite("detect", clip_file, "--model", float_file, "--classes", "dog"), "no class 'dog'")


HEAVY = ("tensorflow", "keras", "librosa", "scipy", "pandas", "matplotlib", "sed_eval")


def without(modules, *arguments):
    """Run a command in a process to which `modules` are not installed."""
    code = f"import sys; sys.modules.update(dict.fromkeys({modules})); from sed.cli import main; main()"
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)


def test_detecting_needs_only_the_base_install_and_is_quiet(clip_file, float_file):
    done = without(HEAVY, "detect", clip_file, "--model", float_file)
    assert (done.returncode, done.stderr) == (0, "") and "babycry" in done.stdout
    assert "sedlite[analysis]" in without(HEAVY, "detect", clip_file, "--model", float_file, "--plot").stderr


def test_mistakes_never_load_tensorflow(corpus, tmp_path):
    assert without(HEAVY, "train", "--help").returncode == 0
    assert "no recipe 'x'" in without(HEAVY[:2], "train", "x", corpus.root, "--out", tmp_path).stderr
    assert "not a run folder" in without(HEAVY[:2], "export", tmp_path, "--out", "x.tflite").stderr
    assert "sedlite[train]" in without(HEAVY[:2], "train", "wang2017", corpus.root, "--out", tmp_path).stderr


def test_a_file_is_evaluated_without_tensorflow_and_scores_as_its_run(sedlite, run, float_file, corpus):
    of_file = without(HEAVY[:2], "evaluate", float_file, corpus.root, "--json").stdout
    of_run = sedlite("evaluate", run.folder, corpus.root, "--json").out
    assert json.loads(of_file)["scores"] == json.loads(of_run)["scores"]
