"""Run folders: training a recipe into one, resuming it, and opening it again.

run.json                       the recipe, its settings and the corpus; written first
networks/<name>/network.keras  with history.csv, or checkpoint.npz while it trains
learning_curves.png
decoding.json                  written last, so it marks the run as finished
"""

import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import msgspec
import numpy as np
from filelock import FileLock, Timeout

from sed import files, provenance, recipes
from sed.cache import digest
from sed.corpora.corpus import Corpus, Scene
from sed.corpora.loading import Location
from sed.decoding import Decoding
from sed.errors import InputError
from sed.modelfile import ModelInfo
from sed.training.history import NETWORK_FILE, History

if TYPE_CHECKING:
    import keras

    from sed.training.scorer import Scorer

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
MANIFEST_FILE, DECODING_FILE, CURVES_FILE = "run.json", "decoding.json", "learning_curves.png"


class Manifest(msgspec.Struct):
    format_version: int
    recipe: str
    settings: dict[str, Any]
    labels: tuple[str, ...]
    corpus: Location
    corpus_fingerprint: str
    versions: str
    distractors_fingerprint: str | None = None

    def as_recipe(self) -> recipes.Recipe:
        """Settings that the run does not name take their defaults."""
        return recipes.from_settings(type(recipes.named(self.recipe)), self.settings)


def train(name: str, corpus: str | Path | Location, folder: str | Path, changes: dict[str, Any] | None = None) -> "Run":
    """Train the recipe `name`, with `changes` to its settings, into `folder`. Called again, it resumes."""
    folder, changes = Path(folder), changes or {}
    location = corpus if isinstance(corpus, Location) else Location(str(Path(corpus).absolute()))
    recipes.override(recipes.named(name), changes)  # a mistake should not wait for the corpus to be read
    data = location.load()
    recipe = recipes.override(recipes.for_corpus(recipes.named(name), data), changes)
    manifest = Manifest(
        FORMAT_VERSION,
        name,
        recipes.settings(recipe),
        data.labels,
        location,
        data.fingerprint,
        provenance.versions(),
        digest([split.distractors for split in data.splits.values()]),
    )
    if folder.is_dir() and not (folder / MANIFEST_FILE).exists() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder}: holds other files and is not a run; choose a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            if (folder / MANIFEST_FILE).exists():
                _refuse_changes(folder, manifest)
            else:
                _write_json(folder / MANIFEST_FILE, manifest)
            if not (folder / DECODING_FILE).exists():
                _finish(recipe, data, folder)
    except Timeout as error:
        raise InputError(f"{folder}: another process is training this run; wait for it to end") from error
    return Run(folder)


def _finish(recipe: recipes.Recipe, corpus: Corpus, folder: Path) -> None:
    from sed.training.curves import learning_curves

    method = recipes.method(recipe)  # also registers the recipe's own layers with Keras
    members = {member: _member_folder(folder, member) for member in recipe.members(corpus.labels)}
    for member, place in members.items():
        if not (place / NETWORK_FILE).exists():
            method.train(recipe, member, corpus, place)
    learning_curves({member: History.read(place) for member, place in members.items()}, folder / CURVES_FILE)
    log.info("Choosing the decoding on validation data")
    networks = {member: _load_network(place) for member, place in members.items()}
    _write_json(folder / DECODING_FILE, method.tune(recipe, networks, corpus))


class Run:
    """A finished run. TensorFlow is loaded only when a network is asked for."""

    def __init__(self, folder: str | Path, *, false_alarms_per_hour: float | None = None) -> None:
        self.folder, self._false_alarms_per_hour = Path(folder), false_alarms_per_hour
        self.manifest = _read_manifest(self.folder)
        if not (self.folder / DECODING_FILE).exists():
            raise InputError(f"{folder}: training has not finished; repeat the `sedlite train` command to resume it")
        self.recipe = self.manifest.as_recipe()
        self.decoding: Decoding = _read_json(self.folder / DECODING_FILE, Decoding)
        self.spectra = self.recipe.members(self.manifest.labels)

    @cached_property
    def networks(self) -> dict[str, "keras.Model"]:
        """Each network as its recipe defines it: features -> probabilities."""
        recipes.method(self.recipe)  # registers the recipe's own layers with Keras
        return {member: _load_network(_member_folder(self.folder, member)) for member in self.spectra}

    @cached_property
    def model(self) -> "Scorer":
        """The whole run as a `keras.Model`: (batch, samples) -> (batch, frames, columns)."""
        return recipes.method(self.recipe).scorer(self.recipe, self.networks)

    @cached_property
    def info(self) -> ModelInfo:
        manifest, spectrum = self.manifest, self.recipe.front_end
        timing = (spectrum.sample_rate, spectrum.hop_samples, self.model.delay_frames)
        info = ModelInfo(manifest.labels, *timing, self.decoding, manifest.recipe, manifest.settings)
        return info.at_false_alarms(self._false_alarms_per_hour)

    def history(self, member: str) -> History:
        return History.read(_member_folder(self.folder, member))

    def score_scenes(self, scenes: Sequence[Scene]) -> list[np.ndarray]:
        """Each scene's (frames, columns) scores."""
        return self.model.score_scenes(scenes)


def _member_folder(folder: Path, member: str) -> Path:
    return folder / "networks" / files.safe_name(member)


def _load_network(folder: Path) -> "keras.Model":
    import keras

    try:
        return keras.saving.load_model(folder / NETWORK_FILE)
    except (ValueError, KeyError, BadZipFile) as error:
        raise InputError(f"{folder / NETWORK_FILE}: missing or damaged; restore it, or train again") from error


def _read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_FILE
    if not path.is_file():
        raise InputError(f"{folder}: not a run folder; `sedlite train` makes one")
    version = _read_json(path, dict[str, Any]).get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{folder}: a newer run format ({version}) than this sedlite reads ({FORMAT_VERSION}); upgrade it"
        )
    return _read_json(path, Manifest)


def _refuse_changes(folder: Path, wanted: Manifest) -> None:
    def facts(manifest: Manifest) -> dict[str, Any]:
        return {"recipe": manifest.recipe} | recipes.flattened(recipes.settings(manifest.as_recipe()))

    stored = _read_manifest(folder)
    old, new = facts(stored), facts(wanted)
    for name in old | new:
        if old.get(name) != new.get(name):
            raise InputError(
                f"{folder}: this run has {name} = {old.get(name)}, not {new.get(name)}; use another folder"
            )
    same_distractors = stored.distractors_fingerprint in (None, wanted.distractors_fingerprint)
    if stored.corpus_fingerprint != wanted.corpus_fingerprint or not same_distractors:
        raise InputError(
            f"{folder}: this run was trained on another corpus, or its files have changed; use another folder"
        )


def _read_json(path: Path, kind: Any) -> Any:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: damaged ({error})") from error


def _write_json(path: Path, value: object) -> None:
    files.write(path, msgspec.json.format(msgspec.json.encode(value)) + b"\n")
