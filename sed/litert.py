"""Running a model file's graph: hops of samples in, delayed scores out."""

import threading
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from sed import threads
from sed.errors import InputError
from sed.modelfile import ModelInfo

CALL_FRAMES = 128  # enough to hide Python's share, few enough for the tensors to stay in the cache
SEGMENT_CALLS = 32
THREADS = min(threads.COUNT, 4)  # more would only wait for the audio to be decoded

State = dict[str, np.ndarray]


class Graph:
    """One LiteRT interpreter for each thread that asks."""

    def __init__(self, content: bytes, info: ModelInfo, name: str) -> None:
        self.info, self._content, self._name = info, content, name
        self._per_thread = threading.local()

    def silence(self) -> State:
        return {tensor.input: np.zeros(tensor.shape, np.float32) for tensor in self.info.states}

    def run(self, hops: np.ndarray, state: State) -> np.ndarray:
        """One call: (frames, hop) samples -> (frames, columns) scores. `state` is updated in place."""
        try:
            if not hasattr(self._per_thread, "runner"):
                self._per_thread.runner = self._load()
            outputs = self._per_thread.runner(samples=hops, **state)
            state.update({tensor.input: outputs[tensor.output] for tensor in self.info.states})
            return outputs["scores"].reshape(len(hops), len(self.info.columns))
        except (ValueError, RuntimeError, KeyError) as error:
            raise InputError(f"{self._name}: LiteRT cannot run this file ({error})") from error

    def _load(self) -> Any:
        from ai_edge_litert.interpreter import Interpreter

        return Interpreter(model_content=self._content, num_threads=1).get_signature_runner()


class AtOnce:
    """Scores each hop as soon as it arrives."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._state = graph, graph.silence()

    def push(self, hops: np.ndarray, *, last: bool) -> list[np.ndarray]:
        return [self._graph.run(hops[i : i + CALL_FRAMES], self._state) for i in range(0, len(hops), CALL_FRAMES)]


class InSegments:
    """Gives the same scores later and faster: segments of a recording run on other cores while the next is read.

    Every state is a delay line, so a segment can start from silence if it first hears as much as they all hold.
    Every call has the same size, because LiteRT plans its memory again for each new one.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        memory_frames = sum(tensor.shape[len(tensor.shape) > 2] for tensor in graph.info.states)  # skips a batch axis
        self._memory_calls = -(-memory_frames // CALL_FRAMES)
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
        if len(self._calls) >= SEGMENT_CALLS + 2 * self._memory_calls:
            self._running.append(self._pool.submit(self._score, self._calls, self._heard_calls))
            self._calls, self._heard_calls = self._calls[len(self._calls) - self._memory_calls :], self._memory_calls
        return [self._running.popleft().result()] if len(self._running) > THREADS else []

    def _score(self, calls: list[np.ndarray], heard_calls: int) -> np.ndarray:
        state = self._graph.silence()
        scores = [self._graph.run(hops, state) for hops in calls]
        return np.array(scores[heard_calls:], np.float32).reshape(-1, len(self._graph.info.columns))
