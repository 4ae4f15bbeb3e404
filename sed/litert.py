"""Running a model file's graph: hops of samples in, delayed scores out."""

import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np

from sed import threads
from sed.errors import InputError
from sed.modelfile import ModelInfo

CALL_FRAMES = 128  # enough to hide Python's share, few enough for the tensors to stay in the cache
FIRST_SEGMENT_CALLS, SEGMENT_CALLS = 4, 32
THREADS = min(threads.COUNT, 4)  # more would only wait for the audio to be decoded

State = dict[str, np.ndarray]


class Graph:
    """LiteRT interpreters of one file: as many as have ever been at work at once."""

    def __init__(self, content: bytes, info: ModelInfo, name: str) -> None:
        self.info, self._content, self._name = info, content, name
        self._idle: deque[Any] = deque()

    def silence(self) -> State:
        return {tensor.input: np.zeros(tensor.shape, np.float32) for tensor in self.info.states}

    def run(self, calls: Sequence[np.ndarray], state: State) -> list[np.ndarray]:
        """For each call in turn, (frames, hop) samples -> (frames, columns) scores. `state` is updated in place."""
        scores = []
        try:
            runner = self._idle_or_new()
            for hops in calls:
                outputs = runner(samples=hops, **state)
                state.update({tensor.input: outputs[tensor.output] for tensor in self.info.states})
                scores.append(outputs["scores"].reshape(len(hops), len(self.info.columns)))
        except (ValueError, RuntimeError, KeyError) as error:
            raise InputError(f"{self._name}: LiteRT cannot run this file ({error})") from error
        self._idle.append(runner)
        return scores

    def _idle_or_new(self) -> Any:
        with suppress(IndexError):
            return self._idle.pop()
        from ai_edge_litert.interpreter import Interpreter

        return Interpreter(model_content=self._content, num_threads=1).get_signature_runner()


class AtOnce:
    """Scores each hop as soon as it arrives."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._state = graph, graph.silence()

    def push(self, hops: np.ndarray, *, last: bool) -> list[np.ndarray]:
        return self._graph.run([hops[i : i + CALL_FRAMES] for i in range(0, len(hops), CALL_FRAMES)], self._state)


class InSegments:
    """Gives the same scores later and faster: segments of a recording run on other cores while the next is read.

    Every state is a delay line, so a segment can start from silence if it first hears as much as they all hold.
    Every call has the same size, because LiteRT plans its memory again for each new one.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        memory_frames = sum(tensor.shape[len(tensor.shape) > 2] for tensor in graph.info.states)  # skips a batch axis
        self._memory_calls = -(-memory_frames // CALL_FRAMES)
        # An early start gives even a short clip two cores, but not in a worker thread: its siblings use the others.
        alone = threading.current_thread() is threading.main_thread()
        self._segment_calls = FIRST_SEGMENT_CALLS if alone else SEGMENT_CALLS
        self._calls: list[np.ndarray] = []
        self._heard_calls = 0  # the first of those, which the segment before has scored
        self._rest = np.zeros((0, graph.info.hop_samples), np.float32)
        self._pool = ThreadPoolExecutor(THREADS)  # starts no thread for a clip shorter than a segment
        self._running: deque[Future[np.ndarray]] = deque()

    def push(self, hops: np.ndarray, *, last: bool) -> list[np.ndarray]:
        spare = -(len(self._rest) + len(hops)) % CALL_FRAMES if last else 0
        hops = np.concatenate([self._rest, hops, np.zeros((spare, hops.shape[1]), np.float32)])
        whole = len(hops) - len(hops) % CALL_FRAMES
        self._calls.extend(hops[:whole].reshape(-1, CALL_FRAMES, hops.shape[1]))
        self._rest = hops[whole:]
        if last:
            tail = self._score(self._calls, self._heard_calls)
            self._pool.shutdown()
            return [*(segment.result() for segment in self._running), tail[: len(tail) - spare]]
        if len(self._calls) >= self._segment_calls + 2 * self._memory_calls:
            self._segment_calls = SEGMENT_CALLS
            self._running.append(self._pool.submit(self._score, self._calls, self._heard_calls))
            self._calls, self._heard_calls = self._calls[len(self._calls) - self._memory_calls :], self._memory_calls
        return [self._running.popleft().result()] if len(self._running) > THREADS else []

    def _score(self, calls: list[np.ndarray], heard_calls: int) -> np.ndarray:
        scores = self._graph.run(calls, self._graph.silence())
        return np.array(scores[heard_calls:], np.float32).reshape(-1, len(self._graph.info.columns))
