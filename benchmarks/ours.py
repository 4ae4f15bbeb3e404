"""Each piece of work through sedlite's Python interface. The answers take the form of the peers'."""

import os
import pickle
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measure import Answer, Work
from sed import Detector, batch, labels


def _detect(model: str, folder: Path) -> Work:
    detector = Detector(model)

    def work() -> Answer:
        answer = {}
        for path, events in batch.run(detector.detect, batch.recordings([folder])):
            for label_index, label in enumerate(detector.info.labels):
                spans_s = [(event.onset, event.offset) for event in events or [] if event.label == label]
                answer[f"{path.name} {label_index}"] = np.rint(np.array(spans_s) / detector.info.hop_s).astype(int)
        return answer

    return work


wang2017, espi2015, compact = (partial(_detect, model) for model in ("wang2017", "espi2015", "compact"))


def mixing(folder: Path) -> Work:
    from sed.corpora.loading import load
    from sed.corpora.mixing import Mixing, mixtures
    from sed.training import features
    from sed.training.settings import Spectrum

    def work() -> Answer:
        with tempfile.TemporaryDirectory() as os.environ["SEDLITE_CACHE"]:
            count = int((folder / "count").read_text())
            frames = features.load(mixtures(load(folder / "corpus"), "train", "gunshot", Mixing(count)), Spectrum())
            return {str(index): frames.values[rows].copy() for index, rows in enumerate(frames.rows[:10])}

    return work


def search(folder: Path) -> Work:
    from sed.decoding.search import Search
    from sed.papers.wang2017.recipe import GRID

    clips = Search(*pickle.loads((folder / "scores.pickle").read_bytes()), hop_s=0.02, collar_s=0.5)  # type: ignore[misc]
    return lambda: {str(index): rate for index, rate in enumerate(clips.error_rates(GRID).ravel())}


def score(folder: Path) -> Work:
    from sed.metrics import dcase, pairing

    def work() -> Answer:
        tables = pairing.pair(labels.read(folder / "reference.tsv"), labels.read(folder / "estimate.tsv"))
        pooled = [scores(*tables).pooled for scores in (dcase.event_scores, dcase.segment_scores)]
        return {"f": np.array([counts.f_score for counts in pooled])}

    return work
