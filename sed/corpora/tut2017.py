"""TUT Rare Sound Events 2017, from ready-made mixtures where they are present and otherwise from its sources.

Files are found by name anywhere below the root, because the archives and the challenge's baseline each nest them
differently.
"""

import logging
import os
from collections import defaultdict
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
import numpy as np
import yaml

from sed import labels
from sed.corpora.corpus import Clip, Corpus, Recording, Scene, Split
from sed.corpora.holdout import held_out_sources
from sed.corpora.mixing import draw
from sed.errors import InputError
from sed.labels import rows

log = logging.getLogger(__name__)

CLASSES = ("babycry", "glassbreak", "gunshot")
SEEDS = {"devtrain": 42, "devtest": 42, "evaltest": 13}
MIXTURES, DURATION_S = 500, 30.0
OFFICIAL_HASHES = ("20b255387a2d0cddc0a3dff5014875e7", "bbb81504db15a03680a0044474633b67")
# The June 2017 patch removed the official mixtures whose backgrounds hold real cries, and renamed their files.
PATCHED_OUT = {
    ("devtrain", "babycry"): {66, 67, 99, 145, 152, 164, 216, 332, 392},
    ("devtest", "babycry"): {38, 154, 161, 225},
}
RETIRED = "_old_dontuse"


class _Recipe(msgspec.Struct):
    mixture_audio_filename: str = ""
    bg_path: str = ""
    event_path: str = ""


class _Background(msgspec.Struct):
    filepath: str


class _SourceEvent(msgspec.Struct):
    audio_filename: str
    segment: tuple[float, float]


class _YamlLoader(yaml.CSafeLoader):
    """The lists were written by Python 2."""


_YamlLoader.add_constructor("tag:yaml.org,2002:python/unicode", lambda loader, node: node.value)


def recognises(root: Path) -> bool:
    names = _Files(root).by_name
    return any(f"event_list_{subset}_babycry.csv" in names or f"events_{subset}.yaml" in names for subset in SEEDS)


def load(root: Path, *, evaluation_set: bool = False, patched: bool = True) -> Corpus:
    """devtrain, with a tenth split off by source for validation, and devtest or the evaluation set."""
    found = _Files(root)
    test_name = "evaltest" if evaluation_set or not found.has_subset("devtest") else "devtest"
    if not found.has_subset(test_name):
        raise InputError(f"{root}: no {'evaluation' if evaluation_set else 'test'} set; `sedlite download` fetches it")
    test, test_version = _subset(found, test_name, patched)
    training, version = _subset(found, "devtrain", patched) if found.has_subset("devtrain") else ({}, test_version)

    groups = {f"{label} {kind}": [scene for scene in scenes if bool(scene.events) == (kind == "events")]
              for label, scenes in training.items() for kind in ("events", "backgrounds")}  # fmt: skip
    held = held_out_sources(groups, "validation")
    train, validation = (
        {label: [scene for scene in scenes if (scene.source in held) == side] for label, scenes in training.items()}
        for side in (False, True)
    )
    if training:
        counts = ", ".join(f"{len(validation[label])} of {len(training[label])} {label}" for label in CLASSES)
        log.info("Split off validation mixtures by source: %s", counts)
    versions = version if version == test_version else f"{version}; tested on {test_version}"
    splits = {"train": Split(mixtures=train), "validation": Split(mixtures=validation), "test": Split(mixtures=test)}
    return Corpus(f"TUT Rare Sound Events 2017 ({test_name}; {versions})", root, CLASSES, 44_100, splits)


def _subset(found: "_Files", subset: str, patched: bool) -> tuple[dict[str, list[Scene]], str]:
    """Each class's mixtures, and which version of them this is."""
    listed = found.event_list(subset, CLASSES[0])
    if listed and any(name.startswith(f"mixture_{subset}_") and ".wav" in name for name in found.by_name):
        by_class = {label: _ready_made(found, subset, label, patched) for label in CLASSES}
        known = bool(found.screened) and bool(_recipes(listed, subset, CLASSES[0]))
        known |= listed.parents[1].name in OFFICIAL_HASHES or listed.with_name(listed.name + RETIRED).exists()
        origin = "ready-made mixtures"
    else:
        by_class, known, origin = _rebuilt(found, subset, patched), bool(found.screened), "rebuilt from sources"
    patch = "unpatched" if not patched else "June 2017 patch" if known else "patch state unknown"
    return by_class, origin if subset == "evaltest" else f"{origin}, {patch}"


