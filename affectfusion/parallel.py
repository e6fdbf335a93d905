"""Running one function over many inputs: here, in worker processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from itertools import islice
from multiprocessing.connection import wait as wait_for
from typing import Any, TypeVar

from affectfusion.errors import AffectFusionError, UsageError

Job = TypeVar("Job")
Result = TypeVar("Result")


class WorkerDied(AffectFusionError):
    """Stands in for the result of a job whose process ended."""

    def __str__(self) -> str:
        return "the worker process died on this file, perhaps for lack of memory."


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Workers:
    """Where work runs: in this process with one job, in `jobs` processes, or at `cluster`."""

    jobs: int = 1
    cluster: str | None = None

    def map(
        self, function: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Result | WorkerDied]]:
        """Each job with its result, as they finish. Jobs are drawn only as workers need them."""
        if self.cluster:
            return _on_cluster(function, iter(jobs), self.cluster)
        if self.jobs > 1:
            return _in_processes(function, iter(jobs), self.jobs)
        return ((job, function(job)) for job in jobs)


def _in_processes(
    function: Callable[[Job], Result], jobs: Iterator[Job], count: int
) -> Iterator[tuple[Job, Result | WorkerDied]]:
    # A pool for each worker, because a death breaks a whole pool and hides whose job it was.
    idle = deque(_pool() for _ in range(count))
    busy: dict[Future[Result], tuple[ProcessPoolExecutor, Job]] = {}
    try:
        while True:
            for job in islice(jobs, len(idle)):
                pool = idle.popleft()
                try:
                    future = pool.submit(function, job)
                except BrokenProcessPool:
                    pool = _pool()
                    future = pool.submit(function, job)
                busy[future] = pool, job
            if not busy:
                return
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                pool, job = busy.pop(future)
                idle.append(pool)
                died = isinstance(future.exception(), BrokenProcessPool)
                yield job, WorkerDied() if died else future.result()
    finally:
        for pool, _ in busy.values():
            for process in pool._processes.values():
                process.kill()
        for pool in [*idle, *(pool for pool, _ in busy.values())]:
            pool.shutdown()


def _pool() -> ProcessPoolExecutor:
    # A fork would inherit native libraries' threads and locks, and can hang or abort.
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker)


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent is not None

    def follow() -> None:
        wait_for([parent.sentinel])
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


def _on_cluster(
    function: Callable[[Job], Result], jobs: Iterator[Job], address: str
) -> Iterator[tuple[Job, Result | WorkerDied]]:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise UsageError("--cluster needs Dask. Install affectfusion's `cluster` extra.") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        running: dict[Any, Job] = {}
        finished = as_completed(loop=client.loop)
        while True:
            room = 2 * max(sum(client.nthreads().values()), 1) - len(running)
            for job in islice(jobs, max(room, 0)):
                future = client.submit(function, job, pure=False)
                running[future] = job
                finished.add(future)
            if not running:
                return
            future = next(finished)
            died = isinstance(future.exception(), KilledWorker)
            yield running.pop(future), WorkerDied() if died else future.result()
