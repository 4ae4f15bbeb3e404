"""Espi et al.'s decoding: an HMM with one state per event (section 2.1), and the merge rule (section 3.1)."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from sed.decoding.runs import RunTracker, Span

POSTERIOR_FLOOR = 1e-6  # the background's posterior is one minus the rest, and float32 resolves no less
Nats = Annotated[float, Meta(ge=-1e4, le=1e4)]


class Hmm(Struct, frozen=True):
    """One network's HMM. State 0 is the background, and state i + 1 is label i."""

    name: str
    log_priors: tuple[Nats, ...]
    prior_scale: Nats
    switch_penalty: Annotated[float, Meta(ge=0, le=1e4)]  # nats, the same for every change of state
    classes: tuple[int, ...]  # the labels that are taken from this network


def log_emissions(scores: np.ndarray, log_priors: np.ndarray, prior_scale: np.ndarray | float) -> np.ndarray:
    """Event posteriors (..., labels) -> scaled log likelihoods (..., states), as in any hybrid DNN-HMM."""
    background = 1 - scores.sum(axis=-1, keepdims=True, dtype=np.float64)
    posteriors = np.maximum(np.concatenate([background, scores], axis=-1), POSTERIOR_FLOOR)
    return np.log(posteriors) - prior_scale * log_priors


class Viterbi:
    """The most likely states of several independent chains, each state settled after a bounded lag.

    Whenever `2 * lag_frames` frames are unsettled, the older half is fixed by tracing back from the best state of
    the moment. Those moments depend on the frame count alone, never on how the input was cut.
    """

    def __init__(self, switch_penalties: Sequence[float], lag_frames: int) -> None:
        self._penalties = np.array(switch_penalties, float)[:, None]
        self._lag_frames = lag_frames
        self._behind: np.ndarray | float = 0.0  # (chains, states): each path's log probability minus the best's
        self._unsettled: list[np.ndarray] = []  # once there is any, one array of `_behind` after each such frame

    def push(self, emissions: np.ndarray, *, last: bool = False) -> np.ndarray:
        """(frames, chains, states) log likelihoods -> (frames settled by now, chains) states."""
        totals, from_best = emissions.astype(float), -self._penalties.repeat(emissions.shape[2], axis=1)
        for total in totals:
            # With one penalty for all switches, a path either stays or comes from the best state.
            total += np.maximum(self._behind, from_best)
            total -= np.maximum.reduce(total, axis=1, keepdims=True)
            self._behind = total
        unsettled, settled = np.concatenate([*self._unsettled, totals]), [np.zeros((0, len(self._penalties)), int)]
        while len(unsettled) >= 2 * self._lag_frames:
            settled.append(self._trace_back(unsettled[: 2 * self._lag_frames])[: self._lag_frames])
            unsettled = unsettled[self._lag_frames :]
        if last and len(unsettled):
            settled.append(self._trace_back(unsettled))
        self._unsettled = [unsettled]
        return np.concatenate(settled)

    def _trace_back(self, behind: np.ndarray) -> np.ndarray:
        """(frames, chains, states) -> (frames, chains) states."""
        best = behind.argmax(axis=2)
        # For each state, the latest frame up to now from which a path would rather switch into it than stay.
        frames = np.arange(len(behind))[:, None, None]
        left = np.maximum.accumulate(np.where(behind < -self._penalties, frames, -1), axis=0)
        path = np.empty_like(best)
        for chain in range(best.shape[1]):
            end = len(best) - 1
            while end >= 0:
                state = best[end, chain]
                start = left[end, chain, state] + 1
                path[start : end + 1, chain] = state
                end = start - 1
        return path


def merge(paths: np.ndarray, hmms: Sequence[Hmm]) -> np.ndarray:
    """The merge rule: (frames, networks) states -> (frames, labels) activity.

    Each network keeps only its own classes. A frame holds every label that is left, once, and is silence only
    if none is: events from different resolutions may overlap.
    """
    active = np.zeros((len(paths), len(hmms[0].log_priors) - 1), bool)
    for path, hmm in zip(paths.T, hmms, strict=True):
        for label_index in hmm.classes:
            active[:, label_index] |= path == label_index + 1
    return active


class HmmDecoding(Struct, frozen=True, tag_field="kind", tag="hmm"):
    """One HMM per network. The scores hold each network's labels in turn."""

    hmms: Annotated[tuple[Hmm, ...], Meta(min_length=1)]
    lag_frames: Annotated[int, Meta(ge=1, le=10_000)]

    def check(self, n_labels: int) -> None:
        for hmm in self.hmms:
            if len(hmm.log_priors) != n_labels + 1 or not set(hmm.classes) <= set(range(n_labels)):
                raise ValueError("an HMM's states do not match the labels")

    def columns(self, labels: tuple[str, ...]) -> list[str]:
        if len(self.hmms) == 1:
            return list(labels)
        return [f"{label} ({hmm.name})" for hmm in self.hmms for label in labels]

    @property
    def delay_frames(self) -> int:
        """How long after its score an onset is known, at most."""
        return 2 * self.lag_frames

    def stream(self) -> "_Decoder":
        return _Decoder(self)

    def one_event(self, scores: np.ndarray) -> list[Span]:
        """The longest event of each class. The paper has no such rule; this one is ours."""
        whole = [span for span in self.stream().push(scores, last=True) if span.stop is not None]
        by_length = sorted(whole, key=lambda span: (span.stop or 0) - span.start)
        return list({span.label_index: span for span in by_length}.values())


class _Decoder:
    def __init__(self, decoding: HmmDecoding) -> None:
        self._hmms = decoding.hmms
        self._log_priors = np.array([hmm.log_priors for hmm in self._hmms])
        self._prior_scales = np.array([[hmm.prior_scale] for hmm in self._hmms])
        self._viterbi = Viterbi([hmm.switch_penalty for hmm in self._hmms], decoding.lag_frames)
        self._runs = [RunTracker(index) for index in range(self._log_priors.shape[1] - 1)]

    def push(self, scores: np.ndarray, *, last: bool = False) -> list[Span]:
        by_network = scores.reshape(len(scores), len(self._hmms), len(self._runs))
        paths = self._viterbi.push(log_emissions(by_network, self._log_priors, self._prior_scales), last=last)
        active = merge(paths, self._hmms)
        return [span for run, column in zip(self._runs, active.T, strict=True) for span in run.push(column, last=last)]
