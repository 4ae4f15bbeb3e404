"""Many independent runs, in this process, on local processes, or on a Dask cluster."""

import logging
import multiprocessing
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sed.errors import InputError
from sed.progress import progress_bar

log = logging.getLogger(__name__)

ATTEMPTS = 3

Job = Callable[[], object]
"""Picklable, and keeps its result on disk. Called again after an interruption, it resumes."""


@dataclass(frozen=True)
class Workers:
    jobs: int = 1
    scheduler: str | None = None

    @contextmanager
    def executor(self) -> Iterator[Executor]:
        if self.scheduler:
            from distributed import Client

            with Client(self.scheduler) as client:
                yield client.get_executor(pure=False)
            return
        with _Processes(self.jobs) as processes:
            yield processes


class _Processes(ThreadPoolExecutor):
    """Each thread drives a process of its own. In one shared pool, a worker's death would end every job."""

    def __init__(self, jobs: int) -> None:
        super().__init__(jobs)
        self._threads_each = max((os.cpu_count() or 1) // jobs, 1)
        self._pools: dict[int, ProcessPoolExecutor] = {}

    def submit(self, job: Any, /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._in_own_process, job)

    def _in_own_process(self, job: Job) -> None:
        thread = threading.get_ident()
        if thread not in self._pools:
            # TensorFlow keeps what it has compiled, so a worker is replaced now and then.
            options: Any = {"initializer": _start_worker, "initargs": (self._threads_each,), "max_tasks_per_child": 20}
            self._pools[thread] = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), **options)
        try:
            self._pools[thread].submit(job).result()
        except BrokenProcessPool:
            del self._pools[thread]
            raise

    def __exit__(self, *exception: Any) -> None:
        self.shutdown(wait=False, cancel_futures=True)
        for child in multiprocessing.active_children():  # idle by now, unless this is Ctrl-C: runs resume
            child.kill()
        self.shutdown()


def run(jobs: Mapping[str, Job], workers: Workers) -> None:
    """Run every job. One that fails or is lost is tried again, and is reported only when the rest are done."""
    pending = dict(jobs)
    failures: dict[str, BaseException] = {}
    started = time.monotonic()
    with progress_bar("Training", total=len(jobs)) as advance:
        for _ in range(ATTEMPTS):
            for name, error in _attempt(dict(pending), workers):
                if error is None or isinstance(error, InputError):  # bad input will not get better
                    del pending[name]
                    failures.pop(name, None)
                    advance(1)
                if error is None:
                    minutes = (time.monotonic() - started) / 60
                    log.info("Finished %s (%d of %d, %.1f min)", name, len(jobs) - len(pending), len(jobs), minutes)
                else:
                    failures[name] = error
                    log.warning("%s failed: %s", name, error)
    if failures:
        name, error = next(iter(failures.items()))
        raise InputError(
            f"{len(failures)} of {len(jobs)} runs failed and the others are kept; the first, {name}: {error}"
        )


def _attempt(jobs: dict[str, Job], workers: Workers) -> Iterator[tuple[str, BaseException | None]]:
    if not jobs:
        return
    if workers == Workers():
        for name, job in jobs.items():
            try:
                job()
            except Exception as error:
                yield name, error
            else:
                yield name, None
        return
    with workers.executor() as executor:
        futures: dict[Future[object], str] = {executor.submit(job): name for name, job in jobs.items()}
        for future in as_completed(futures):
            yield futures[future], future.exception()


def _start_worker(threads: int) -> None:
    def exit_with_parent() -> None:
        """An orphan would keep its run locked."""
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(threads))
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # several workers may share a GPU
