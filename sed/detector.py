"""A .tflite file -> events: all that a board needs. Neither TensorFlow nor Keras is imported."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sed import audio, litert, modelfile
from sed.audio.conditioning import as_float, check_format, check_samples
from sed.errors import InputError
from sed.events import Event, frame_time_s

log = logging.getLogger(__name__)

DEFAULT_MODEL = "compact"

Audio = str | PathLike[str] | tuple[np.ndarray, int]


class Update(NamedTuple):
    """What one block of a stream brought to light."""

    scores: np.ndarray  # (frames, columns), continuing where the last update stopped
    started: list[tuple[float, str]]  # onset and label of events that have begun
    ended: list[Event]


class Detector:
    """Finds events with a shipped model, by name, or with an exported file. Threads may share one.

    >>> Detector("compact").detect("night.wav")  # doctest: +SKIP
    [Event(onset=12.4, offset=15.06, label='babycry')]
    """

    def __init__(
        self,
        model: str | Path | bytes = DEFAULT_MODEL,
        *,
        classes: Sequence[str] | None = None,
        false_alarms_per_hour: float | None = None,
    ) -> None:
        self.name = "the model" if isinstance(model, bytes) else str(model)
        content = model if isinstance(model, bytes) else modelfile.locate(model).read_bytes()
        self.info = modelfile.read_info(content, self.name).at_false_alarms(false_alarms_per_hour)
        self.classes = self.info.labels if classes is None else tuple(classes)
        if unknown := [label for label in self.classes if label not in self.info.labels]:
            raise InputError(f"{self.name} has no class {unknown[0]!r}; it knows {', '.join(self.info.labels)}")
        self.graph = litert.Graph(content, self.info, self.name)

    def detect(self, recording: Audio, *, one_event: bool = False) -> list[Event]:
        """The events in a file or in `(samples, sample_rate)`, in order of onset.

        `one_event` is for short clips: at most one event per class, by the model's whole-clip rule.
        """
        if one_event:
            return self.events(self.scores(recording), one_event=True)
        return sorted(event for update in self.updates(recording) for event in update.ended)

    def scores(self, recording: Audio) -> np.ndarray:
        """(frames, columns) probabilities. Row t belongs to the time `t * info.hop_s`."""
        return np.concatenate([update.scores for update in self.updates(recording, decode=False)])

    def events(self, scores: np.ndarray, *, one_event: bool = False) -> list[Event]:
        """Decode the result of `scores`."""
        return [event for event in self.info.events(scores, one_event=one_event) if event.label in self.classes]

    def stream(self, sample_rate: int | None = None) -> "Stream":
        """Start a live recording of mono samples, at the model's rate unless another is given."""
        return Stream(self, self.info.sample_rate if sample_rate is None else sample_rate)

    def updates(self, recording: Audio, *, decode: bool = True) -> Iterator[Update]:
        """Stream a whole recording, for its scores and events in constant memory."""
        opened = (
            nullcontext(audio.open_array(*recording))
            if isinstance(recording, tuple)
            else audio.open_file(Path(recording))
        )
        with opened as source:
            stream = Stream(self, source.sample_rate, recording=source.name, decode=decode)
            yield from map(stream.push, source.blocks())
            yield stream.finish()


class Stream:
    """One recording in progress. Any way of cutting it into blocks gives the scores and events of the whole."""

    def __init__(
        self, detector: Detector, sample_rate: int, *, recording: str | None = None, decode: bool = True
    ) -> None:
        """A `recording`, given by name, is there to be read whole, so its scores may come late."""
        name = recording or "the stream"
        check_format(name, sample_rate, 1)
        info = detector.info
        if sample_rate < 0.9 * info.sample_rate:
            log.warning(
                "%s: sampled at %d Hz, but the model expects the bandwidth of %d Hz; it may miss events",
                *(name, sample_rate, info.sample_rate),
            )
        self._detector, self._name, self._sample_rate = detector, name, sample_rate
        self._conditioner = audio.Conditioner(sample_rate, info.sample_rate)
        self._decoder = info.decoding.stream() if decode else None
        self._live = recording is None
        self._runner = (litert.AtOnce if self._live else litert.InSegments)(detector.graph)
        self._before_start = info.delay_frames  # the first scores belong to no frame
        self._part_hop = np.zeros(0, np.float32)
        self._samples_in = self._hops_in = 0
        self._finished = False

    def push(self, samples: np.ndarray) -> Update:
        """Take the next mono samples, any number of them."""
        samples = as_float(samples)
        if samples.ndim != 1:
            raise InputError(f"a stream takes mono samples of shape (samples,), not {samples.shape}")
        if self._live:  # a recording's samples were checked as they were read
            check_samples(self._name, samples, first_sample=self._samples_in, sample_rate=self._sample_rate)
        self._samples_in += len(samples)
        return self._advance(samples, last=False)

    def finish(self) -> Update:
        """End the recording: score its last frames and close the events that are open."""
        return self._advance(np.zeros(0, np.float32), last=True)

    def _advance(self, samples: np.ndarray, *, last: bool) -> Update:
        if self._finished:
            raise InputError("this stream has finished; start another with Detector.stream()")
        self._finished = last
        info = self._detector.info
        scores = self._score(self._conditioner.push(samples, last=last), last=last)
        update = Update(scores, [], [])
        if self._decoder is None or not (len(scores) or last):
            return update
        for label_index, start, stop in self._decoder.push(scores, last=last):
            label, onset_s = info.labels[label_index], frame_time_s(start, info.hop_s)
            if label not in self._detector.classes:
                continue
            if stop is None:
                update.started.append((onset_s, label))
            else:
                update.ended.append(Event(onset_s, frame_time_s(stop, info.hop_s), label))
        return update

    def _score(self, samples: np.ndarray, *, last: bool) -> np.ndarray:
        info = self._detector.info
        samples = np.concatenate([self._part_hop, samples])
        n_hops = len(samples) // info.hop_samples
        if last and self._hops_in + n_hops >= 2:  # anything shorter cannot fill one frame, and has no scores
            n_hops += 1 + info.delay_frames  # silence pushes the last frames through the delay
            samples = np.pad(samples, (0, n_hops * info.hop_samples - len(samples)))
        hops = samples[: n_hops * info.hop_samples].reshape(n_hops, info.hop_samples)
        self._part_hop = samples[hops.size :]
        self._hops_in += n_hops
        scores = np.concatenate([np.zeros((0, len(info.columns)), np.float32), *self._runner.push(hops, last=last)])
        early, self._before_start = self._before_start, max(self._before_start - len(scores), 0)
        return scores[early:]
