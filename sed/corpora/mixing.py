"""The DCASE 2017 Task 2 mixing rule: 30 s of background, half the time with one event at -6, 0 or +6 dB."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from msgspec import Meta

from sed.corpora.corpus import Clip, Corpus, Scene
from sed.errors import InputError
from sed.events import Event
from sed.files import safe_name

EBRS_DB = (-6.0, 0.0, 6.0)  # event-to-background ratios
HEADROOM = 0.2  # the challenge's gain on every mixture
CROSS_FADE_S = 0.5
SILENT_RMS = 1e-4  # stands in for a silent background's level, against which an event would vanish

Count = Annotated[int, Meta(ge=2, le=100_000)]


@dataclass(frozen=True)
class Mixing:
    """How many mixtures each class gets. They do not depend on the training seed."""

    train: Count = 500  # Wang & Li, section 2
    validation: Count = 250  # ours: validation runs after every epoch
    test: Count = 500
    duration_s: Annotated[float, Meta(ge=1, le=600)] = 30.0
    seed: Annotated[int, Meta(ge=0, le=2**32 - 1)] = 42


@dataclass(frozen=True)
class Insert:
    clip: Clip
    label: str
    onset_s: float
    ebr_db: float


@dataclass(frozen=True)
class Mixture:
    name: str = field(repr=False)
    background: Clip
    duration_s: float
    insert: Insert | None

    @property
    def source(self) -> str:
        return self.insert.clip.source if self.insert else self.background.source

    @property
    def events(self) -> list[Event]:
        if self.insert is None:
            return []
        return [Event(self.insert.onset_s, self.insert.onset_s + self.insert.clip.duration_s, self.insert.label)]

    def render(self, sample_rate: int) -> np.ndarray:
        mixture = HEADROOM * looped(
            self.background.read(sample_rate), round(self.duration_s * sample_rate), sample_rate
        )
        if self.insert:
            under = mixture[int(self.insert.onset_s * sample_rate) :]
            event = audible(self.insert.clip, sample_rate)[: len(under)]
            under = under[: len(event)]
            under += 10 ** (self.insert.ebr_db / 20) * max(rms(under), HEADROOM * SILENT_RMS) / rms(event) * event
        return as_24_bit(mixture)


def rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(samples), dtype=np.float64)))


def audible(clip: Clip, sample_rate: int) -> np.ndarray:
    """The samples of a clip that is about to be scaled to a level."""
    samples = clip.read(sample_rate)
    if not samples.any():
        raise InputError(f"{clip.path}: holds only silence; remove it from the corpus")
    return samples


def as_24_bit(samples: np.ndarray) -> np.ndarray:
    """Scale down what would clip, and round as the challenge's files are: memory and disk then agree exactly."""
    steps, peak = np.float32(2**23), max(samples.max(), -samples.min())
    scaled = samples * (steps / max(peak, np.float32(1)))
    np.rint(scaled, out=scaled)
    if peak > 1 - 1 / steps:  # +1 is one step more than 24 bits hold
        np.minimum(scaled, steps - 1, out=scaled)
    return np.multiply(scaled, 1 / steps, out=scaled)


def looped(samples: np.ndarray, n_samples: int, sample_rate: int) -> np.ndarray:
    """Cut or repeat a background to a length. Repeats overlap in an equal-power cross-fade, or they would click."""
    if len(samples) >= n_samples:
        return samples[:n_samples]
    fade = min(int(CROSS_FADE_S * sample_rate), len(samples) // 2)
    period = len(samples) - fade
    angle = np.linspace(0, np.pi / 2, fade, dtype=np.float32)
    seam = samples[period:] * np.cos(angle) + samples[:fade] * np.sin(angle)
    return np.concatenate([samples[:period], *[seam, samples[fade:period]] * (n_samples // period)])[:n_samples]


def draw(
    rng: np.random.RandomState,
    label: str,
    events: Sequence[Clip],
    backgrounds: Sequence[Clip],
    *,
    count: int,
    duration_s: float,
    prefix: str,
    shared_onsets: bool = False,
) -> list[Mixture]:
    """One class's mixtures, from the challenge's random draws in the challenge's order.

    Its synthesizer stored each onset on the source event, so mixtures that reuse an event all have the last
    onset drawn for it. `shared_onsets` keeps that quirk, to rebuild the official sets.
    """
    if too_long := [clip for clip in events if clip.duration_s > duration_s]:
        raise InputError(f"{too_long[0].path}: longer than a mixture ({duration_s:g} s); cut it to one event")
    n_events = round(count * 0.5)
    picks = rng.choice(len(events), n_events)
    background_picks = rng.choice(len(backgrounds), count)
    has_event = rng.permutation(np.arange(count) < n_events)
    onsets_s = [(duration_s - events[pick].duration_s) * rng.rand() for pick in picks]
    if shared_onsets:
        last_drawn = dict(zip(picks, onsets_s, strict=True))
        onsets_s = [last_drawn[pick] for pick in picks]
    ebrs_db = rng.choice(EBRS_DB, n_events).tolist()
    inserts = (Insert(events[p], label, o, e) for p, o, e in zip(picks, onsets_s, ebrs_db, strict=True))
    return [
        Mixture(f"{prefix}_{number:03d}.wav", backgrounds[pick], duration_s, next(inserts) if present else None)
        for number, (pick, present) in enumerate(zip(background_picks, has_event, strict=True))
    ]


def mixtures(corpus: Corpus, split: str, label: str, mixing: Mixing, *, busy: bool = False) -> list[Scene]:
    """A class's own mixtures in one split: those that the corpus prescribes, or else a seeded draw."""
    count, data = getattr(mixing, split), corpus.splits[split]
    if label in data.mixtures:
        return data.mixtures[label][:count]
    if any(other.mixtures for other in corpus.splits.values()):
        raise InputError(f"{corpus.root}: holds only a test set; training and validation need the development set")
    backgrounds = data.busy if busy else data.backgrounds
    if not data.events.get(label):
        raise InputError(f"{corpus.root}: no {split} clips of {label!r}; put some in {split}/events/{label}/")
    if not backgrounds:
        raise InputError(f"{corpus.root}: no {split} backgrounds; add {split}/backgrounds/ or pass --backgrounds")
    # Seeded by name, so that a class keeps its mixtures when another is added.
    rng = np.random.RandomState([mixing.seed, *f"{split}/{label}".encode()])
    prefix = f"mixture_{split}_{safe_name(label)}"
    return list(
        draw(
            rng,
            label,
            data.events[label],
            backgrounds,
            count=count,
            duration_s=mixing.duration_s,
            prefix=prefix,
        )
    )
