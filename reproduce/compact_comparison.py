"""The compact detector against both papers' systems: the shipped files on rare sounds, and in the meeting room."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from sed import Detector, cache, modelfile, recipes, threads
from sed.cli.reproduce import Result, main
from sed.corpora.corpus import Corpus, Scene
from sed.corpora.loading import load
from sed.corpora.mixing import Mixing
from sed.evaluation import FileModel, challenge
from sed.metrics import dcase
from sed.papers.espi2015 import protocol
from sed.papers.espi2015.experiments import TABLE2_CNNS, Experiments
from sed.training import runs

log = logging.getLogger(__name__)

SMOKE = {"schedule.epochs": 1, "epoch_batches": 2, "dilations": [], "mixing.validation": 2}

Row = tuple[str, str, float, float]  # a corpus, a measure, and its value for compact and for the paper's system


class Quieter(FileModel):
    """The same file, hearing everything 30 dB lower."""

    def score_scenes(self, scenes: Sequence[Scene]) -> list[np.ndarray]:
        rate = self.info.sample_rate
        quieter = ((scene.render(rate) * 10 ** (-30 / 20), rate) for scene in scenes)
        return list(threads.in_order(self._detector.scores, quieter))


def on_rare_sounds(corpus: Corpus, mixing: Mixing) -> Iterator[Row]:
    names = ("compact", "wang2017")
    for level, kind in (("", FileModel), (", 30 dB quieter", Quieter)):
        tables = (challenge.evaluate(kind(Detector(name)), corpus, "test", mixing).table for name in names)
        for ours, theirs in zip(*(t[t.event_class == "average"].itertuples() for t in tables), strict=True):
            yield (
                corpus.name,
                f"error rate: {ours.condition}, {ours.decoding}{level}",
                ours.error_rate,
                theirs.error_rate,
            )
    ours, theirs = (modelfile.locate(name).stat().st_size / 1000 for name in names)
    yield corpus.name, "kilobytes", ours, theirs


def in_the_meeting_room(experiments: Experiments) -> Iterator[Row]:
    corpus, changes = experiments.corpus, SMOKE if experiments.budget_name == "smoke" else {}
    cnns = [*experiments.cnns([*experiments.budget.grid, *TABLE2_CNNS]), experiments.long_run()]
    best = max(cnns, key=lambda cnn: cnn.outcome.tuned.merit)
    log.info("Validation's best CNN is %s, after %d epochs", best.trial.name, len(best.trial.history.epochs))

    settings = recipes.settings(recipes.override(recipes.named("compact"), changes))
    run = runs.train("compact", corpus.root, cache.entry("runs", (settings, corpus.fingerprint)), changes)
    found = [run.info.events(scores) for scores in run.score_scenes(experiments.test_scenes)]
    ours, theirs = protocol.score(experiments.test_scenes, found, corpus.labels), experiments.score([best])
    yield corpus.name, "AED-acc", ours.aed_acc, theirs.aed_acc
    yield corpus.name, "event F, one to one", ours.event_f, theirs.event_f
    yield corpus.name, "frame-score", ours.frame_score, theirs.frame_score
    yield (
        corpus.name,
        "million weights",
        run.networks["compact"].count_params() / 1e6,
        best.trial.network().count_params() / 1e6,
    )


def comparison(experiments: Experiments, rare: Path | None) -> Result:
    rows = list(in_the_meeting_room(experiments))
    if rare:
        rows += on_rare_sounds(load(rare), Mixing(test=4) if experiments.budget_name == "smoke" else Mixing())
    table = pd.DataFrame(rows, columns=["corpus", "measure", "compact", "baseline"])
    described = (
        f"the baseline is the Espi CNN that validation picks, the long run included ({experiments.protocol}), and on"
        f" rare sounds the shipped wang2017 (test mixtures, the mean of the classes; {dcase.event_protocol()})"
    )
    return Result("The compact detector against the papers' systems", described, table)


if __name__ == "__main__":
    main(__file__, Experiments, comparison, {"rare": "also score the shipped models on this corpus of rare sounds"})
