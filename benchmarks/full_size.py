"""Table 5 on a generated replica of TUT Rare 2017 at its real size: 3,000 mixtures of 30 s at 44.1 kHz, 12 GB."""

import argparse
import os
import runpy
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]


def memory_bytes(process: psutil.Process) -> int:
    """Of a process and its workers, mapped features included, with shared pages counted once."""
    total = 0
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.Error):
            total += member.memory_full_info().pss
    return total


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the replica, the cache and the table")
    folder = parser.parse_args().folder
    if not (folder / "replica").exists():
        write = runpy.run_path(str(ROOT / "tests/replicas.py"))["tut_mixtures"]
        with ThreadPoolExecutor() as pool:
            list(
                pool.map(
                    lambda name: write(folder / "draft", [name], count=500, duration_s=30), ["devtrain", "devtest"]
                )
            )
        (folder / "draft").rename(folder / "replica")

    script = [
        sys.executable,
        str(ROOT / "reproduce/wang2017_table5.py"),
        str(folder / "replica"),
        "--paper-contexts-only",
    ]
    started, peak = time.monotonic(), 0
    with subprocess.Popen(
        [*script, "--jobs", "2", "--out", str(folder)], env=os.environ | {"SEDLITE_CACHE": str(folder / "cache")}
    ) as table:
        while table.poll() is None:
            peak = max(peak, memory_bytes(psutil.Process(table.pid)))
            time.sleep(1)
    print(f"{(time.monotonic() - started) / 60:.1f} min, peak memory {peak / 1e9:.2f} GB")
    sys.exit(table.returncode)
