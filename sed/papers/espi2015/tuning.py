"""What validation data decide once the networks are trained: each HMM's constants, and each class's resolution."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from sed.corpora.corpus import Scene
from sed.decoding.hmm import Hmm, Viterbi, log_emissions, merge
from sed.decoding.runs import RunTracker, to_events
from sed.events import Event
from sed.papers.espi2015 import protocol
from sed.papers.espi2015.recipe import Recipe

BLOCK_FRAMES = 4096


class Tuned(NamedTuple):
    hmm: Hmm
    merit: float  # the mean of its validation frame-score and AED-acc
    class_f: list[float]  # frame-wise F on validation data: recall alone would reward detecting too much


def paths(scores: np.ndarray, hmms: Sequence[Hmm], lag_frames: int) -> np.ndarray:
    """One network's (frames, labels) scores -> (frames, hmms) states, under several HMMs at once."""
    viterbi = Viterbi([hmm.switch_penalty for hmm in hmms], lag_frames)
    log_priors, scales = np.array([hmm.log_priors for hmm in hmms]), np.array([[hmm.prior_scale] for hmm in hmms])
    return np.concatenate(
        [
            viterbi.push(
                log_emissions(scores[at : at + BLOCK_FRAMES, None], log_priors, scales),
                last=at + BLOCK_FRAMES >= len(scores),
            )
            for at in range(0, len(scores), BLOCK_FRAMES)
        ]
    )


def events(states: np.ndarray, hmms: Sequence[Hmm], labels: Sequence[str], hop_s: float) -> list[Event]:
    """(frames, networks) states -> the merged events."""
    columns = enumerate(merge(states, hmms).T)
    return to_events([span for i, active in columns for span in RunTracker(i).push(active, last=True)], labels, hop_s)


def tune_hmm(
    recipe: Recipe,
    name: str,
    log_priors: np.ndarray,
    scenes: Sequence[Scene],
    scores: list[np.ndarray],
    labels: Sequence[str],
) -> Tuned:
    """The best prior scale and switching penalty for one network."""
    hmms = [
        Hmm(name, tuple(log_priors.tolist()), scale, penalty, tuple(range(len(labels))))
        for scale, penalty in product(recipe.prior_scales, recipe.switch_penalties)
    ]
    states = [paths(frames, hmms, recipe.lag_frames) for frames in scores]
    candidates = []
    for index, hmm in enumerate(hmms):
        found = [events(path[:, [index]], [hmm], labels, recipe.front_end.hop_s) for path in states]
        result = protocol.score(scenes, found, labels)
        candidates.append(Tuned(hmm, (result.frame_score + result.aed_acc) / 2, result.class_frame_f))
    return max(candidates, key=lambda candidate: candidate.merit)


def assign_classes(networks: Sequence[Tuned]) -> tuple[Hmm, ...]:
    """Section 3.1: each class is taken from the resolution that finds it best."""
    best = np.argmax([network.class_f for network in networks], axis=0)
    return tuple(replace(net.hmm, classes=tuple(np.flatnonzero(best == i).tolist())) for i, net in enumerate(networks))
