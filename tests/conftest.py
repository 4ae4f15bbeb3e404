"""One toy corpus, one run on it and its two exports, shared by all tests."""

import logging
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from hypothesis import settings

import sed
from sed.cli import main
from sed.corpora import toy
from sed.corpora.loading import load

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

RATE = toy.RATE
ONSETS_S = (2.0, 7.0)  # of the two cries in `clip`


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["SEDLITE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return load(toy.write(tmp_path_factory.mktemp("corpus") / "toy"))


@pytest.fixture(scope="session")
def run(corpus, tmp_path_factory, _own_cache):
    from sed.cli.demo import SETTINGS
    from sed.training import runs

    return runs.train("wang2017", corpus.root, tmp_path_factory.mktemp("run"), SETTINGS)


@pytest.fixture(scope="session")
def float_file(run, tmp_path_factory):
    from sed.tflite.export import export

    path = tmp_path_factory.mktemp("float") / "toy.tflite"
    export(run, path)
    return path


@pytest.fixture(scope="session")
def int8_export(run, corpus, tmp_path_factory):
    from sed.tflite.export import export

    folder = tmp_path_factory.mktemp("int8")
    report = export(run, folder / "toy.tflite", corpus, int8=True, c_source_folder=folder)
    return SimpleNamespace(path=folder / "toy.tflite", folder=folder, report=report)


@pytest.fixture(scope="session")
def detector(float_file):
    return sed.Detector(float_file, classes=["babycry"])


@pytest.fixture(scope="session")
def clip():
    """Ten seconds of steady noise with two clear cries, on the 16-bit grid."""
    rng = np.random.default_rng(1)
    samples = 0.01 * toy._noise(rng, 10 * RATE, 0.55)
    for onset_s in ONSETS_S:
        cry = toy.cry(rng)
        samples[int(onset_s * RATE) :][: len(cry)] += 0.02 * cry / cry.std()
    return (np.round(samples * 32768) / 32768).astype(np.float32)


@pytest.fixture
def clip_file(clip, tmp_path):
    soundfile.write(tmp_path / "clip.wav", clip, RATE)
    return tmp_path / "clip.wav"


@pytest.fixture
def sedlite(capsys):
    """Run a command in this process."""

    def command(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stopped.value.code or 0, out=out, err=err)

    return command


@pytest.fixture(autouse=True)
def _plain_logging():
    """Undo what a command did to the logger, so that `caplog` works."""
    yield
    logger = logging.getLogger("sed")
    logger.handlers, logger.propagate = [], True


@pytest.fixture(scope="session")
def real_audio():
    if not os.environ.get("SEDLITE_AUDIO"):
        pytest.skip("set SEDLITE_AUDIO to the folder that holds the corpora rare/ and office/")
    return Path(os.environ["SEDLITE_AUDIO"])


def assert_refused(result, words):
    """One clear line, and a non-zero exit."""
    errors = [line for line in result.err.splitlines() if line.startswith("error: ")]
    assert result.status != 0
    assert len(errors) == 1 and words in errors[0], result.err
    assert "Traceback" not in result.err
