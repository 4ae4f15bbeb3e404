"""Every command's arguments. Nothing heavy is imported, so help and mistakes are answered at once."""

import argparse
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from sed import __version__
from sed.detector import DEFAULT_MODEL
from sed.labels import FORMATS


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}; see `{self.prog} --help`\n")


def positive(kind: Callable[[str], Any]) -> Callable[[str], Any]:
    def positive_number(text: str) -> Any:
        if not 0 < (value := kind(text)) < math.inf:
            raise ValueError(text)
        return value

    return positive_number


def setting(text: str) -> tuple[str, Any]:
    """NAME=VALUE, where the value is JSON or a bare word."""
    name, value = text.split("=", 1)
    try:
        return name, json.loads(value)
    except json.JSONDecodeError:
        return name, value


def add_corpus_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--backgrounds", type=Path, metavar="DIR", help="take the backgrounds from this folder")
    command.add_argument("--speech", type=Path, metavar="DIR", help="take the speech from this folder")
    command.add_argument("--channel", type=int, metavar="N", help="use only this channel, counted from 0")
    command.add_argument("--evaluation-set", action="store_true", help="TUT Rare 2017: test on it instead of devtest")
    command.add_argument("--unpatched", action="store_true", help="TUT Rare 2017: undo the June 2017 patch")


def _add_operating_point(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--false-alarms", type=float, metavar="PER_HOUR",
        help="compact models: use the thresholds that gave this many a class on validation data",
    )  # fmt: skip


def _add_model_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--model", default=DEFAULT_MODEL, help="a shipped model or a .tflite file (default: %(default)s)"
    )
    command.add_argument("--classes", metavar="A,B", help="report only these classes")
    _add_operating_point(command)


def parser() -> Parser:
    top = Parser(prog="sedlite", description="Train, score, export and run sound event detectors.")
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str, extra: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(extra=extra)
        return command

    demo = add("demo", "train, score, export and detect on toy sounds, offline", "train")
    demo.add_argument("--out", type=Path, default=Path("sedlite-demo"), metavar="DIR", help="default: %(default)s")

    download = add("download", "fetch and unpack an official corpus", "analysis")
    download.add_argument("name", choices=("tut-rare-2017", "tut-rare-2017-evaluation", "dcase2016-task2"))
    download.add_argument("folder", type=Path, metavar="DIR")

    mix = add("mix", "write a corpus's mixtures as WAV files, with their labels", "analysis")
    mix.add_argument("corpus", type=Path)
    mix.add_argument("--out", type=Path, required=True, metavar="DIR")
    mix.add_argument("--split", choices=("train", "validation", "test"), default="test", help="default: test")
    mix.add_argument("--count", type=positive(int), help="mixtures per class (default: as in training and evaluation)")
    mix.add_argument("--seed", type=int, help="draw other mixtures than training and evaluation do")
    mix.add_argument("--busy", action="store_true", help="mix into the busy backgrounds")
    add_corpus_options(mix)

    train = add("train", "train a recipe; the same command again resumes", "train")
    train.add_argument(
        "recipe", help="compact, wang2017, dcase2017-baseline, espi2015-dnn, espi2015-multires or espi2015-cnn"
    )
    train.add_argument("corpus", type=Path)
    train.add_argument("--out", type=Path, required=True, metavar="RUN")
    train.add_argument("--epochs", type=positive(int), metavar="N")
    train.add_argument("--seed", type=int, metavar="N")
    train.add_argument(
        "--set", type=setting, action="append", default=[], metavar="NAME=VALUE",
        help="change any setting, such as dropout=0.1 or contexts.gunshot=15",
    )  # fmt: skip
    add_corpus_options(train)

    evaluate = add("evaluate", "score a run, a .tflite file or a shipped model on a corpus", "analysis")
    evaluate.add_argument("model")
    evaluate.add_argument("corpus", type=Path)
    evaluate.add_argument("--split", choices=("validation", "test"), default="test", help="default: test")
    evaluate.add_argument("--json", action="store_true", help="print JSON")
    evaluate.add_argument("--plot", type=Path, metavar="FILE.png", help="draw recall against false alarms")
    _add_operating_point(evaluate)
    add_corpus_options(evaluate)

    export = add("export", "convert a run to one verified .tflite file", "train")
    export.add_argument("run", type=Path)
    export.add_argument("--out", type=Path, required=True, metavar="FILE.tflite")
    export.add_argument("--int8", action="store_true", help="quantise the network; the front end stays float32")
    export.add_argument(
        "--per-tensor",
        action="store_true",
        help="with --int8: one scale per weight tensor, for older runtimes",
    )
    export.add_argument("--c-source", type=Path, metavar="DIR", help="also write a C++ header for firmware")
    export.add_argument("--corpus", type=Path, help="where the training corpus is now, if it has moved")
    _add_operating_point(export)

    detect = add("detect", "find events in audio files or folders", "analysis")
    detect.add_argument("audio", type=Path, nargs="+")
    _add_model_options(detect)
    detect.add_argument("--one-event", action="store_true", help="for 30 s clips: at most one event per class")
    detect.add_argument("--out", type=Path, metavar="PATH", help="write the events here instead of printing them")
    detect.add_argument("--format", choices=FORMATS, help="default: csv or json if --out ends so, otherwise tsv")
    detect.add_argument("--scores", type=Path, metavar="PATH", help="write every frame's scores as CSV")
    detect.add_argument("--plot", action="store_true", help="draw each file as NAME.png, beside --out or here")

    listen = add("listen", "report events as they happen, from a microphone or PCM on standard input", "live")
    _add_model_options(listen)
    listen.add_argument("--device", help="a microphone's number, part of its name, or 'default'")
    listen.add_argument(
        "--rate", type=positive(int), metavar="HZ", help="default: the device's, or for raw PCM the model's"
    )
    listen.add_argument("--channels", type=positive(int), default=1, metavar="N")
    listen.add_argument("--json", action="store_true", help="print JSON lines")

    score = add("score", "compare two label files", "analysis")
    score.add_argument("reference", type=Path)
    score.add_argument("estimate", type=Path)
    score.add_argument("--collar", type=positive(float), default=0.5, metavar="S", help="for onsets (default: 0.5 s)")
    score.add_argument("--json", action="store_true", help="print JSON")
    return top
