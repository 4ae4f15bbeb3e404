"""Using every core on work that releases the GIL, as decoding, NumPy, LiteRT and TensorFlow do."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

COUNT = min(os.cpu_count() or 1, 8)  # more would only wait for the GIL

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result]:
    """Like `Executor.map`, but only a few items ahead of the reader, so that results do not pile up."""
    pool = ThreadPoolExecutor(COUNT)
    ahead: deque[Future[Result]] = deque()
    try:
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) > 4 * COUNT:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)
    finally:
        pool.shutdown(cancel_futures=True)
