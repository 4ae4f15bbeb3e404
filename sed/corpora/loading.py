"""A path -> a corpus, whichever layout it has."""

from dataclasses import dataclass
from pathlib import Path

from sed.corpora import folder
from sed.corpora.corpus import Corpus
from sed.errors import InputError


@dataclass(frozen=True)
class Location:
    """Where a corpus is. A run remembers this, for calibrating and scoring its export."""

    root: str
    backgrounds: str | None = None
    speech: str | None = None
    channel: int | None = None

    def load(self) -> Corpus:
        return load(self.root, backgrounds=self.backgrounds, speech=self.speech, channel=self.channel)


def load(
    root: str | Path,
    *,
    backgrounds: str | Path | None = None,
    speech: str | Path | None = None,
    channel: int | None = None,
) -> Corpus:
    """Read a corpus. `backgrounds` and `speech` take those from other folders; `channel` picks one, from 0."""
    root = Path(root)
    if not root.is_dir():
        raise InputError(f"{root}: no such corpus folder")
    elsewhere = {
        kind: Path(path) for kind, path in (("backgrounds", backgrounds), ("speech", speech)) if path
    }
    return folder.load(root, elsewhere, channel=channel)
