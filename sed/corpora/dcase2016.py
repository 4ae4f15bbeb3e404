"""DCASE 2016 Task 2: isolated office sounds for training, and continuous scenes for validation and test.

Espi et al. treat speech as interference, so the corpus's speech clips are mixed under the other ten classes rather
than detected. It has no room tone of its own: that is cut from the pauses of the development scenes.
"""

from dataclasses import replace
from pathlib import Path

from sed import labels
from sed.audio import find_audio
from sed.corpora.corpus import Clip, Corpus, Recording, Split
from sed.errors import InputError

ALIASES = {"keysDrop": "keys"}
MIN_PAUSE_S, GUARD_S = 2.0, 0.3


def recognises(root: Path) -> bool:
    return _folder(root, "train") is not None


def load(root: Path) -> Corpus:
    clips: dict[str, list[Clip]] = {}
    for path in find_audio(_folder(root, "train") or root):
        label = path.stem.rstrip("0123456789")
        clips.setdefault(ALIASES.get(label, label), []).append(Clip.open(path, path.stem))
    speech, development = clips.pop("speech", []), _recordings(root, "dev")
    train = Split(clips, [pause for recording in development for pause in _pauses(recording)], speech=speech)
    splits = {
        "train": train,
        "validation": Split(recordings=development),
        "test": Split(recordings=_recordings(root, "test_public")),
    }
    return Corpus("DCASE 2016 Task 2", root, tuple(sorted(clips)), 44_100, splits)


def _folder(root: Path, part: str) -> Path | None:
    found = (path for depth in range(3) for path in sorted(root.glob("*/" * depth + f"dcase2016_task2_{part}/")))
    return next(found, None)


def _recordings(root: Path, part: str) -> list[Recording]:
    folder = _folder(root, part)
    if folder is None:
        raise InputError(f"{root}: dcase2016_task2_{part} is missing; `sedlite download dcase2016-task2` fetches it")
    recordings = []
    for path in find_audio(folder):
        listed = labels.read(path.parents[1] / "annotation" / f"{path.stem}.txt").get(labels.UNNAMED, [])
        events = sorted(event._replace(label=ALIASES.get(event.label.strip(), event.label.strip())) for event in listed)
        recordings.append(Recording(path.name, Clip.open(path, path.stem, keep_offset=True), tuple(events)))
    return recordings


def _pauses(recording: Recording) -> list[Clip]:
    pauses, quiet_from_s = [], 0.0
    for onset_s, offset_s, _ in [*recording.events, (recording.duration_s, 0.0, "")]:
        start_s, end_s = quiet_from_s + GUARD_S, onset_s - GUARD_S
        if end_s - start_s >= MIN_PAUSE_S:
            pauses.append(
                replace(recording.clip, span_s=(start_s, end_s), duration_s=end_s - start_s, keep_offset=False)
            )
        quiet_from_s = max(quiet_from_s, offset_s)
    return pauses
