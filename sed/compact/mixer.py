"""Training examples, mixed afresh for every batch. A batch depends on its number alone, so a resumed run repeats it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import librosa
import numpy as np

from sed.compact import augment
from sed.compact.augment import Rng
from sed.compact.recipe import Recipe
from sed.compact.sounds import EVENT_SPEED, Sound, Sounds, pick, rms
from sed.corpora.corpus import Scene, Split
from sed.corpora.recordings import by_label
from sed.events import Event, frame_count, frame_span

NEGATIVES_PER_S, TEXTURED = 0.8, 0.45  # where a corpus has every kind of negative
MIN_EVENT_S = 0.2  # a point label, or a click, is taught as lasting this long
ONSET_S = (-0.06, 0.26)  # the stretch around an onset that is taught as one
LEVELS_DB = (-77, -12)  # of a whole example, against full scale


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
    targets: np.ndarray  # (examples, frames, 1, 2 * classes), as the network's output is


class Mixer:
    """Lays negatives and then events over a background or a stretch of a labelled recording."""

    def __init__(self, data: Split, labels: Sequence[str], recipe: Recipe) -> None:
        self._data, self._labels, self._recipe = data, labels, recipe
        self._rate = recipe.front_end.sample_rate
        self._n_samples = recipe.schedule.run_frames * recipe.front_end.hop_samples - 1
        self._band_hz = librosa.mel_frequencies(recipe.front_end.bands + 2, fmax=self._rate / 2)[1:-1]
        self._classes = [label for label in labels if data.events.get(label)]
        self._sounds = Sounds(data, self._classes, recipe, self._n_samples)
        self._recordings: list[Scene] = [*data.recordings, *(s for own in data.mixtures.values() for s in own)]
        self._recordings_of = {label: own for label, own in by_label(self._recordings).items() if label in labels}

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
            samples, events = self._background(rng, number), []
        # Recordings start and end, and devices go mute.
        first = rng.integers(self._n_samples // 4) if rng.random() < 0.1 and not events else 0
        stop = self._n_samples - (int(rng.integers(self._n_samples // 3)) if rng.random() < 0.3 and not events else 0)

        busyness = rng.choice([0.2, 1, 1.8]) / (2 if events else 1)
        per_s = busyness * NEGATIVES_PER_S * sum(self._sounds.negative_shares.values())
        for _ in range(rng.poisson(per_s * duration_s)):
            self._add_negative(rng, samples, self._sounds.negative(rng, number), events)
        onset_s = first / self._rate + max(rng.uniform(-0.5, 5), 0)
        while self._classes and onset_s < stop / self._rate - 0.5:
            events.append(self._add_event(rng, samples[:stop], self._sounds.event(rng, number), onset_s))
            overlaps = rng.random() < 0.1
            onset_s = rng.uniform(onset_s, events[-1].offset) if overlaps else events[-1].offset + rng.uniform(0.7, 5)

        samples[:first] = samples[stop:] = 0
        samples *= 32768 * 10 ** (rng.uniform(*LEVELS_DB) / 20) / rms(samples)
        return Example(np.clip(np.rint(samples) / 32768, -1, 1), events, duration_s)

    def _background(self, rng: Rng, number: int) -> np.ndarray:
        """One background, or two that overlap or follow each other, or none at all. Some get a texture."""
        kind, samples = rng.random(), self._sounds.background(rng, number).copy()
        if kind < 0.05:
            samples[:] = 0
        elif kind < 0.5:
            change = rng.integers(self._n_samples)
            samples[change:] *= kind < 0.25
            samples[change:] += 10 ** (rng.uniform(-12, 12) / 20) * self._sounds.background(rng, number)[change:]
        if rng.random() < TEXTURED * sum(self._sounds.negative_shares.values()):
            samples += 10 ** (rng.uniform(-6, 12) / 20) * self._sounds.texture(rng, number)
        return samples

    def _stretch_of_recording(self, rng: Rng) -> tuple[np.ndarray, list[Event]]:
        """Around an event of a class drawn evenly, or anywhere."""
        speed = augment.draw_speed(rng, EVENT_SPEED)
        length_s = speed * self._n_samples / self._rate
        if self._recordings_of and rng.random() < 0.6:
            label, own = pick(rng, list(self._recordings_of.items()))
            scene = pick(rng, own)
            start_s = rng.choice([e.onset for e in scene.events if e.label == label]) - rng.uniform(0, 0.8) * length_s
        else:
            scene = pick(rng, self._recordings)
            start_s = rng.uniform(0, max(scene.duration_s - length_s, 0))
        start_s = max(start_s, 0)
        cut = scene.render(self._rate)[int(start_s * self._rate) :][: int(length_s * self._rate)]
        cut = augment.faster(cut, speed)[: self._n_samples]
        events = [
            Event(max(onset - start_s, 0) / speed, (offset - start_s) / speed, label)
            for onset, offset, label in scene.events
            if offset > start_s and onset < start_s + length_s and label in self._labels
        ]
        return np.pad((cut - cut.mean()) / rms(cut), (0, self._n_samples - len(cut))), events

    def _add_negative(self, rng: Rng, samples: np.ndarray, sound: np.ndarray, recorded: list[Event]) -> None:
        """As loud as an event might be, unless it would bury a recorded one."""
        start = int(rng.integers(-len(sound) // 2, self._n_samples - 1))
        under = samples[max(start, 0) :][: len(sound) + min(start, 0)]
        buries = any(e.onset < (start + len(sound)) / self._rate and start / self._rate < e.offset for e in recorded)
        ratio_db = rng.uniform(-15, 0) if buries else _draw_ratio_db(rng, faintest_db=-18)
        under += 10 ** (ratio_db / 20) * sound[max(-start, 0) :][: len(under)]

    def _add_event(self, rng: Rng, samples: np.ndarray, sound: Sound, onset_s: float) -> Event:
        """Its level is set against all that sounds under it, as in the challenge."""
        under = samples[int(onset_s * self._rate) :][: len(sound.samples)]
        gain = 10 ** (_draw_ratio_db(rng, faintest_db=-7) / 20) * max(rms(under[: sound.dry_samples]), 0.1)
        under += gain * sound.samples[: len(under)]
        return Event(onset_s, onset_s + min(sound.dry_samples, len(under)) / self._rate, sound.label)

    def _targets(self, events: list[Event]) -> np.ndarray:
        spectrum, late_s = self._recipe.front_end, self._recipe.delay_frames * self._recipe.front_end.hop_s
        targets = np.zeros((frame_count(self._n_samples, spectrum.hop_samples), 2, len(self._labels)), np.float32)
        for onset, offset, label in events:
            spans_s = [(onset, max(offset, onset + MIN_EVENT_S)), (onset + ONSET_S[0], onset + ONSET_S[1])]
            for kind, span_s in enumerate(spans_s):
                late = Event(max(span_s[0] + late_s, 0), span_s[1] + late_s, label)
                targets[frame_span(late, spectrum.hop_s), kind, self._labels.index(label)] = 1
        return targets.reshape(len(targets), 1, -1)


def _draw_ratio_db(rng: Rng, faintest_db: float) -> float:
    """Mostly faint, where the errors are, but also far above the background."""
    return rng.uniform(faintest_db, 8) if rng.random() < 0.7 else rng.uniform(5, 35)
