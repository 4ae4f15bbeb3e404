"""Training examples, mixed afresh for every batch. A batch depends on its number alone, so a resumed run repeats it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeVar

import librosa
import numpy as np
from cachetools import LRUCache, cached

from sed.compact import augment, synthetic
from sed.compact.augment import Rng
from sed.compact.recipe import Recipe
from sed.corpora.corpus import Clip, Scene, Split
from sed.corpora.mixing import looped
from sed.events import Event, frame_count, frame_span

EVENT_SPEED, OTHER_SPEED = 1.25, 1.7  # the widest changes of speed; a negative stays one however it is bent
NEGATIVES_PER_S, MAX_NEGATIVE_S = 0.55, 4.0
# Altering a negative costs more than placing it, so a batch draws from the recent ones and adds only a few.
NEW_NEGATIVES, RECENT = 12, 600
MIN_EVENT_S = 0.2  # a point label, or a click, is taught as lasting this long
KEPT_BYTES = 2 << 30  # nine hours of decoded audio; a larger corpus is read again as it is drawn
LEVELS_DB = (-77, -12)  # of a whole example, against full scale

Item = TypeVar("Item")


@dataclass(frozen=True)
class Example:
    """A scene that exists only at the recipe's sample rate."""

    samples: np.ndarray
    events: list[Event]
    duration_s: float
    name: str = "a training example"
    source: str = "the mixer"

    def render(self, sample_rate: int) -> np.ndarray:
        return self.samples


class Batch(NamedTuple):
    samples: np.ndarray  # (examples, samples)
    colours: np.ndarray  # (examples, 1, bands): each microphone's log gains, cheaper to add to the features
    targets: np.ndarray  # (examples, frames, 1, classes), late by the network's delay


