"""The benchmark's peers give our answers, and its training step needs no TensorFlow. Nothing is timed."""

import os
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from benchmarks import inputs, measure, ours, weights
from benchmarks.rows import ROWS

ROOT = Path(__file__).parents[1]


def test_agreement_counts_frames_and_values():
    spans, values = {"a": np.array([[0, 4], [9, 10]])}, {"a": np.array([0.5, 0.25])}
    assert measure.agreement(spans, {"a": np.array([[2, 4]])}) == 2 / 5
    assert measure.agreement(values, {"a": np.array([0.5, 0.3])}) == 1 / 2


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmark")
    weights.write(folder / "weights")
    return folder


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*pkg_resources")
@pytest.mark.parametrize("name", [name for name, row in ROWS.items() if row.peers])
def test_the_peers_give_our_answers(root, name, monkeypatch):
    row, folder = ROWS[name], root / name
    monkeypatch.setenv("SEDLITE_CACHE", str(root))
    folder.mkdir()
    getattr(inputs, row.make)(folder, row.small)
    answer = getattr(ours, row.function)(folder)()
    for peer in row.peers:
        with threadpool_limits():  # restores what a peer sets
            assert measure.agreement(answer, resolve_name(f"benchmarks.peers.{peer.function}")(folder)()) > 0.9


@pytest.mark.slow
def test_the_shared_work_runs_under_jax_without_tensorflow():
    script = """
import sys
sys.modules["tensorflow"] = None
import dataclasses
from benchmarks import largest_cnn
from sed.papers.espi2015 import recipe
recipe.CNN = dataclasses.replace(recipe.CNN, filters=2, hidden_units=(8,))
assert min(largest_cnn.rates(shared=True)) > 0
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=os.environ | {"KERAS_BACKEND": "jax"}, check=True)
