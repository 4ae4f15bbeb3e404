"""Splitting off validation or test data by source, so that no uploader or device is on both sides."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Protocol, TypeVar

from sed.cache import digest
from sed.errors import InputError

SHARE = 0.1


class _Sourced(Protocol):
    @property
    def source(self) -> str: ...


Item = TypeVar("Item", bound=_Sourced)


def held_out_sources(groups: Mapping[str, Sequence[Item]], split: str) -> set[str]:
    """Sources that make up about a tenth of every group, leaving something of each for training."""
    sources = {name: {item.source for item in items} for name, items in groups.items()}
    held: set[str] = set()
    for name, items in groups.items():
        counts = Counter(item.source for item in items)
        wanted = max(round(SHARE * len(items)), 1)
        # Hashing gives an order that is random but fixed. Sources far larger than the share go last.
        for source in sorted(counts, key=lambda source: (counts[source] > 2 * wanted, digest((split, source)))):
            taken = sum(counts[other] for other in held)
            if taken >= wanted or (taken and counts[source] > 2 * wanted):
                break
            if all(others - held - {source} for others in sources.values() if source in others):
                held.add(source)
        if items and not held & sources[name]:
            raise InputError(f"{name}: too few sources to split off {split} data; add files, or a {split}/ folder")
    return held
