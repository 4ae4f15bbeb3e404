"""Choosing each class's threshold on validation data: calm scenes, busy ones and recordings together."""

import logging
from dataclasses import replace as changed

import numpy as np
from msgspec.structs import replace
from scipy import ndimage

from sed.compact.recipe import Recipe
from sed.corpora.corpus import Corpus
from sed.decoding import PeakDecoding, PeakRule
from sed.evaluation.heard import THRESHOLDS, Heard, hear, scene_sets
from sed.modelfile import ModelInfo
from sed.training.scorer import Scorer

log = logging.getLogger(__name__)

MIXTURES_PER_CLIP = 16  # half of them hold it; more would only repeat the same few clips
# Below these, a sound's plateau passes for its start. Above, a hard class would win by never firing.
LOWEST, HIGHEST = 0.3, 0.85


def tune(recipe: Recipe, scorer: Scorer, corpus: Corpus) -> PeakDecoding:
    rule = PeakRule(0.5, recipe.sustain, recipe.gap_frames, recipe.reach_frames, usual_clutter=recipe.usual_clutter)
    labels = corpus.labels
    timing = (recipe.front_end.sample_rate, scorer.hop_samples, scorer.delay_frames)
    info = ModelInfo(labels, *timing, PeakDecoding((rule,) * len(labels)), "compact", {})
    most_clips = max(map(len, corpus.splits["validation"].events.values()), default=0)
    mixing = changed(recipe.mixing, validation=min(recipe.mixing.validation, MIXTURES_PER_CLIP * most_clips or 10**6))
    heard = hear(scorer.score_scenes, info, scene_sets(corpus, "validation", labels, mixing))
    return PeakDecoding(tuple(_tuned(rule, label, heard) for label in labels))


def _tuned(rule: PeakRule, label: str, heard: list[Heard]) -> PeakRule:
    own = [one for one in heard if one.label == label]
    # Recordings hold all classes, but on its own mixtures a class would never meet the others.
    others = [one for one in heard if one.label != label and one.condition == "backgrounds"]
    errors, rates = [], []
    for threshold in THRESHOLDS:
        matchings = [matching for one in own for matching in one.match(threshold)]
        set_off = sum(sum(one.sets_off(label, threshold)) for one in others)
        errors.append(sum(matching.errors for matching in matchings) + set_off)
        rates.append(round(sum(len(matching.false) for matching in matchings) / sum(one.hours for one in own), 2))
    # The very lowest count is often luck, or one of a plateau of ties.
    near, far = (ndimage.gaussian_filter1d(np.array(errors, float), width, mode="nearest") for width in (1, 6))
    best = next(index for index in np.lexsort([far, near.round(1)]) if LOWEST <= THRESHOLDS[index] <= HIGHEST)
    if errors[best] >= sum(len(events) for one in own for events in one.references):
        log.warning("%s makes as many errors as it has validation events; it needs more or clearer examples", label)
    return replace(rule, threshold=THRESHOLDS[best], false_alarms=tuple(zip(THRESHOLDS, rates, strict=True)))
