"""Train and export the models that ship, and print the figures for their cards."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sed.cli.messages import reporting_errors

if TYPE_CHECKING:
    from sed.corpora.corpus import Corpus

MODELS = Path(__file__).resolve().parents[1] / "models"
NAMES = ("compact", "wang2017", "espi2015")
MAX_ESPI_WEIGHTS = 4_900_000  # one byte each, and room for the rest of a 5 MB file
ESPI_SCHEDULE = {"schedule.epochs": 40, "schedule.learning_rate": 1e-3}


def best_small_cnn(corpus: "Corpus") -> dict[str, Any]:
    """The settings of the CNN of Figure 7 that does best on validation data, among those that fit."""
    from sed.papers.espi2015.experiments import Experiments
    from sed.training.sweep import Workers

    experiments = Experiments(corpus, "laptop", Workers())
    trained = zip(experiments.budget.grid, experiments.cnns(experiments.budget.grid), strict=True)
    merits = {
        cnn: one.outcome.tuned.merit for cnn, one in trained if one.trial.network().count_params() < MAX_ESPI_WEIGHTS
    }
    return max(merits, key=merits.__getitem__)._asdict()


def build(name: str, audio: Path, folder: Path) -> None:
    from sed import Detector
    from sed.corpora.loading import Location
    from sed.evaluation import FileModel, evaluate
    from sed.tflite.export import export
    from sed.training import runs

    speech = str(audio / "office/train/speech") if name == "compact" else None
    location = Location(str(audio / ("office" if name == "espi2015" else "rare")), speech=speech)
    corpus = location.load()
    if name == "espi2015":
        run = runs.train("espi2015-cnn", location, folder, best_small_cnn(corpus) | ESPI_SCHEDULE)
        print(evaluate(run, corpus, brief=True))
    else:
        run = runs.train(name, location, folder)
    print(export(run, MODELS / f"{name}.tflite", corpus, int8=name != "wang2017"), flush=True)
    print(evaluate(FileModel(Detector(name)), corpus))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", type=Path, help="the folder that holds the corpora rare/ and office/")
    parser.add_argument("--only", choices=NAMES, help="build just this model")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where runs are kept (default: %(default)s)")
    arguments = parser.parse_args()
    with reporting_errors():
        for name in [arguments.only] if arguments.only else NAMES:
            build(name, arguments.audio.absolute(), arguments.runs / name)


if __name__ == "__main__":
    main()
