"""The table scripts at the smoke budget, on toy sounds and on replicas of the official corpora."""

import os
import runpy
import subprocess
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
import replicas

from sed import InputError
from sed.papers.espi2015.experiments import BALANCED_PART, GRID
from sed.training import sweep

SCRIPTS = Path(__file__).parents[1] / "reproduce"


@pytest.fixture
def reproduce(tmp_path, monkeypatch, capsys):
    def script(name, *arguments):
        words = [str(word) for word in (*arguments, "--budget", "smoke", "--out", tmp_path / "out")]
        monkeypatch.setattr(sys, "argv", [name, *words])
        runpy.run_path(str(SCRIPTS / f"{name}.py"), run_name="__main__")
        script.printed = capsys.readouterr()
        return pd.read_csv(tmp_path / "out" / f"{name}.csv")

    return script


def test_a_table_stands_beside_the_published_one_and_records_how_it_was_made(reproduce, tmp_path):
    table = reproduce("wang2017_table4")
    assert table.paper_error_rate.tolist() == [0.30, 0.20, 0.60] and table.error_rate.notna().all()
    assert "toy sounds" in reproduce.printed.err and "Training them takes roughly" in reproduce.printed.err
    page = (tmp_path / "out/wang2017_table4.md").read_text()
    assert all(
        f"- {fact}: " in page for fact in ("Corpus", "Protocol", "Budget", "Seeds", "Updates", "Versions", "Machine")
    )
    assert (tmp_path / "out/wang2017_table4.png").exists()
    assert reproduce("wang2017_table4").equals(table) and "3 finished earlier, 0 to do" in reproduce.printed.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "n_rows"),
    [
        *{"wang2017_table2": 6, "wang2017_table3": 3, "wang2017_table5": 8, "wang2017_table6": 8}.items(),
        *{"wang2017_ablation": 56, "wang2017_claims": 15, "espi2015_table2": 8, "espi2015_table3": 4}.items(),
        *{"espi2015_figure2": 2, "espi2015_figures4to6": 10, "espi2015_figure7": 7}.items(),
        *{"espi2015_long_run": 1, "espi2015_neighbours": 6}.items(),
    ],
)
def test_every_script(reproduce, name, n_rows):
    table = reproduce(name)
    ours = table.filter(regex="^(?!paper_|context_frames)(?!.*_sd$)").select_dtypes("number")
    assert len(table) == n_rows and ours.size and ours.notna().all(axis=None)


@pytest.mark.slow
@pytest.mark.parametrize(
    "build",
    [
        partial(
            replicas.tut_sources, sizes={"devtrain": (9, 6, 6, 6), "devtest": (4, 3, 3, 3)}, screened=["devtest_1"]
        ),
        partial(replicas.tut_mixtures, subsets=["devtrain", "devtest"], patched=True),
        partial(replicas.tut_mixtures, subsets=["devtrain", "devtest"], baseline=True),
    ],
    ids=["sources", "ready-made", "baseline"],
)
def test_on_tut_replicas(reproduce, tmp_path, build):
    root = build(tmp_path / "tut")
    assert len(reproduce("wang2017_table2", root)) == 6
    assert reproduce("wang2017_table4", root).error_rate.notna().all()
    assert "TUT Rare Sound Events 2017 (devtest" in reproduce.printed.out


@pytest.mark.slow
def test_the_compact_detector_stands_beside_both_papers(reproduce, corpus):
    table = reproduce("compact_comparison", "--rare", corpus.root).set_index("measure")
    assert {"AED-acc", "error rate: backgrounds, one event, 30 dB quieter"} < set(table.index)
    assert table.notna().all(axis=None) and table.compact["kilobytes"] < table.baseline["kilobytes"]


@pytest.mark.slow
def test_on_a_dcase_2016_replica(reproduce, tmp_path):
    table = reproduce("espi2015_table3", replicas.dcase2016(tmp_path / "2016"))
    assert table.event_class.tolist() == ["doorslam", "keys", "phone", "all"]
    assert table.paper_frame_score_percent_10ms.tolist() == [29.70, 12.90, 53.58, 69.20]


def test_the_laptops_part_of_the_cnn_grid_is_balanced():
    assert len(set(GRID)) == 108 and len(set(BALANCED_PART)) == 12 and set(BALANCED_PART) < set(GRID)
    for factor in range(3):
        assert set(Counter((cnn[factor], cnn[3:]) for cnn in BALANCED_PART).values()) == {1}


def dies(path, times):
    with path.open("a") as tally:
        tally.write("x")
    if path.stat().st_size <= times:
        os._exit(1)


def test_a_lost_job_is_retried_or_reported_while_the_rest_go_on(tmp_path):
    jobs = {name: partial(dies, tmp_path / name, times) for name, times in (("always", 9), ("once", 1), ("never", 0))}
    with pytest.raises(InputError, match=r"1 of 3 runs failed.* always"):
        sweep.run(jobs, sweep.Workers(2))
    assert [(tmp_path / name).read_text() for name in jobs] == ["xxx", "xx", "x"]


@pytest.mark.slow
def test_a_dask_sweep_gives_the_local_table_when_a_worker_is_killed(corpus, tmp_path, monkeypatch):
    from distributed import Client, LocalCluster

    def start(name, *options):
        script = [SCRIPTS / "wang2017_table5.py", corpus.root, "--budget", "smoke", "--out", tmp_path / name, *options]
        return subprocess.Popen([sys.executable, *script])

    monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", "1")
    monkeypatch.setenv("SEDLITE_CACHE", str(tmp_path / "local cache"))
    assert start("local", "--jobs", "2").wait(300) == 0

    monkeypatch.setenv("SEDLITE_CACHE", str(tmp_path / "shared cache"))
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        victim, pid = client.run(os.getpid).popitem()
        sweeping = start("dask", "--scheduler", cluster.scheduler_address)
        while not (client.processing()[victim] and list(tmp_path.glob("shared cache/features/*/frames.json"))):
            assert sweeping.poll() is None
            time.sleep(0.05)
        os.kill(pid, 9)
        assert sweeping.wait(300) == 0
    for name in ("wang2017_table5.csv", "wang2017_table5_runs.csv"):
        assert (tmp_path / "dask" / name).read_text() == (tmp_path / "local" / name).read_text()
