"""The corpus folder that users put their own sounds in. `docs/corpora.md` shows the layout."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import median_low
from typing import Any

from sed.audio import find_audio
from sed.corpora import recordings
from sed.corpora.corpus import SPLITS, Clip, Corpus, Recording, Split
from sed.corpora.holdout import held_out_sources
from sed.errors import InputError
from sed.labels.rows import read_pairs

log = logging.getLogger(__name__)

PIECE_S = 30.0  # long backgrounds are used in pieces, so that all of them is heard and none is read whole

Groups = dict[str, list[Any]]  # clips or recordings, by their folder within a split


def load(root: Path, elsewhere: dict[str, Path], *, channel: int | None = None) -> Corpus:
    """Read a corpus folder. The folders in `elsewhere` replace its own backgrounds or speech, and are split by file."""
    sources = read_pairs(root / "sources.csv", "file", "source")
    label_map = read_pairs(root / "label_map.csv", "label", "class")

    def open_clip(path: Path) -> Clip:
        name = path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name
        return Clip.open(path, sources.get(name, name), channel=channel)

    folders = {split: root / split for split in SPLITS if (root / split).is_dir()} or {"train": root}
    groups = {split: _read_split(folder, root, open_clip, label_map) for split, folder in folders.items()}
    groups.setdefault("train", {})  # a corpus may be for testing only
    classes = _class_clips(groups)
    if not classes:
        raise InputError(f"{root}: not a corpus folder; it needs audio in events/<class>/, or labelled recordings/")
    for split, group in groups.items():
        if unknown := sorted(_classes(group).keys() - classes.keys()):
            raise InputError(
                f"{root}: {split}/ has the class {unknown[0]!r}, but train/ does not; check the folder names"
            )
    for kind, other in elsewhere.items():
        for group in groups.values():
            group.pop(kind, None)
        groups["train"][kind] = _pieces([open_clip(path) for path in find_audio(other)])
        if not groups["train"][kind]:
            raise InputError(f"{other}: no audio files found")
    _refuse_leaks(groups)
    if "recordings" in groups["train"]:
        groups["train"]["recordings"] = recordings.in_pieces(groups["train"]["recordings"])
    for split in ("test", "validation"):
        groups[split] = groups.get(split, {}) | _split_off(groups["train"], groups.get(split, {}), split)

    rate = median_low(clip.sample_rate for clips in classes.values() for clip in clips)
    splits = {split: _as_split(groups[split], sorted(classes)) for split in SPLITS}
    return Corpus(root.resolve().name, root, tuple(sorted(classes)), 44_100 if rate >= 44_100 else 16_000, splits)


def _classes(groups: Groups) -> dict[str, list[Clip]]:
    return {name.removeprefix("events/"): clips for name, clips in groups.items() if name.startswith("events/")}


def _class_clips(groups: dict[str, Groups]) -> dict[str, list[Clip]]:
    """Each class's audio. Outside `train/`, recordings may hold labels, such as speech, that are not classes."""

    def recorded(split: str) -> dict[str, list[Clip]]:
        found = recordings.by_label(groups.get(split, {}).get("recordings", []))
        return {label: [recording.clip for recording in own] for label, own in found.items()}

    isolated = next(filter(None, (_classes(groups.get(split, {})) for split in SPLITS)), {})
    return (recorded("train") | isolated) or recorded("validation") | recorded("test")


def _clip(item: Clip | Recording) -> Clip:
    return item.clip if isinstance(item, Recording) else item


def _read_split(folder: Path, root: Path, open_clip: Callable[[Path], Clip], label_map: dict[str, str]) -> Groups:
    groups: Groups = {}
    for class_folder in sorted((folder / "events").glob("[!.]*/")):
        clips = [open_clip(path) for path in find_audio(class_folder)]
        if not clips:
            raise InputError(f"{class_folder}: an empty class; add audio to it, or remove the folder")
        if label := label_map.get(class_folder.name, class_folder.name):
            groups.setdefault(f"events/{label}", []).extend(clips)
    for kind in ("backgrounds", "busy", "speech", "distractors"):
        groups[kind] = _pieces([open_clip(path) for path in find_audio(folder / kind)])
    groups["recordings"] = [
        recordings.read(open_clip(path), root, label_map) for path in find_audio(folder / "recordings")
    ]
    return {name: items for name, items in groups.items() if items}


def _pieces(clips: list[Clip]) -> list[Clip]:
    pieces = []
    for clip in clips:
        if clip.duration_s < 2 * PIECE_S:
            pieces.append(clip)
            continue
        for number in range(int(clip.duration_s // PIECE_S)):
            # One or two long recordings can only be split by time.
            source = clip.source if len(clips) >= len(SPLITS) else f"{clip.source} #{number}"
            span_s = (number * PIECE_S, (number + 1) * PIECE_S)
            pieces.append(replace(clip, source=source, duration_s=PIECE_S, span_s=span_s))
    return pieces


def _refuse_leaks(groups: dict[str, Groups]) -> None:
    seen: dict[str, tuple[str, Path]] = {}
    for split, group in groups.items():
        for item in (item for items in group.values() for item in items):
            clip = _clip(item)
            first_split, first_path = seen.setdefault(clip.content, (split, clip.path))
            if first_split != split:
                raise InputError(f"{first_path} and {clip.path} are the same file in two splits; remove one")


def _lacking(train: Groups, present: Groups) -> tuple[Groups, Groups]:
    """The groups of `train` that a split has none of, and the recordings of each class that has no isolated clips."""
    has_events = bool(_classes(present)) or "recordings" in present  # its own recordings stand in for isolated events
    only_recorded = {
        f"the recordings of {label!r}": own
        for label, own in recordings.by_label([] if has_events else train.get("recordings", [])).items()
        if label not in _classes(train)
    }

    def is_wanted(name: str) -> bool:
        can_spare = len({item.source for item in train[name]}) >= len(SPLITS)  # a few are all kept for training
        if name.startswith("events/"):
            return not has_events
        if name == "recordings":
            return not has_events and (can_spare or bool(only_recorded))
        return name in ("backgrounds", "speech") or (name == "distractors" and can_spare)

    return {name: items for name, items in train.items() if name not in present and is_wanted(name)}, only_recorded


def _split_off(train: Groups, present: Groups, split: str) -> Groups:
    """Move out of `train` what `split` lacks altogether."""
    lacking, only_recorded = _lacking(train, present)
    held = held_out_sources(only_recorded | lacking, split)

    def content(item: Clip | Recording) -> tuple[str, object]:
        return _clip(item).content, _clip(item).span_s

    # A copy of a held-out file goes with it, whatever its name.
    contents = {content(item) for items in lacking.values() for item in items if item.source in held}
    moved = {name: [item for item in items if content(item) in contents] for name, items in lacking.items()}
    for name, items in lacking.items():
        train[name] = [item for item in items if content(item) not in contents]
    if moved:
        counts = ", ".join(f"{len(moved[name])} of {len(lacking[name])} in {name}" for name in moved)
        log.info("Split off %s data by source: %s", split, counts)
    return moved


def _as_split(groups: Groups, class_names: list[str]) -> Split:
    events = {label: groups.get(f"events/{label}", []) for label in class_names}
    others: Any = {kind: items for kind, items in groups.items() if "/" not in kind}
    return Split(events, **others)
