"""The parts that examples are mixed from: events, negatives, backgrounds and textures, each altered at random."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np
from cachetools import LRUCache, cached

from sed.compact import augment, synthetic
from sed.compact.augment import Rng
from sed.compact.recipe import Recipe
from sed.corpora.corpus import Clip, Split
from sed.corpora.mixing import looped

EVENT_SPEED, OTHER_SPEED = 1.25, 1.7  # the widest usual changes of speed; a negative stays one however it is bent
MAX_NEGATIVE_S = 4.0
KEPT_BYTES = 2 << 30  # nine hours of decoded audio; a larger corpus is read again as it is drawn

Item = TypeVar("Item")


class Sound(NamedTuple):
    samples: np.ndarray  # with an RMS of 1 over the dry samples
    dry_samples: int  # the rest is a room's tail
    label: str


class Sounds:
    """Altering a sound costs far more than placing it, so a batch draws from the recent ones and adds only a few."""

    def __init__(self, data: Split, classes: Sequence[str], recipe: Recipe, n_samples: int) -> None:
        self._data, self._classes, self._n_samples = data, classes, n_samples
        self._seed, self._rate, self._made_up = recipe.seed, recipe.front_end.sample_rate, recipe.made_up_negatives
        kept = cached(LRUCache(KEPT_BYTES, getsizeof=lambda samples: samples.nbytes))
        self._read = kept(lambda clip: clip.read(self._rate))
        self.negative_shares = {
            "distractor": 0.3 * bool(data.distractors),
            "bent distractor": 0.2 * bool(data.distractors),
            "reversed distractor": 0.1 * bool(data.distractors),
            "speech": 0.12 * bool(data.speech),
            "high speech": 0.06 * bool(data.speech),
            "synthetic": 0.15 * self._made_up,
            "bent target": 0.07 * (self._made_up and bool(classes)),
        }
        self.event = self._recent(self._event, new_per_batch=4, recent=400)
        self.negative = self._recent(self._negative, new_per_batch=6, recent=600)
        self.background = self._recent(self._background, new_per_batch=2, recent=150)
        self.texture = self._recent(self._texture, new_per_batch=0.5, recent=80)

    def _recent(self, make: Callable[[Rng], Item], new_per_batch: float, recent: int) -> Callable[[Rng, int], Item]:
        """A function of a generator and the batch's number."""
        made = lru_cache(2 * recent)(lambda key: make(np.random.default_rng([self._seed, key, recent])))
        return lambda rng, number: made(int(number * new_per_batch + rng.integers(recent)))

    def _event(self, rng: Rng) -> Sound:
        label = pick(rng, self._classes)
        dry = self._read(pick(rng, self._data.events[label]))[: self._n_samples]
        dry = augment.faster(dry, augment.draw_speed(rng, EVENT_SPEED))
        if rng.random() < 0.2:  # two at once make a sound that the corpus lacks
            second = self._read(pick(rng, self._data.events[label]))[: len(dry)]
            dry = dry + np.pad(second, (0, len(dry) - len(second))) * (rng.uniform(0.3, 1) * rms(dry) / rms(second))
        samples = augment.elsewhere(rng, dry, self._rate)
        return Sound(samples / rms(samples[: len(dry)]), len(dry), label)

    def _negative(self, rng: Rng) -> np.ndarray:
        samples = augment.elsewhere(rng, self._dry_negative(rng, rng.uniform(1, MAX_NEGATIVE_S)), self._rate)
        return samples / rms(samples)

    def _dry_negative(self, rng: Rng, duration_s: float) -> np.ndarray:
        kinds, shares = zip(*self.negative_shares.items(), strict=True)
        data, speed = self._data, augment.draw_speed(rng, OTHER_SPEED)
        match rng.choice(kinds, p=np.array(shares) / sum(shares)):
            case "distractor":
                return self._cut(rng, data.distractors, duration_s, speed)
            case "bent distractor":
                return self._cut(rng, data.distractors, duration_s, 3 ** rng.uniform(-1, 1.2))
            case "reversed distractor":
                return self._cut(rng, data.distractors, duration_s, speed)[::-1]
            case "speech":
                return self._cut(rng, data.speech, duration_s, 1.2 * speed)
            case "high speech":
                return self._cut(rng, data.speech, duration_s, rng.uniform(1.5, 3))
            case "bent target":  # so fast or so slow that it is something else
                speed = rng.uniform(2.5, 4) if rng.random() < 0.45 else rng.uniform(0.25, 0.45)
                return self._cut(rng, data.events[pick(rng, self._classes)], duration_s, speed)
        return synthetic.sound(rng, self._rate)[: int(duration_s * self._rate)]

    def _background(self, rng: Rng) -> np.ndarray:
        speed = augment.draw_speed(rng, OTHER_SPEED)
        samples = self._cut(rng, self._data.backgrounds, self._n_samples / self._rate, speed)
        samples = augment.rumbling(rng, samples, self._rate) if rng.random() < 0.2 else samples
        return looped(samples, self._n_samples, self._rate) / rms(samples)

    def _texture(self, rng: Rng) -> np.ndarray:
        """One negative, over and over in a few voices: a flock, a crowd, a workshop."""
        voice, samples = self._dry_negative(rng, MAX_NEGATIVE_S), np.zeros(self._n_samples, np.float32)
        for _ in range(rng.integers(1, 5)):
            repeated = np.resize(augment.faster(voice, 1.1 ** rng.uniform(-1, 1)), self._n_samples)
            samples += rng.uniform(0.3, 1) * np.roll(repeated, rng.integers(self._n_samples))
        samples = augment.elsewhere(rng, samples, self._rate)[: self._n_samples]
        return samples / rms(samples)

    def _cut(self, rng: Rng, clips: Sequence[Clip], duration_s: float, speed: float) -> np.ndarray:
        whole = self._read(pick(rng, clips))
        length = math.ceil(speed * duration_s * self._rate) + 2
        cut = augment.faster(whole[rng.integers(max(len(whole) - length, 0) + 1) :][:length], speed)
        return np.pad(cut, (0, 2))  # even a click leaves a few samples


def pick(rng: Rng, items: Sequence[Item]) -> Item:
    return items[int(rng.integers(len(items)))]


def rms(samples: np.ndarray) -> float:
    """Never zero, so that it can divide."""
    return math.sqrt(np.einsum("i,i", samples, samples) / max(len(samples), 1)) + 1e-9
