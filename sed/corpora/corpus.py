"""What a corpus is, whatever its layout on disk.

The `repr` of a clip or scene holds everything that decides its samples and labels, and nothing else: it is
what caches and runs are keyed by. Moving a corpus therefore keeps them valid, and editing a file does not.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Protocol

import numpy as np
from cachetools import LRUCache, cached

from sed import audio
from sed.cache import digest
from sed.errors import InputError
from sed.events import Event

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Clip:
    """An audio file, or a stretch of one."""

    path: Path = field(repr=False)
    source: str = field(repr=False)  # clips with the same source are not independent
    content: str  # a digest of the file
    sample_rate: int
    duration_s: float
    span_s: tuple[float, float] | None = None
    channel: int | None = None
    keep_offset: bool = False

    @classmethod
    def open(cls, path: Path, source: str, *, channel: int | None = None, keep_offset: bool = False) -> "Clip":
        with audio.open_file(path) as opened, path.open("rb") as file:
            if opened.duration_s <= 0:
                raise InputError(f"{path}: holds no audio; remove it from the corpus")
            content = hashlib.file_digest(file, "sha256").hexdigest()[:20]
            return cls(path, source, content, opened.sample_rate, opened.duration_s, None, channel, keep_offset)

    @cached(LRUCache(400 << 20, getsizeof=lambda samples: samples.nbytes), lock=Lock())
    def read(self, sample_rate: int) -> np.ndarray:
        """Mono samples, shared between callers and so read-only."""
        start_s, end_s = self.span_s or (0, None)
        samples = audio.read(
            self.path,
            sample_rate,
            start_s=start_s,
            end_s=end_s,
            channel=self.channel,
            keep_offset=self.keep_offset,
        )
        samples.flags.writeable = False
        return samples


class Scene(Protocol):
    """Labelled audio that is made only when it is needed."""

    @property
    def name(self) -> str: ...

    @property
    def source(self) -> str: ...

    @property
    def duration_s(self) -> float: ...

    @property
    def events(self) -> Sequence[Event]: ...

    def render(self, sample_rate: int) -> np.ndarray: ...


@dataclass(frozen=True)
class Recording:
    """A scene that exists as a file."""

    name: str = field(repr=False)
    clip: Clip
    events: tuple[Event, ...]

    @property
    def source(self) -> str:
        return self.clip.source

    @property
    def duration_s(self) -> float:
        return self.clip.duration_s

    def render(self, sample_rate: int) -> np.ndarray:
        return self.clip.read(sample_rate)


@dataclass(frozen=True)
class Split:
    events: dict[str, list[Clip]] = field(default_factory=dict)  # isolated sounds, by label
    backgrounds: list[Clip] = field(default_factory=list)
    busy: list[Clip] = field(default_factory=list)
    speech: list[Clip] = field(default_factory=list)
    recordings: list[Recording] = field(default_factory=list)
    mixtures: dict[str, list[Scene]] = field(default_factory=dict)  # by label, where the corpus prescribes them
    distractors: list[Clip] = field(default_factory=list, repr=False)  # only `compact` hears them, so they key no cache


@dataclass(frozen=True)
class Corpus:
    name: str = field(repr=False)  # as results credit it
    root: Path = field(repr=False)
    labels: tuple[str, ...]
    sample_rate: int
    splits: dict[str, Split]

    @cached_property
    def fingerprint(self) -> str:
        return digest(self)
