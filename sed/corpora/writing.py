"""Mixtures -> WAV files and their labels, for `sedlite mix`."""

import io
from collections.abc import Sequence
from pathlib import Path

import soundfile

from sed import files, labels, threads
from sed.corpora.corpus import Scene
from sed.events import Table


def write_scenes(scenes: Sequence[Scene], folder: Path, sample_rate: int) -> Table:
    """Write `folder/*.wav` in 24 bits, as the challenge did, and then `folder.tsv`. Returns the labels."""

    def write(scene: Scene) -> None:
        encoded = io.BytesIO()
        soundfile.write(encoded, scene.render(sample_rate), sample_rate, "PCM_24", format="WAV")
        files.write(folder / scene.name, encoded.getvalue())

    list(threads.in_order(write, scenes))
    table = {f"{folder.name}/{scene.name}": list(scene.events) for scene in scenes}
    files.write(folder.with_name(f"{folder.name}.tsv"), labels.render(table))
    return table