class Mixer:
    """Lays negatives and then events over a background or a stretch of a labelled recording."""

    def __init__(self, data: Split, labels: Sequence[str], recipe: Recipe) -> None:
        self._data, self._labels, self._recipe = data, labels, recipe
        self._rate = recipe.front_end.sample_rate
        self._n_samples = recipe.schedule.run_frames * recipe.front_end.hop_samples - 1
        kept = cached(LRUCache(KEPT_BYTES, getsizeof=lambda samples: samples.nbytes))
        self._read = kept(lambda clip: clip.read(self._rate))
        self._negative = lru_cache(2 * RECENT)(self._make_negative)
        self._band_hz = librosa.mel_frequencies(recipe.front_end.bands + 2, fmax=self._rate / 2)[1:-1]
        self._classes = [label for label in labels if data.events.get(label)]
        shares = {
            "distractor": 0.55 * bool(data.distractors),
            "speech": 0.17 * bool(data.speech),
            "synthetic": 0.24 * recipe.made_up_negatives,
            "target": 0.04 * (recipe.made_up_negatives and bool(self._classes)),
        }
        self._negative_shares = {kind: share for kind, share in shares.items() if share}
        self._recordings: list[Scene] = [*data.recordings, *(s for own in data.mixtures.values() for s in own)]
        with_label = ([s for s in self._recordings if any(e.label == label for e in s.events)] for label in labels)
        self._recordings_of = {label: own for label, own in zip(labels, with_label, strict=True) if own}

    def batch(self, number: int) -> Batch:
        rng, schedule = np.random.default_rng([self._recipe.seed, number]), self._recipe.schedule
        rows = []
        for _ in range(schedule.batch_frames // schedule.run_frames):
            example = self.example(rng, number)
            colour_db = augment.colour_db(rng, self._band_hz, spread_db=3, narrow_share=0.1)
            rows.append((example.samples, colour_db[None] * math.log(10) / 20, self._targets(example.events)))
        return Batch(*(np.stack(part, dtype=np.float32) for part in zip(*rows, strict=True)))

    def example(self, rng: Rng, number: int) -> Example:
        duration_s = self._n_samples / self._rate
        if self._recordings and (rng.random() < 0.5 or not (self._data.backgrounds and self._classes)):
            samples, events = self._stretch_of_recording(rng)
        else:
            samples, events = self._background(rng), []
        # Recordings start and end, and devices go mute.
        first = rng.integers(self._n_samples // 4) if rng.random() < 0.1 and not events else 0
        stop = self._n_samples - (int(rng.integers(self._n_samples // 3)) if rng.random() < 0.2 and not events else 0)

        busyness = rng.choice([0.2, 1, 1.8]) / (2 if events else 1)
        for _ in range(rng.poisson(busyness * NEGATIVES_PER_S * sum(self._negative_shares.values()) * duration_s)):
            self._add_negative(rng, samples, self._negative(number * NEW_NEGATIVES + rng.integers(RECENT)), events)
        onset_s = first / self._rate + max(rng.uniform(-0.5, 4), 0)
        while self._classes and onset_s < stop / self._rate - 0.5:
            label = _pick(rng, self._classes)
            events.append(self._add_event(rng, samples, label, onset_s, stop))
            overlaps = rng.random() < 0.1
            onset_s = rng.uniform(onset_s, events[-1].offset) if overlaps else events[-1].offset + rng.uniform(0.7, 4)

        samples[:first] = samples[stop:] = 0
        samples *= 10 ** (rng.uniform(*LEVELS_DB) / 20) / _rms(samples)
        samples = np.clip(np.rint(samples * 32768) / 32768, -1, 1)
        return Example(samples, events, duration_s)

    def _background(self, rng: Rng) -> np.ndarray:
        """One background, or two that overlap or follow each other, or none at all."""

        def one() -> np.ndarray:
            samples = self._cut(
                rng, self._data.backgrounds, self._n_samples / self._rate, augment.draw_speed(rng, OTHER_SPEED)
            )
            return looped(samples, self._n_samples, self._rate) / _rms(samples)

        kind, samples = rng.random(), one()
        if kind < 0.05:
            samples[:] = 0
        elif kind < 0.5:
            change = rng.integers(self._n_samples)
            samples[change:] *= kind < 0.25
            samples[change:] += 10 ** (rng.uniform(-12, 12) / 20) * one()[change:]
        return samples

    def _stretch_of_recording(self, rng: Rng) -> tuple[np.ndarray, list[Event]]:
        """Around an event of a class drawn evenly, or anywhere."""
        speed = augment.draw_speed(rng, EVENT_SPEED)
        length_s = speed * self._n_samples / self._rate
        if self._recordings_of and rng.random() < 0.6:
            label, own = _pick(rng, list(self._recordings_of.items()))
            scene = _pick(rng, own)
            start_s = rng.choice([e.onset for e in scene.events if e.label == label]) - rng.uniform(0, 0.8) * length_s
        else:
            scene = _pick(rng, self._recordings)
            start_s = rng.uniform(0, max(scene.duration_s - length_s, 0))
        start_s = max(start_s, 0)
        cut = scene.render(self._rate)[int(start_s * self._rate) :][: int(length_s * self._rate)]
        cut = augment.faster(cut, speed)[: self._n_samples]
        events = [
            Event(max(onset - start_s, 0) / speed, (offset - start_s) / speed, label)
            for onset, offset, label in scene.events
            if offset > start_s and onset < start_s + length_s and label in self._labels
        ]
        return np.pad((cut - cut.mean()) / _rms(cut), (0, self._n_samples - len(cut))), events

    def _make_negative(self, key: int) -> np.ndarray:
        """A distractor, some speech, a synthetic sound, or a target at a speed that makes it something else."""
        rng, data = np.random.default_rng([self._recipe.seed, key, 1]), self._data
        kinds, shares = zip(*self._negative_shares.items(), strict=True)
        kind, duration_s = rng.choice(kinds, p=np.array(shares) / sum(shares)), rng.uniform(1, MAX_NEGATIVE_S)
        if kind == "distractor":
            sound = self._cut(rng, data.distractors, duration_s, augment.draw_speed(rng, OTHER_SPEED))
        elif kind == "speech":  # leaning towards higher voices
            sound = self._cut(rng, data.speech, duration_s, 1.2 * augment.draw_speed(rng, OTHER_SPEED))
        elif kind == "target":
            sound = self._cut(rng, data.events[_pick(rng, self._classes)], duration_s, rng.uniform(2.5, 4))
        else:
            sound = synthetic.sound(rng, self._rate)[: int(duration_s * self._rate)]
        return augment.elsewhere(rng, np.pad(sound, (0, 2)), self._rate)

    def _add_negative(self, rng: Rng, samples: np.ndarray, sound: np.ndarray, recorded: list[Event]) -> None:
        """As loud as an event might be, unless it would bury a recorded one."""
        start = int(rng.integers(-len(sound) // 2, self._n_samples - 1))
        under = samples[max(start, 0) :][: len(sound) + min(start, 0)]
        buries = any(e.onset < (start + len(sound)) / self._rate and start / self._rate < e.offset for e in recorded)
        ratio_db = rng.uniform(-15, 0) if buries else _draw_ratio_db(rng)
        under += 10 ** (ratio_db / 20) / _rms(sound) * sound[max(-start, 0) :][: len(under)]

    def _add_event(self, rng: Rng, samples: np.ndarray, label: str, onset_s: float, stop: int) -> Event:
        """Its level is set against all that sounds under it, as in the challenge."""
        clips = self._data.events[label]
        dry = self._read(_pick(rng, clips))[: self._n_samples]
        dry = augment.faster(dry, augment.draw_speed(rng, EVENT_SPEED))
        if rng.random() < 0.2:  # two at once make a sound that the corpus lacks
            second = self._read(_pick(rng, clips))[: len(dry)]
            dry = dry + np.pad(second, (0, len(dry) - len(second))) * (rng.uniform(0.3, 1) * _rms(dry) / _rms(second))
        sound, under = augment.elsewhere(rng, dry, self._rate), samples[int(onset_s * self._rate) : stop]
        gain = 10 ** (_draw_ratio_db(rng) / 20) * max(_rms(under[: len(dry)]), 0.1) / _rms(sound[: len(dry)])
        under[: len(sound)] += gain * sound[: len(under)]
        return Event(onset_s, onset_s + min(len(dry), len(under)) / self._rate, label)

    def _cut(self, rng: Rng, clips: Sequence[Clip], duration_s: float, speed: float) -> np.ndarray:
        whole = self._read(_pick(rng, clips))
        length = math.ceil(speed * duration_s * self._rate) + 2
        return augment.faster(whole[rng.integers(max(len(whole) - length, 0) + 1) :][:length], speed)

    def _targets(self, events: list[Event]) -> np.ndarray:
        spectrum = self._recipe.front_end
        targets = np.zeros((frame_count(self._n_samples, spectrum.hop_samples), 1, len(self._labels)), np.float32)
        for event in events:
            frames = frame_span(event._replace(offset=max(event.offset, event.onset + MIN_EVENT_S)), spectrum.hop_s)
            targets[self._recipe.delay_frames :][frames, 0, self._labels.index(event.label)] = 1
        return targets


def _pick(rng: Rng, items: Sequence[Item]) -> Item:
    return items[int(rng.integers(len(items)))]


def _draw_ratio_db(rng: Rng) -> float:
    """Mostly faint, where the errors are, but also far above the background."""
    return rng.uniform(-8, 8) if rng.random() < 0.65 else rng.uniform(5, 35)


def _rms(samples: np.ndarray) -> float:
    return math.sqrt(np.einsum("i,i", samples, samples) / max(len(samples), 1)) + 1e-9
