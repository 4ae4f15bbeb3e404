"""Train and export the models that ship, and print the figures for their cards."""

import argparse
from pathlib import Path

from sed.cli.messages import reporting_errors

MODELS = Path(__file__).resolve().parents[1] / "models"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", type=Path, help="the folder that holds the corpus rare/")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where runs are kept (default: %(default)s)")
    arguments = parser.parse_args()
    with reporting_errors():
        from sed import Detector
        from sed.corpora.loading import load
        from sed.evaluation import FileModel, evaluate
        from sed.tflite.export import export
        from sed.training import runs

        corpus = load(arguments.audio / "rare")
        run = runs.train("wang2017", corpus.root, arguments.runs / "wang2017")
        print(export(run, MODELS / "wang2017.tflite", corpus))
        print(evaluate(FileModel(Detector("wang2017")), corpus))


if __name__ == "__main__":
    main()
