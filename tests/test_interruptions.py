"""Kills at random moments, and a full disk: nothing half-written is taken for whole, and the same command resumes."""

import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import keras
import numpy as np
import pytest

from sed import Detector, InputError
from sed.training.runs import Run

pytestmark = pytest.mark.slow

SEDLITE = [sys.executable, "-m", "sed"]
SMALL = ["--set", "mixing.train=40", "--set", "mixing.validation=10", "--set", "mixing.duration_s=10", "--epochs", "30"]


def start(command, **options):
    return subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options
    )


def finish(command):
    with start(command) as process:
        messages = process.stderr.read()
    assert process.returncode == 0, messages
    return messages


def kill(command, *, after_line, delay_s):
    """Wait for a message, since loading TensorFlow takes most of a short run, and then strike. True if it hit."""
    with start(command) as process:
        next((line for line in process.stderr if after_line in line), None)
        time.sleep(delay_s)
        process.kill()
    return process.returncode == -9


def test_training_killed_again_and_again_ends_as_if_it_had_not_been(corpus, tmp_path, monkeypatch):
    whole, parts = (
        [*SEDLITE, "train", "wang2017", corpus.root, "--out", tmp_path / name, *SMALL] for name in ("a", "b")
    )
    finish(whole)
    monkeypatch.setenv("SEDLITE_CACHE", str(tmp_path / "fresh cache"))
    rng = np.random.default_rng(0)
    kills = 0
    for line in ["Computing"] * 2 + [", loss"] * 8:
        kills += kill(parts, after_line=line, delay_s=rng.uniform(0, 0.5))
        if not (tmp_path / "b/decoding.json").exists():
            with pytest.raises(InputError, match="has not finished"):
                Run(tmp_path / "b")
    finish(parts)
    assert kills >= 5
    expected, resumed = Run(tmp_path / "a"), Run(tmp_path / "b")
    assert resumed.decoding == expected.decoding
    for label, network in expected.networks.items():
        np.testing.assert_equal(resumed.networks[label].get_weights(), network.get_weights())
        assert resumed.history(label) == expected.history(label)
    assert not list(tmp_path.glob("b/networks/*/.*"))


def test_a_killed_compact_run_ends_as_if_it_had_not_been(corpus, tmp_path):
    small = ["epoch_batches=6", "spectral_channels=[4,4,4]", "dilations=[]", "mixing.validation=2", "schedule.epochs=4"]
    whole, parts = (
        [*SEDLITE, "train", "compact", corpus.root, "--out", tmp_path / name, *(f"--set={s}" for s in small)]
        for name in "ab"
    )
    finish(whole)
    assert kill(parts, after_line="epoch 2, loss", delay_s=0)
    assert kill(parts, after_line="Choosing the decoding", delay_s=0)
    assert ", loss" not in finish(parts)
    expected, resumed = Run(tmp_path / "a"), Run(tmp_path / "b")
    np.testing.assert_equal(resumed.networks["compact"].get_weights(), expected.networks["compact"].get_weights())
    assert resumed.decoding == expected.decoding


def test_a_killed_sweep_leaves_no_worker_behind_and_resumes(corpus, tmp_path, monkeypatch):
    script = Path(__file__).parents[1] / "reproduce/wang2017_table4.py"
    command = [sys.executable, script, corpus.root, "--budget", "smoke", "--jobs", 2, "--out", tmp_path]
    monkeypatch.setenv("SEDLITE_CACHE", str(tmp_path / "cache"))
    with start(command) as process:
        next(line for line in process.stderr if "Finished" in line)
        workers = [
            child
            for tasks in Path(f"/proc/{process.pid}/task").glob("*/children")
            for child in tasks.read_text().split()
        ]
        process.kill()
    time.sleep(2)
    assert len(workers) >= 2
    for status in (Path(f"/proc/{pid}/status") for pid in workers):
        assert not status.exists() or "zombie" in status.read_text()
    assert " 0 finished earlier" not in finish(command)
    assert [keras.saving.load_model(path).name for path in tmp_path.glob("cache/trials/*/network.keras")] == [
        "wang2017"
    ] * 3


def test_a_killed_export_leaves_the_old_file_or_a_whole_new_one(run, tmp_path):
    out = tmp_path / "m.tflite"
    for line, delay_s in (("Converting", 1.0), ("Scoring", 0.3), ("Scoring", 1.5), ("Wrote", 0)):
        out.write_text("old")
        kill([*SEDLITE, "export", run.folder, "--out", out], after_line=line, delay_s=delay_s)
        assert out.read_bytes() == b"old" or Detector(out).info.recipe == "wang2017"
    assert out.read_bytes() != b"old"


@pytest.fixture
def many_files(float_file, clip_file, tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(1500):
        os.link(clip_file, tmp_path / f"in/{number}.wav")
    return [*SEDLITE, "detect", tmp_path / "in", "--model", float_file, "--out"]


def test_detect_killed_again_and_again_gives_the_whole_table(many_files, tmp_path):
    finish([*many_files, tmp_path / "whole.tsv"])
    expected, out, resumed = (tmp_path / "whole.tsv").read_text(), tmp_path / "parts.tsv", 0
    for delay_s in np.random.default_rng(0).uniform(0.05, 1.0, 25):
        with start([*many_files, out]) as process:
            time.sleep(delay_s)
            process.kill()
            resumed += "Resuming" in process.stderr.read()
        assert not out.exists() or out.read_text() == expected
    finish([*many_files, out])
    assert out.read_text() == expected and resumed


def with_room_for(n_bytes, command):
    """To a writer, a limit on file size is a full disk."""
    with start(command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, n_bytes))) as process:
        messages = process.stderr.read()
    assert process.returncode == 1 and "Traceback" not in messages, messages
    assert messages.splitlines()[-1].startswith("error: "), messages


def test_a_full_disk_loses_nothing(many_files, corpus, run, tmp_path, monkeypatch):
    out = tmp_path / "out.tsv"
    out.write_text("old")
    with_room_for(20_000, [*many_files, out])
    assert out.read_text() == "old"
    assert "Resuming" in finish([*many_files, out])

    monkeypatch.setenv("SEDLITE_CACHE", str(tmp_path / "cache"))
    train = [*SEDLITE, "train", "wang2017", corpus.root, "--out", tmp_path / "run", *SMALL[:-1], 1]
    with_room_for(100_000, train)  # stops at the features
    finish(train)
    expected = Run(tmp_path / "run").networks["gunshot"].get_weights()
    shutil.rmtree(tmp_path / "run")
    with_room_for(100_000, train)  # now at the first checkpoint
    finish(train)
    np.testing.assert_equal(Run(tmp_path / "run").networks["gunshot"].get_weights(), expected)

    with_room_for(300_000, [*SEDLITE, "export", run.folder, "--out", tmp_path / "m.tflite"])
    assert not (tmp_path / "m.tflite").exists()
