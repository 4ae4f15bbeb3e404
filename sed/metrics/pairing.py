"""Lining up two label files that may spell their recordings and labels differently."""

import logging
import posixpath
import unicodedata
from collections import defaultdict

from sed.errors import InputError
from sed.events import Table
from sed.labels import UNNAMED

log = logging.getLogger(__name__)


def pair(reference: Table, estimate: Table) -> tuple[Table, Table]:
    """Both tables over the same recordings, spelt as in the reference. None is dropped."""
    spellings: dict[str, str] = {}
    reference, estimate = _normalised(reference, spellings), _normalised(estimate, spellings)
    renamed = _matches(reference.keys() - estimate.keys(), estimate.keys() - reference.keys())
    for one, other, role in ((reference, estimate, "reference"), (estimate, reference, "estimate")):
        if UNNAMED in one and UNNAMED not in other and len(other) > 1:
            raise InputError(
                f"the {role} names no recording, but the other file has {len(other)}; add a filename column"
            )
    if len(reference) == len(estimate) == 1 and UNNAMED in reference | estimate:
        renamed = dict(zip(estimate, reference, strict=True))
    estimate = {renamed.get(name, name): events for name, events in estimate.items()}

    for one, other, role, fate in (
        (reference, estimate, "reference", "missed"),
        (estimate, reference, "estimate", "inserted"),
    ):
        if alone := sorted(one.keys() - other.keys()):
            log.warning(
                "%d recording(s) are only in the %s, such as %r; their events count as %s",
                len(alone),
                role,
                alone[0],
                fate,
            )
    names = reference | estimate
    return {name: reference.get(name, []) for name in names}, {name: estimate.get(name, []) for name in names}


def _normalised(table: Table, spellings: dict[str, str]) -> Table:
    """Paths with forward slashes and no dots; labels as first spelt, ignoring case and surrounding spaces."""
    merged: Table = {}
    for name, events in table.items():
        path = name and posixpath.normpath(unicodedata.normalize("NFC", name).replace("\\", "/"))
        merged.setdefault(path, []).extend(
            event._replace(
                label=spellings.setdefault(
                    unicodedata.normalize("NFKC", event.label).strip().casefold(), event.label.strip()
                )
            )
            for event in events
        )
    return merged


def _matches(references: set[str], estimates: set[str]) -> dict[str, str]:
    """Estimate name -> reference name, where one is the end of the other's path, with or without its extension."""
    links = {(long, short) for long in estimates for short in _endings(long) & references}
    links |= {(short, long) for long in references for short in _endings(long) & estimates}
    partners = defaultdict(list)
    for estimate, reference in sorted(links):
        partners["estimate", estimate].append(reference)
        partners["reference", reference].append(estimate)
    for (role, name), others in partners.items():
        if len(others) > 1:
            raise InputError(f"{name!r} in the {role} could be {others[0]!r} or {others[1]!r}; give its folder too")
    return dict(links)


def _endings(path: str) -> set[str]:
    parts = path.split("/")
    endings = {"/".join(parts[start:]) for start in range(max(len(parts) - 64, 0), len(parts))}
    return endings | {posixpath.splitext(ending)[0] for ending in endings}
