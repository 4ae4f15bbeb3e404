"""The DCASE scores, as sed_eval defines them. It also does the matching of events.

Both tables must name the same recordings and spell labels alike: `pairing.pair` sees to that for label files.
Every rate derives from the counts, and is defined even when a table is empty.
"""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from sed.events import Event, Table

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # about its own use of pkg_resources
    from sed_eval import sound_event

COLLAR_S = 0.5
SEGMENT_S = 1.0


@dataclass(frozen=True)
class Counts:
    references: int
    detections: int
    hits: int
    substitutions: int = 0

    @property
    def deletions(self) -> int:
        return self.references - self.hits - self.substitutions

    @property
    def insertions(self) -> int:
        return self.detections - self.hits - self.substitutions

    @property
    def error_rate(self) -> float:
        """Wang & Li's equation 4. Without references, each insertion counts as one whole error."""
        return (self.substitutions + self.deletions + self.insertions) / max(self.references, 1)

    @property
    def f_score(self) -> float:
        """Equation 5, 2PR / (P + R), in counts. Rightly finding nothing scores 1."""
        total = self.references + self.detections
        return 2 * self.hits / total if total else 1.0

    def as_dict(self) -> dict[str, float]:
        names = (
            "error_rate",
            "f_score",
            "references",
            "detections",
            "hits",
            "substitutions",
            "deletions",
            "insertions",
        )
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Scores:
    protocol: str
    pooled: Counts
    classes: dict[str, Counts]  # of every label in either table: one that is never predicted stays, with F = 0

    @property
    def class_average(self) -> dict[str, float]:
        counts = list(self.classes.values()) or [self.pooled]
        return {
            "error_rate": fmean(c.error_rate for c in counts),
            "f_score": fmean(c.f_score for c in counts),
        }

    def as_dict(self) -> dict[str, Any]:
        return self.pooled.as_dict() | {
            "protocol": self.protocol,
            "class_average": self.class_average,
            "classes": {label: counts.as_dict() for label, counts in self.classes.items()},
        }


def event_protocol(collar_s: float = COLLAR_S) -> str:
    return f"event-based (sed_eval), onset only, {collar_s:g} s collar"


def event_scores(reference: Table, estimate: Table, *, collar_s: float = COLLAR_S) -> Scores:
    """One-to-one matches of onsets that have the same label and lie within the collar."""
    labels = _labels(reference, estimate)
    metric = sound_event.EventBasedMetrics(list(map(_tagged, labels)), t_collar=collar_s, evaluate_offset=False)
    for name in reference:
        for references, detections in _clusters(reference[name], estimate[name], collar_s):
            metric.evaluate(_rows(references), _rows(detections))

    def counts(totals: dict[str, float]) -> Counts:
        return Counts(*(int(totals.get(key, 0)) for key in ("Nref", "Nsys", "Ntp", "Nsubs")))

    classes = {label: counts(metric.class_wise[_tagged(label)]) for label in labels}
    return Scores(event_protocol(collar_s), counts(metric.overall), classes)


def segment_scores(reference: Table, estimate: Table, *, segment_s: float = SEGMENT_S) -> Scores:
    """Which labels are active in each segment. These are sed_eval's counts, without its Python loop over segments."""
    rows = {label: row for row, label in enumerate(_labels(reference, estimate))}
    totals, substitutions = np.zeros((3, len(rows)), int), 0
    for name in reference:
        sides = reference[name], estimate[name]
        end_s = max((event.offset for events in sides for event in events), default=0)
        active = np.zeros((3, len(rows), math.ceil(end_s / segment_s)), bool)  # in the reference, the estimate, both
        for side, events in enumerate(sides):
            for onset, offset, label in events:
                active[side, rows[label], math.floor(onset / segment_s) : math.ceil(offset / segment_s)] = True
        active[2] = active[0] & active[1]
        totals += active.sum(axis=2)
        references, detections, hits = active.sum(axis=1)
        substitutions += int((np.minimum(references, detections) - hits).sum())
    classes = {label: Counts(*totals[:, row].tolist()) for label, row in rows.items()}
    pooled = replace(Counts(*totals.sum(axis=1).tolist()), substitutions=substitutions)
    return Scores(f"segment-based, {segment_s:g} s segments", pooled, classes)


def _clusters(references: list[Event], detections: list[Event], collar_s: float) -> Iterator[tuple[list[Event], ...]]:
    """sed_eval's matching is quadratic, but nothing matches across a gap wider than the collar: cut there."""
    cluster: tuple[list[Event], ...] = ([], [])
    previous_s = 0.0
    for event, side in sorted([(event, 0) for event in references] + [(event, 1) for event in detections]):
        if event.onset - previous_s > collar_s and len(cluster[0]) + len(cluster[1]) >= 16:
            yield cluster
            cluster = ([], [])
        cluster[side].append(event)
        previous_s = event.onset
    if any(cluster):
        yield cluster


def _labels(*tables: Table) -> list[str]:
    return sorted({event.label for table in tables for events in table.values() for event in events})


def _tagged(label: str) -> str:
    """sed_eval strips labels, and drops events whose label is empty or reads "none"."""
    return f"<{label}>"


def _rows(events: list[Event]) -> list[dict[str, Any]]:
    return [{"onset": event.onset, "offset": event.offset, "event_label": _tagged(event.label)} for event in events]
