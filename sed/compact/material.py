"""A user's corpus, made ready: clips lose their silent ends, and busy backgrounds are staged where there are none."""

import logging
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from sed.corpora.corpus import SPLITS, Clip, Corpus, Split
from sed.corpora.mixing import audible, looped, rms
from sed.errors import InputError

log = logging.getLogger(__name__)

RATE, STEP_SAMPLES = 16_000, 160
MIN_LEAD_S, MIN_TAIL_S = 0.2, 0.5  # a clip with less silence than this was cut with care, and is left alone
BUSY_SCENES, BUSY_S, SOUNDS_PER_BUSY_SCENE = 30, 30.0, 10


def prepared(corpus: Corpus) -> Corpus:
    return replace(corpus, splits={name: _prepared(data) for name, data in corpus.splits.items()})


def _prepared(data: Split) -> Split:
    events = {label: [trimmed(clip) for clip in clips] for label, clips in data.events.items()}
    return replace(data, events=events, busy=data.busy or _staged_busy(data))


@cache  # training, tuning, evaluation and export each prepare the corpus
def trimmed(clip: Clip) -> Clip:
    """Silence is 45 dB under the clip's peak or, in a noisy clip, near its noise floor and 20 dB under the peak."""
    samples = audible(clip, RATE)
    steps = np.pad(samples, (0, -len(samples) % STEP_SAMPLES)).reshape(-1, STEP_SAMPLES)
    level_db = 10 * np.log10(steps.var(axis=1) + 1e-20)
    peak_db, floor_db = level_db.max(), np.percentile(level_db, 10)
    sounding = np.flatnonzero(level_db > max(peak_db - 45, min(floor_db + 8, peak_db - 20)))
    start_s, end_s = (int(step) * STEP_SAMPLES / RATE for step in (sounding[0], sounding[-1] + 1))
    start_s = start_s if start_s >= MIN_LEAD_S else 0
    end_s = end_s if clip.duration_s - end_s >= MIN_TAIL_S else clip.duration_s
    if end_s - start_s == clip.duration_s:
        return clip
    origin_s = clip.span_s[0] if clip.span_s else 0
    return replace(clip, duration_s=end_s - start_s, span_s=(origin_s + start_s, origin_s + end_s))


@dataclass(frozen=True)
class BusyBackground(Clip):
    """A background with other sounds over it."""

    sounds: tuple[tuple[Clip, float, float], ...] = ()  # each with its onset in seconds and its ratio in dB

    def read(self, sample_rate: int) -> np.ndarray:  # type: ignore[override]
        steady = looped(super().read(sample_rate), round(BUSY_S * sample_rate), sample_rate)
        samples = steady.copy()
        for clip, onset_s, ratio_db in self.sounds:
            under = samples[int(onset_s * sample_rate) :][: 5 * sample_rate]
            sound = clip.read(sample_rate)[: len(under)]
            under[: len(sound)] += 10 ** (ratio_db / 20) * rms(steady) / (rms(sound) + 1e-9) * sound
        return samples


def _staged_busy(data: Split) -> list[Clip]:
    rng, others = np.random.default_rng(0), data.distractors + data.speech
    return [
        BusyBackground(
            **vars(data.backgrounds[number % len(data.backgrounds)]),
            sounds=tuple(
                (others[rng.integers(len(others))], rng.uniform(0, BUSY_S - 1), rng.uniform(0, 12))
                for _ in range(SOUNDS_PER_BUSY_SCENE)
            ),
        )
        for number in range(BUSY_SCENES if others and data.backgrounds else 0)
    ]


def announce(corpus: Corpus) -> None:
    """Say what training will use, and refuse what it cannot do without."""
    splits = [corpus.splits[name] for name in SPLITS]

    def say(name: str, amounts: list[str], unit: str) -> None:
        log.info("  %s: %s %s", name, " / ".join(amounts), unit)

    log.info("Found in %s (%s):", corpus.name, " / ".join(SPLITS))
    for label in corpus.labels:
        say(label, [str(_count(data, label)) for data in splits], "events")
    for kind in ("backgrounds", "recordings", "distractors", "speech"):
        say(kind, [f"{sum(item.duration_s for item in getattr(data, kind)) / 60:.1f}" for data in splits], "min")

    for name, data in zip(SPLITS[:2], splits, strict=False):
        if not (data.backgrounds or data.recordings or data.mixtures):
            raise InputError(
                f"{corpus.root}: no {name} backgrounds; add backgrounds/ with a few minutes of the place without"
                " these sounds, or pass --backgrounds"
            )
        if empty := [label for label in corpus.labels if not _count(data, label)]:
            raise InputError(f"{corpus.root}: the class {empty[0]!r} has no {name} events; add some, or remove it")
    if not (splits[0].distractors or splits[0].speech or splits[0].recordings or splits[0].mixtures):
        log.warning("there is no distractors/ or speech/, so the detector may take everyday sounds for these")


def _count(data: Split, label: str) -> int:
    scenes = [*data.recordings, *data.mixtures.get(label, [])]
    return len(data.events.get(label, [])) + sum(event.label == label for scene in scenes for event in scene.events)
