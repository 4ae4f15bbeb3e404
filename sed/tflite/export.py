"""A run -> a model file: convert, verify, and only then write."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec.structs import replace

from sed import files, recipes
from sed.corpora.corpus import Corpus
from sed.detector import Detector
from sed.errors import InputError
from sed.evaluation import Evaluation, FileModel, Model, evaluate
from sed.modelfile import ModelInfo, State
from sed.tflite import c_source, graph, signals
from sed.tflite.convert import convert
from sed.tflite.equalise import equalised
from sed.tflite.verify import Check, verify
from sed.training.runs import Run
from sed.training.scorer import Scorer

log = logging.getLogger(__name__)

CALIBRATION_EVENTS, CHECK_EVENTS = 120, 24
# What a large microcontroller, such as an ESP32-S3 or a Cortex-M7, can roughly spare.
BOARD_LIMITS = {
    "bytes of flash": 1 << 20,
    "bytes of arena": 256 << 10,
    "multiply-accumulates a second": 50_000_000,
}


@dataclass(frozen=True)
class Report:
    info: ModelInfo
    size_bytes: int
    operators: list[str]
    multiplies_per_s: int
    check: Check
    evaluation: Evaluation | None

    def __str__(self) -> str:
        info, check = self.info, self.check
        needs = zip(BOARD_LIMITS.items(), (self.size_bytes, check.arena_bytes, self.multiplies_per_s), strict=True)
        excess = ", ".join(f"over {limit:,} {unit}" for (unit, limit), need in needs if need > limit)
        board = f"too large for a microcontroller: {excess}" if excess else "fits a microcontroller with an FPU"
        score_s = info.delay_frames * info.hop_s
        onset_s = score_s + (1 + info.decoding.delay_frames) * info.hop_s
        arena, micro = "an upper bound", "not checked, because tflite-micro is not installed"
        if check.micro_difference is not None:
            arena, micro = "measured on this host", f"within {check.micro_difference:.1e} of LiteRT's reference kernels"
        lines = [
            f"Size:         {self.size_bytes:,} bytes, {info.precision} network",
            f"Operators:    {', '.join(self.operators)}",
            f"Arena:        {check.arena_bytes:,} bytes ({arena})",
            f"Arithmetic:   {self.multiplies_per_s:,} multiply-accumulates per second of audio",
            f"Delay:        {score_s:.2f} s to a score, at most {onset_s:.2f} s to an onset",
            f"LiteRT:       within {check.largest_difference:.1e} of Keras (mean {check.mean_difference:.1e})",
            f"TFLite Micro: {micro}",
            f"Boards:       {board}",
        ]
        if self.evaluation:
            lines += ["", str(self.evaluation)]
        return "\n".join(lines)


def export(
    run: Run,
    path: Path,
    corpus: Corpus | None = None,
    *,
    int8: bool = False,
    per_tensor: bool = False,
    c_source_folder: Path | None = None,
) -> Report:
    """Write a verified model file. `corpus` gives real audio to check and score on, and int8 needs it."""
    rate = run.info.sample_rate
    probe, calibration = [signals.synthetic(rate)], None
    if corpus is not None:
        protocol = recipes.protocol(run.recipe)
        probe = signals.excerpts(protocol.scenes(run.recipe, corpus, "validation"), rate, CHECK_EVENTS) + probe
        if int8:
            training = protocol.scenes(run.recipe, corpus, "train")
            calibration = signals.at_many_levels(signals.excerpts(training, rate, CALIBRATION_EVENTS))
    elif int8:
        raise InputError("int8 is calibrated on the training corpus, which was not found; name it with --corpus")

    models: dict[str, Model] = {"Keras": run}
    states = tuple(State(name, f"next_{name}", shape) for name, shape in run.model.state_shapes.items())
    for recordings in [None, calibration] if int8 else [None]:
        info = replace(run.info, states=states, precision="float32" if recordings is None else "int8")
        log.info("Converting and checking the %s model", info.precision)
        scorer = run.model if recordings is None else _ready_for_int8(run, recordings)
        content = graph.finish(convert(scorer, recordings, per_tensor=per_tensor), info)
        check = verify(content, run.model, np.concatenate(probe))
        models[info.precision] = FileModel(Detector(content))
    evaluation = _side_by_side(models, corpus) if corpus else None

    if c_source_folder is not None:
        c_source.write(content, check.arena_bytes, c_source_folder)
    files.write(path, content)
    model = graph.unpack(content)
    multiplies_per_s = round(graph.multiplies_per_frame(model) / info.hop_s)
    return Report(info, len(content), graph.operators(model), multiplies_per_s, check, evaluation)


def _ready_for_int8(run: Run, recordings: list[np.ndarray]) -> Scorer:
    networks = {name: equalised(run.networks[name], spectrum, recordings) for name, spectrum in run.spectra.items()}
    return recipes.method(run.recipe).scorer(run.recipe, networks)


def _side_by_side(models: dict[str, Model], corpus: Corpus) -> Evaluation:
    log.info("Scoring each form on the validation split")
    results = {name: evaluate(model, corpus, "validation", brief=True) for name, model in models.items()}
    table = pd.concat({name: result.table for name, result in results.items()}, names=["model", "row"])
    return results["Keras"]._replace(table=table.reset_index().sort_values("row", kind="stable").drop(columns="row"))
