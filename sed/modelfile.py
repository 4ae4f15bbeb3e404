"""What a sedlite .tflite file says about itself, and the checks that it is one."""

import math
import zlib
from collections.abc import Sequence
from pathlib import Path
from struct import error as StructError
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from sed.decoding import Decoding, PeakDecoding
from sed.decoding.runs import to_events
from sed.errors import InputError
from sed.events import Event

FORMAT_VERSION = 1
METADATA_NAME = b"sedlite"
CHECKSUM_NAME = b"sedlite_crc32"
MAX_MODEL_BYTES = 512 << 20  # the largest CNN of Espi et al. takes 220 MB
MAX_METADATA_BYTES = 1 << 22
MAX_STATE_VALUES = 1 << 24


class State(Struct, frozen=True):
    """A tensor that is carried from each call to the next, by its names in the signature."""

    input: str
    output: str
    shape: Annotated[tuple[Annotated[int, Meta(ge=1)], ...], Meta(min_length=1)]

    def __post_init__(self) -> None:
        if math.prod(self.shape) > MAX_STATE_VALUES:
            raise ValueError(f"a state holds more than {MAX_STATE_VALUES:,} values")


class ModelInfo(Struct, frozen=True):
    """Everything that turns a model's scores into events. Stored in the file as JSON."""

    labels: Annotated[tuple[str, ...], Meta(min_length=1, max_length=1000)]
    sample_rate: Annotated[int, Meta(ge=4_000, le=192_000)]
    hop_samples: Annotated[int, Meta(ge=16, le=192_000)]
    delay_frames: Annotated[int, Meta(ge=0, le=10_000)]  # row i of the output scores frame i - delay_frames
    decoding: Decoding
    recipe: str
    settings: dict[str, Any]
    precision: Literal["float32", "int8"] = "float32"
    states: tuple[State, ...] = ()
    format_version: int = FORMAT_VERSION

    def __post_init__(self) -> None:
        self.decoding.check(len(self.labels))

    @property
    def hop_s(self) -> float:
        return self.hop_samples / self.sample_rate

    @property
    def columns(self) -> list[str]:
        """What each column of the scores is the probability of."""
        return self.decoding.columns(self.labels)

    def at_false_alarms(self, per_hour: float | None) -> "ModelInfo":
        """With the thresholds that gave this many false alarms a class on validation data, or else unchanged."""
        if per_hour is None:
            return self
        if not isinstance(self.decoding, PeakDecoding):
            raise InputError(f"only compact models know their false-alarm rates, and this is {self.recipe}")
        if not per_hour >= 0:
            raise InputError(f"false alarms an hour must be 0 or more, not {per_hour}")
        return msgspec.structs.replace(self, decoding=self.decoding.at_false_alarms(per_hour, self.labels))

    def events(self, scores: np.ndarray, *, one_event: bool = False) -> list[Event]:
        """Decode a whole recording's (frames, columns) scores."""
        spans = self.decoding.one_event(scores) if one_event else self.decoding.stream().push(scores, last=True)
        return to_events(spans, self.labels, self.hop_s)


def shipped_models() -> dict[str, Path]:
    """The models that come with sedlite: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    folder = package / "models" if (package / "models").is_dir() else package.parent / "models"
    return {path.stem: path for path in sorted(folder.glob("*.tflite"))}


def locate(model: str | Path) -> Path:
    """A shipped model by its name, or a file by its path."""
    shipped = shipped_models()
    path = shipped.get(model, Path(model)) if isinstance(model, str) else model
    if not path.is_file():
        raise InputError(f"{model}: neither a .tflite file nor a shipped model ({', '.join(shipped)})")
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise InputError(f"{model}: larger than the limit of {MAX_MODEL_BYTES >> 20} MB for a model")
    return path


def read_info(content: bytes, name: str) -> ModelInfo:
    """The metadata of a model file, or an error that says whether it is foreign, damaged or too new."""
    if content[4:8] != b"TFL3":
        raise InputError(f"{name}: not a sedlite model, nor any .tflite file")
    damaged = f"{name}: the model file is damaged; copy or export it again"
    try:
        entries = metadata_spans(content)
    except (StructError, ValueError, TypeError, IndexError) as error:
        raise InputError(damaged) from error
    if METADATA_NAME not in entries and CHECKSUM_NAME not in entries:
        raise InputError(f"{name}: a foreign .tflite file, without sedlite's metadata; use `sedlite export`")
    stored = entries.get(CHECKSUM_NAME)
    intact = stored is not None and content[stored] == checksum(content, stored)
    text = content[entries.get(METADATA_NAME, slice(0))]
    if len(text) > MAX_METADATA_BYTES:
        raise InputError(damaged)
    try:
        version = msgspec.json.decode(text, type=_Version).format_version
        info = msgspec.json.decode(text, type=ModelInfo) if version == FORMAT_VERSION else None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{damaged} ({ascii(str(error))[1:-1]})") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{name}: a newer format ({version}) than this sedlite reads ({FORMAT_VERSION}); upgrade it")
    if info is None or not intact:
        raise InputError(damaged)
    return info


def metadata_spans(content: bytes) -> dict[bytes, slice]:
    """Where each named metadata buffer lies in the file."""
    # The generated schema module takes longer to import than a short clip takes to score, so the four fields
    # needed are read by their slots: Model.metadata (6), Model.buffers (4), Metadata.name (0) and .buffer (1).
    from flatbuffers import number_types
    from flatbuffers.table import Table

    def tables(parent: Table, slot: int, indices: Sequence[int] | None = None) -> list[Table]:
        field = parent.Offset(4 + 2 * slot)
        indices = range(min(parent.VectorLen(field), 1000) if field else 0) if indices is None else indices
        return [Table(content, parent.Indirect(parent.Vector(field) + 4 * index)) for index in indices]

    model = Table(content, int.from_bytes(content[:4], "little"))
    spans = {}
    for entry in tables(model, 6):
        [buffer] = tables(model, 4, [entry.GetSlot(6, 0, number_types.Uint32Flags)])
        if data := buffer.Offset(4):
            start = buffer.Vector(data)
            spans[entry.String(entry.Offset(4) + entry.Pos)] = slice(start, start + buffer.VectorLen(data))
    return spans


def checksum(content: bytes, place: slice) -> bytes:
    """CRC-32 of the whole file but the four bytes that hold it. Changed weights would otherwise load happily."""
    view = memoryview(content)
    return zlib.crc32(view[place.stop :], zlib.crc32(view[: place.start])).to_bytes(4, "little")


class _Version(Struct):
    format_version: int
