"""The evaluation of DCASE 2017 Task 2: each class is scored on its own mixtures, and the classes are averaged."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from sed.corpora.corpus import Corpus
from sed.corpora.mixing import Mixing
from sed.evaluation import errors
from sed.evaluation.heard import Heard, hear, scene_sets
from sed.evaluation.models import Evaluation, Model
from sed.metrics import alarms, dcase, intervals


def evaluate(model: Model, corpus: Corpus, split: str, mixing: Mixing, *, brief: bool = False) -> Evaluation:
    """Scores under both decodings. `brief` gives only the averages, and leaves out the busy backgrounds."""
    sets = scene_sets(corpus, split, [label for label in model.info.labels if label in corpus.labels], mixing)
    heard = hear(model.score_scenes, model.info, (one for one in sets if not (brief and one[0] == "busy")))
    protocol = (
        f"{split} split of {corpus.name}, each class on its own mixtures (up to {getattr(mixing, split)});"
        f" {dcase.event_protocol()}; 95 % intervals over sources; segment scores on {dcase.SEGMENT_S:g} s segments"
    )
    table = _scores(heard)
    if brief:
        return Evaluation(protocol, table[table.event_class == "average"], {})
    details = {
        "recall_by_event_to_background_ratio": errors.recall_by_ratio(heard),
        "share_of_events_that_set_off_another_class": errors.cross_triggers(heard),
        "worst_errors": errors.worst_errors(heard),
    }
    return Evaluation(protocol, table, details, partial(errors.plot_curves, heard))


def _scores(heard: list[Heard]) -> pd.DataFrame:
    rows = []
    for condition, decoding in product(sorted({one.condition for one in heard}), ("one event", "streaming")):
        if (condition, decoding) == ("recordings", "one event"):
            continue
        own = [one for one in heard if one.condition == condition]
        classes = pd.DataFrame(_score_class(one, decoding == "one event", seed) for seed, one in enumerate(own))
        average = {column: np.mean(classes[column].tolist(), axis=0) for column in classes}
        for label, row in zip(
            [*(one.label for one in own), "average"], [*classes.to_dict("records"), average], strict=True
        ):
            low, high = intervals.interval(row.pop("draws"))
            keys = {"condition": condition, "decoding": decoding, "event_class": label}
            rows.append(keys | {"error_rate": row["error_rate"], "low": low, "high": high} | row)
    return pd.DataFrame(rows)


def _score_class(heard: Heard, one_event: bool, seed: int) -> dict[str, Any]:
    detections = heard.detect(heard.label, one_event=one_event)
    names = [scene.name for scene in heard.scenes]
    tables = dict(zip(names, heard.references, strict=True)), dict(zip(names, detections, strict=True))
    by_event, by_segment = dcase.event_scores(*tables).pooled, dcase.segment_scores(*tables).pooled
    matchings = list(map(alarms.match, heard.references, detections))
    counts, references = np.array([[m.errors for m in matchings]]), np.array([len(own) for own in heard.references])
    return {
        "error_rate": by_event.error_rate,
        "f_score": by_event.f_score,
        **heard.operating_point(matchings),
        "segment_error_rate": by_segment.error_rate,
        "segment_f_score": by_segment.f_score,
        "draws": intervals.resampled_error_rates(counts, references, [s.source for s in heard.scenes], seed=seed),
    }
