"""A model's scores on each class's own scenes, ready to be decoded at any threshold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sed.corpora.corpus import Corpus, Scene
from sed.corpora.mixing import Mixing, mixtures
from sed.decoding import PeakDecoding, ThresholdDecoding
from sed.decoding.runs import to_events
from sed.events import Event
from sed.metrics import alarms
from sed.modelfile import ModelInfo

THRESHOLDS = (*(step / 20 for step in range(2, 18)), 0.88, 0.9, 0.92, 0.94, 0.96, 0.97, 0.98, 0.99, 0.995, 0.999)


def scene_sets(
    corpus: Corpus, split: str, labels: Sequence[str], mixing: Mixing
) -> Iterator[tuple[str, str, list[Scene]]]:
    """Each condition and class, with the scenes on which that class is scored."""
    data = corpus.splits[split]
    for label in labels:
        if not data.recordings or (data.events.get(label) and data.backgrounds):
            for condition in ["backgrounds", "busy"] if data.busy else ["backgrounds"]:
                yield condition, label, mixtures(corpus, split, label, mixing, busy=condition == "busy")
        if data.recordings:
            yield "recordings", label, list(data.recordings)


@dataclass(frozen=True)
class Heard:
    """A model's scores on one class's scenes under one condition."""

    condition: str
    label: str
    scenes: Sequence[Scene]
    scores: Sequence[np.ndarray]
    info: ModelInfo

    @property
    def hours(self) -> float:
        return sum(scene.duration_s for scene in self.scenes) / 3600

    @cached_property
    def references(self) -> list[list[Event]]:
        return [[event for event in scene.events if event.label == self.label] for scene in self.scenes]

    def detect(self, label: str, threshold: float | None = None, *, one_event: bool = False) -> list[list[Event]]:
        """Each scene's events of any class, at the model's own threshold or another."""
        index, decoding = self.info.labels.index(label), self.info.decoding
        assert isinstance(decoding, ThresholdDecoding | PeakDecoding)
        if threshold is None:
            rules = decoding.clip if one_event and isinstance(decoding, ThresholdDecoding) else decoding.streaming
            threshold = rules[index].threshold
        own = decoding.of_one_class(index, threshold)
        decode = own.one_event if one_event else lambda column: own.stream().push(column, last=True)
        return [to_events(decode(scores[:, index : index + 1]), [label], self.info.hop_s) for scores in self.scores]

    def match(self, threshold: float | None = None) -> list[alarms.Matching]:
        return list(map(alarms.match, self.references, self.detect(self.label, threshold)))

    def sets_off(self, other: str, threshold: float | None = None) -> list[bool]:
        """For each of this class's events, unless `other` sounds there too, whether `other` fires during it."""
        holding = [index for index, events in enumerate(self.references) if events]
        own = replace(self, scenes=[self.scenes[i] for i in holding], scores=[self.scores[i] for i in holding])
        return [
            any(alarms.overlap(event, alarm) for alarm in found)
            for scene, events, found in zip(own.scenes, own.references, own.detect(other, threshold), strict=True)
            for event in events
            if not any(true.label == other and alarms.overlap(event, true) for true in scene.events)
        ]

    @cached_property
    def streamed(self) -> list[alarms.Matching]:
        return self.match()

    def operating_point(self, matchings: list[alarms.Matching]) -> dict[str, float]:
        found, references = sum(len(m.found) for m in matchings), sum(map(len, self.references))
        return {
            "recall": found / max(references, 1),
            "false_alarms_per_hour": sum(len(m.false) for m in matchings) / self.hours,
        }


def hear(
    score: Callable[[Sequence[Scene]], list[np.ndarray]], info: ModelInfo, sets: Iterable[tuple[str, str, list[Scene]]]
) -> list[Heard]:
    heard: list[Heard] = []
    for condition, label, scenes in sets:
        scores = next((earlier.scores for earlier in heard if earlier.scenes == scenes), None)
        heard.append(Heard(condition, label, scenes, scores or score(scenes), info))
    return heard
