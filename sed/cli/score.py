"""sedlite score"""

import json
import math
from argparse import Namespace

from sed import labels, tables
from sed.metrics import dcase
from sed.metrics.pairing import pair


def run(arguments: Namespace) -> None:
    reference, estimate = pair(labels.read(arguments.reference), labels.read(arguments.estimate))
    by_event = dcase.event_scores(reference, estimate, collar_s=arguments.collar)
    by_segment = dcase.segment_scores(reference, estimate)
    if arguments.json:
        details = {"recordings": len(reference), "segment_based": by_segment.as_dict()}
        print(json.dumps(by_event.as_dict() | details, indent=2))
        return
    for scores in (by_event, by_segment):
        rows = [{"class": label} | counts.as_dict() for label, counts in scores.classes.items()]
        rows += [
            {"class": "pooled"} | scores.pooled.as_dict(),
            {"class": "class average"} | scores.class_average,
        ]
        table = {column: [row.get(column, math.nan) for row in rows] for column in rows[0]}  # pandas is slow to import
        print(f"{scores.protocol}; {len(reference)} recording(s)\n{tables.as_text(table)}\n")
