"""sedlite demo: the whole path, on sounds that are made on the spot."""

import logging
from argparse import Namespace

from sed import labels, plots
from sed.corpora import toy
from sed.corpora.loading import load
from sed.corpora.mixing import Mixing, mixtures
from sed.corpora.writing import write_scenes
from sed.detector import Detector
from sed.evaluation import evaluate
from sed.tflite.export import export
from sed.training import runs

log = logging.getLogger(__name__)

SETTINGS = {
    "mixing.train": 160,
    "mixing.validation": 60,
    "mixing.test": 60,
    "mixing.duration_s": 10,
    "schedule.epochs": 4,
}


def run(arguments: Namespace) -> None:
    out = arguments.out
    log.info("1. Synthesising toy sounds in %s", out / "toy")
    corpus = load(toy.write(out / "toy"))
    log.info("2. Training Wang & Li's three networks")
    trained = runs.train("wang2017", corpus.root, out / "run", SETTINGS)
    log.info("3. Scoring them. These are toy figures, not the paper's")
    print(evaluate(trained, corpus), end="\n\n")
    log.info("4. Exporting %s", out / "toy.tflite")
    print(export(trained, out / "toy.tflite", corpus), end="\n\n")

    log.info("5. Detecting with the exported file")
    detector = Detector(out / "toy.tflite")
    for label in corpus.labels:
        scene = next(scene for scene in mixtures(corpus, "test", label, Mixing(duration_s=10)) if scene.events)
        truth = write_scenes([scene], out / label, corpus.sample_rate)
        recording = out / label / scene.name
        scores = detector.scores(recording)
        found = detector.events(scores)
        plots.detection(recording, scores, found, detector.info, out / f"{label}.png")
        print(labels.render(dict.fromkeys(truth, found), header=label == corpus.labels[0]), end="", flush=True)
        log.info("   The %s really starts at %.2f s. See %s", label, scene.events[0].onset, out / f"{label}.png")