def _ready_made(found: "_Files", subset: str, label: str, patched: bool) -> list[Scene]:
    path = found.event_list(subset, label)
    if path is None:
        raise InputError(f"{found.root}: event_list_{subset}_{label}.csv is missing; unpack every archive")
    removed_numbers = PATCHED_OUT.get((subset, label), set()) if path.parents[1].name in OFFICIAL_HASHES else set()
    if not patched and (original := path.with_name(path.name + RETIRED)).exists():
        path = original
    elif not patched and removed_numbers and len(labels.read(path)) == MIXTURES - len(removed_numbers):
        raise InputError(f"{path}: already patched, and its original is gone; leave out --unpatched")
    recipes = _recipes(path, subset, label)
    removed = tuple(f"mixture_{subset}_{label}_{number:03d}_" for number in removed_numbers)
    scenes: list[Scene] = []
    for listed_name, events in labels.read(path).items():
        name = PurePosixPath(listed_name.replace("\\", "/")).name
        recipe = recipes.get(name, _Recipe())
        if patched and (name.startswith(removed) or found.is_screened(recipe.bg_path, label)):
            continue
        audio = found.locate(name if name in found.by_name or patched else name + RETIRED, near=path)
        clip = Clip.open(audio, recipe.event_path or recipe.bg_path or name, keep_offset=True)
        # The baseline's trees give an event-free mixture a 30 s event called None.
        scenes.append(Recording(name, clip, tuple(event for event in events if event.label == label)))
    return scenes


def _recipes(event_list: Path, subset: str, label: str) -> dict[str, _Recipe]:
    path = event_list.with_name(f"mixture_recipes_{subset}_{label}.yaml")
    return (
        {recipe.mixture_audio_filename: recipe for recipe in _read_yaml(path, list[_Recipe])} if path.exists() else {}
    )


def _rebuilt(found: "_Files", subset: str, patched: bool) -> dict[str, list[Scene]]:
    """The official mixtures, by the synthesizer's draws. Screening comes after them, as the patch did."""
    setup = found.locate(f"events_{subset}.yaml")

    @cache
    def clip(relative: str) -> Clip:
        path = found.locate(PurePosixPath(relative).name, near=setup.parents[1] / relative)
        return Clip.open(path, relative.partition("/")[2], keep_offset=True)

    listed = _read_yaml(found.locate(f"bgs_{subset}.yaml", near=setup), list[_Background])
    backgrounds = [clip(f"bgs/{entry.filepath}") for entry in listed]
    by_class, rng = {}, np.random.RandomState(SEEDS[subset])  # one generator runs through the classes
    for label, entries in sorted(_read_yaml(setup, dict[str, list[_SourceEvent]]).items()):
        events = [
            replace(clip(f"events/{label}/{entry.audio_filename}"), span_s=span, duration_s=span[1] - span[0])
            for entry in entries
            for span in [entry.segment]
        ]
        prefix = f"mixture_{subset}_{label}"
        drawn = draw(
            rng, label, events, backgrounds, count=MIXTURES, duration_s=DURATION_S, prefix=prefix, shared_onsets=True
        )
        by_class[label] = [
            mixture for mixture in drawn if not (patched and found.is_screened(mixture.background.source, label))
        ]
    return {label: list(by_class[label]) for label in CLASSES}


def _read_yaml(path: Path, kind: Any) -> Any:
    try:
        return msgspec.convert(yaml.load(path.read_bytes(), _YamlLoader), kind)
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: damaged ({' '.join(str(error).split())}); unpack its archive again") from error


class _Files:
    """Every file below the root, by its name."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.by_name: dict[str, list[Path]] = defaultdict(list)
        for parent, _, names in os.walk(root, followlinks=True):
            for name in names:
                self.by_name[name].append(Path(parent, name))

    def has_subset(self, subset: str) -> bool:
        return f"events_{subset}.yaml" in self.by_name or self.event_list(subset, CLASSES[0]) is not None

    def locate(self, name: str, near: Path | None = None) -> Path:
        if name not in self.by_name:
            raise InputError(f"{self.root}: {name} is missing; download and unpack every archive")
        return max(sorted(self.by_name[name]), key=lambda path: len(os.path.commonpath([path, near or path])))

    def event_list(self, subset: str, label: str) -> Path | None:
        paths = sorted(self.by_name.get(f"event_list_{subset}_{label}.csv", []))
        official = [path for path in paths if path.parents[1].name in OFFICIAL_HASHES]
        if len(paths) > 1 and not official:
            raise InputError(
                f"{paths[0].parents[1]} and {paths[1].parents[1]} are both {subset} mixtures; move one away"
            )
        return next(iter(official + paths), None)

    @cached_property
    def screened(self) -> dict[str, list[str]]:
        """Background name -> a cell for each class, which is not empty if that sound occurs there naturally."""
        tables = [rows.split(rows.read_text(path), str(path)) for path in self.by_name.get("bg_screening.csv", [])]
        return {cells[0].strip(): [*cells[1:], "", "", ""] for table in tables for _, cells in table}

    def is_screened(self, background: str, label: str) -> bool:
        cells = self.screened.get(PurePosixPath(background).name)
        return bool(cells and cells[CLASSES.index(label)].strip())
