"""Meeting-room audio staged from isolated events, room tone and read speech, after Espi et al., section 5.1."""

from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Annotated

import numpy as np
from msgspec import Meta

from sed.corpora.corpus import Clip, Corpus, Scene, Split
from sed.corpora.mixing import as_24_bit, audible, looped, rms
from sed.errors import InputError
from sed.events import Event

SPEECH_RATIOS_DB = tuple(range(-9, 19, 3))  # event over speech
CONDITIONS = len(SPEECH_RATIOS_DB) + 1  # with the clean copy, the paper's 11
# The rest is ours.
MARGIN_S = (0.3, 1.0)
TONE_RATIO_DB = (15.0, 30.0)
SPEECH_SHARE = 0.6  # as in the paper's test recordings


@dataclass(frozen=True)
class Staging:
    repeats: Annotated[int, Meta(ge=1, le=1000)] = 8  # of every validation and test clip
    seed: Annotated[int, Meta(ge=0)] = 42


@dataclass(frozen=True)
class Layer:
    """Room tone or speech under a whole segment."""

    clip: Clip
    start: float  # as a share of the clip
    ratio_db: float  # the event's RMS over this layer's

    def render(self, n_samples: int, sample_rate: int, event_rms: float) -> np.ndarray:
        whole = audible(self.clip, sample_rate)
        first = int(self.start * max(len(whole) - n_samples, 0))
        samples = looped(whole[first:], n_samples, sample_rate)
        # A pause is not raised to the level of speech.
        return samples * (event_rms / max(rms(samples), rms(whole) / 4) * 10 ** (-self.ratio_db / 20))


@dataclass(frozen=True)
class Segment:
    """One event with a margin on each side. Its times are whole hundredths of a second, so they add up exactly."""

    clip: Clip
    label: str
    lead_s: float
    duration_s: float
    layers: tuple[Layer, ...]

    def render(self, sample_rate: int) -> np.ndarray:
        event, n_samples = audible(self.clip, sample_rate), round(self.duration_s * sample_rate)
        samples = np.zeros(n_samples, np.float32)
        for layer in self.layers:
            samples += layer.render(n_samples, sample_rate, rms(event))
        under = samples[round(self.lead_s * sample_rate) :][: len(event)]
        under += event[: len(under)]
        return as_24_bit(samples)


@dataclass(frozen=True)
class StagedScene:
    name: str = field(repr=False)
    segments: tuple[Segment, ...]

    @property
    def source(self) -> str:
        return self.name

    @property
    def duration_s(self) -> float:
        return sum(segment.duration_s for segment in self.segments)

    @property
    def events(self) -> list[Event]:
        starts_s = accumulate((segment.duration_s for segment in self.segments), initial=0.0)
        onsets_s = [
            round(start_s + segment.lead_s, 2) for segment, start_s in zip(self.segments, starts_s, strict=False)
        ]
        return [
            Event(at, at + part.clip.duration_s, part.label) for part, at in zip(self.segments, onsets_s, strict=True)
        ]

    def render(self, sample_rate: int) -> np.ndarray:
        return np.concatenate([segment.render(sample_rate) for segment in self.segments])


def training_copies(corpus: Corpus, staging: Staging) -> list[list[Scene]]:
    """For each training clip, its clean copy and one under each speech ratio, all equally long."""
    rng, data = np.random.default_rng([staging.seed, 0]), _usable(corpus, "train")
    copies: list[list[Scene]] = []
    for label, clip in _labelled(data):
        segment = _segment(rng, clip, label, ())
        conditions = [_layers(rng, data, ratio_db) for ratio_db in (None, *SPEECH_RATIOS_DB)]
        names = (f"train_{len(copies):04d}_{condition:02d}.wav" for condition in range(len(conditions)))
        copies.append(
            [
                StagedScene(name, (replace(segment, layers=layers),))
                for name, layers in zip(names, conditions, strict=True)
            ]
        )
    return copies


def continuous(corpus: Corpus, split: str, staging: Staging) -> list[Scene]:
    """The split's own recordings or, if it has none, scenes that each hold every clip once, in random order."""
    if corpus.splits[split].recordings:
        return list(corpus.splits[split].recordings)
    rng, data = np.random.default_rng([staging.seed, *split.encode()]), _usable(corpus, split)
    clips, scenes = _labelled(data), []
    for repeat in range(staging.repeats):
        with_speech = rng.permutation(len(clips)) < round(SPEECH_SHARE * len(clips))
        segments = []
        for index, overlapped in zip(rng.permutation(len(clips)), with_speech, strict=True):
            ratio_db = float(rng.choice(SPEECH_RATIOS_DB)) if overlapped else None
            label, clip = clips[index]
            segments.append(_segment(rng, clip, label, _layers(rng, data, ratio_db)))
        scenes.append(StagedScene(f"{split}_{repeat}.wav", tuple(segments)))
    return list(scenes)


def _usable(corpus: Corpus, split: str) -> Split:
    data = corpus.splits[split]
    if not _labelled(data):
        raise InputError(f"{corpus.root}: no {split} data; add {split}/events/<class>/ or {split}/recordings/")
    for kind, clips in (("backgrounds", data.backgrounds), ("speech", data.speech)):
        if not clips:
            raise InputError(f"{corpus.root}: no {split} {kind}; add {split}/{kind}/ or pass --{kind}")
    return data


def _labelled(data: Split) -> list[tuple[str, Clip]]:
    return [(label, clip) for label, clips in data.events.items() for clip in clips]


def _segment(rng: np.random.Generator, clip: Clip, label: str, layers: tuple[Layer, ...]) -> Segment:
    lead_s, tail_s = rng.uniform(*MARGIN_S, 2).tolist()
    return Segment(clip, label, round(lead_s, 2), round(lead_s + clip.duration_s + tail_s, 2), layers)


def _layers(rng: np.random.Generator, data: Split, speech_ratio_db: float | None) -> tuple[Layer, ...]:
    tone = Layer(data.backgrounds[rng.integers(len(data.backgrounds))], rng.random(), rng.uniform(*TONE_RATIO_DB))
    if speech_ratio_db is None:
        return (tone,)
    return tone, Layer(data.speech[rng.integers(len(data.speech))], rng.random(), speech_ratio_db)
