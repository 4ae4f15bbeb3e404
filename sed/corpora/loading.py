"""A path -> a corpus, whichever layout it has."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from sed.corpora import dcase2016, folder, tut2017
from sed.corpora.corpus import Corpus
from sed.corpora.download import UNFINISHED_FILE
from sed.errors import InputError


@dataclass(frozen=True)
class Location:
    """Where a corpus is, and how to read it. A run remembers this, for calibrating and scoring its export."""

    root: str
    backgrounds: str | None = None  # folders that replace the corpus's own
    speech: str | None = None
    channel: int | None = None  # counted from 0; otherwise channels are averaged
    evaluation_set: bool = False  # TUT Rare 2017: test on the evaluation set rather than on devtest
    unpatched: bool = False  # TUT Rare 2017: keep the mixtures that the June 2017 patch removed

    def load(self) -> Corpus:
        root = Path(self.root)
        if not root.is_dir():
            raise InputError(f"{root}: no such corpus folder")
        if (root / UNFINISHED_FILE).exists():
            raise InputError(f"{root}: the download has not finished; repeat the `sedlite download` command")
        is_folder = any((root / name).is_dir() for name in ("train", "events", "recordings"))
        if not is_folder and tut2017.recognises(root):
            self._allow("TUT Rare 2017", "evaluation_set", "unpatched")
            return tut2017.load(root, evaluation_set=self.evaluation_set, patched=not self.unpatched)
        if not is_folder and dcase2016.recognises(root):
            self._allow("DCASE 2016")
            return dcase2016.load(root)
        self._allow("a corpus folder", "backgrounds", "speech", "channel")
        elsewhere = {kind: Path(path) for kind in ("backgrounds", "speech") if (path := getattr(self, kind))}
        return folder.load(root, elsewhere, channel=self.channel)

    def _allow(self, layout: str, *options: str) -> None:
        for option in fields(self)[1:]:
            if option.name not in options and getattr(self, option.name) is not option.default:
                raise InputError(f"{self.root}: --{option.name.replace('_', '-')} does not apply to {layout}")


def load(root: str | Path, **options: Any) -> Corpus:
    """Read a corpus. The options are the fields of `Location`."""
    return Location(str(root), **options).load()
