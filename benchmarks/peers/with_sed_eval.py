"""Scoring, and choosing a rule, by calling sed_eval directly."""

import pickle
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from scipy import ndimage
from sed_eval import sound_event

from benchmarks.measure import Answer, Work
from benchmarks.rows import CANDIDATE_STEP
from sed.papers.wang2017.recipe import GRID


def _event(onset_s: float, offset_s: float, label: str = "event") -> dict[str, object]:
    return {"onset": onset_s, "offset": offset_s, "event_label": label}


def search(folder: Path) -> Work:
    clips, onsets_s = pickle.loads((folder / "scores.pickle").read_bytes())

    def error_rate(median: int, beta: float, threshold: float) -> np.ndarray:
        metric = sound_event.EventBasedMetrics(["event"], t_collar=0.5, evaluate_offset=False)
        for scores, own_s in zip(clips, onsets_s, strict=True):
            above = (scores > threshold + beta * scores.mean()).astype(np.float32)
            active_s = 0.02 * np.flatnonzero(ndimage.uniform_filter1d(above, median, mode="constant") > 0.5)
            found = [_event(round(active_s[0], 2), active_s[-1] + 0.02)] if len(active_s) else []
            metric.evaluate([_event(onset_s, onset_s + 1) for onset_s in own_s], found)
        return np.array(metric.results_overall_metrics()["error_rate"]["error_rate"])

    candidates = list(enumerate(product(GRID.median_frames, GRID.betas, GRID.thresholds)))[::CANDIDATE_STEP]
    return lambda: {str(index): error_rate(*candidate) for index, candidate in candidates}


def score(folder: Path) -> Work:
    def read(name: str) -> dict[str, list[dict[str, object]]]:
        by_file = defaultdict(list)
        for line in (folder / name).read_text().splitlines():
            file, onset_s, offset_s, label = line.split("\t")
            by_file[file].append(_event(float(onset_s), float(offset_s), label))
        return by_file

    def work() -> Answer:
        reference, estimate = read("reference.tsv"), read("estimate.tsv")
        labels = list({event["event_label"] for events in reference.values() for event in events})
        by_event = sound_event.EventBasedMetrics(labels, t_collar=0.5, evaluate_offset=False)
        metrics = [by_event, sound_event.SegmentBasedMetrics(labels)]
        for file, metric in product(reference, metrics):
            metric.evaluate(reference[file], estimate[file])
        return {"f": np.array([metric.results_overall_metrics()["f_measure"]["f_measure"] for metric in metrics])}

    return work
