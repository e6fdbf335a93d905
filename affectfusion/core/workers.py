"""Running one function over many inputs: here, in worker processes, or on a Dask cluster."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from itertools import islice
from multiprocessing import Pipe
from multiprocessing.connection import wait as wait_for
from typing import Any, TypeVar

import cloudpickle
from loky import ProcessPoolExecutor, cpu_count
from loky.process_executor import TerminatedWorkerError

from affectfusion.core.errors import AffectFusionError, UsageError
from affectfusion.core.extras import require

# Jobs run side by side, so threads within one would only fight. And loky would take a long
# recording after a short one for a leak.
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
_LAST_WORDS_S = 2.0
_stopping = threading.Event()
Job = TypeVar("Job")
Result = TypeVar("Result")


class WorkerDied(AffectFusionError):
    """Stands in for the result of a job whose process ended."""

    def __str__(self) -> str:
        return "the worker process died on this file, perhaps for lack of memory."


@dataclass(frozen=True)
class Workers:
    """Where work runs: in this process with one job, in `jobs` processes, or at `cluster`.

    With `jobs` None there is a process for each core.
    """

    jobs: int | None = 1
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and not (isinstance(self.jobs, int) and self.jobs > 0):
            raise UsageError(f"jobs must be 1 or more, or None for all cores, not {self.jobs!r}.")

    @property
    def count(self) -> int:
        return self.jobs or cpu_count()

    def map(
        self, function: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Result | WorkerDied]]:
        """Each job with its result, as they finish. Jobs are drawn only as workers need them."""
        if self.cluster:
            return _on_cluster(function, iter(jobs), self.cluster)
        if self.count > 1:
            return _in_processes(function, iter(jobs), self.count)
        return ((job, function(job)) for job in jobs)


def heed_parent() -> None:
    """Ctrl-C, for a long job in a worker. It then has a moment to hand in what it has."""
    if _stopping.is_set():
        raise KeyboardInterrupt


def _in_processes(
    function: Callable[[Job], Result], jobs: Iterator[Job], count: int
) -> Iterator[tuple[Job, Result | WorkerDied]]:
    lifeline, held_end = Pipe(duplex=False)

    def new_pool() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, initializer=_follow, initargs=[lifeline], env=ENVIRONMENT)

    # A pool for each worker, because a death breaks a whole pool and hides whose job it was.
    idle = deque(new_pool() for _ in range(count))
    busy: dict[Future[Result], tuple[ProcessPoolExecutor, Job]] = {}
    try:
        while True:
            for job in islice(jobs, len(idle)):
                pool = idle.popleft()
                try:
                    future = pool.submit(function, job)
                except TerminatedWorkerError:
                    pool = new_pool()
                    future = pool.submit(function, job)
                busy[future] = pool, job
            if not busy:
                return
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                pool, job = busy.pop(future)
                idle.append(pool)
                died = isinstance(future.exception(), TerminatedWorkerError)
                yield job, WorkerDied() if died else future.result()
    except KeyboardInterrupt:
        held_end.close()
        for future in wait(busy, _LAST_WORDS_S).done:
            if not future.exception():
                yield busy[future][1], future.result()
        raise
    finally:
        for pool in [*idle, *(pool for pool, _ in busy.values())]:
            pool.shutdown(kill_workers=True)
        held_end.close()


def _follow(lifeline: Any) -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_it() -> None:
        wait_for([lifeline])
        _stopping.set()
        time.sleep(_LAST_WORDS_S)
        os._exit(1)

    threading.Thread(target=end_with_it, daemon=True).start()


def _on_cluster(
    function: Callable[[Job], Result], jobs: Iterator[Job], address: str
) -> Iterator[tuple[Job, Result | WorkerDied]]:
    require("distributed", extra="cluster", purpose="a cluster")
    from distributed import Client, KilledWorker, as_completed

    # Dask would send a user's own expert by a name that its workers cannot import.
    packed = cloudpickle.dumps(function)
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
                future = client.submit(_unpacked, packed, job, pure=False)
                running[future] = job
                finished.add(future)
            if not running:
                return
            future = next(finished)
            died = isinstance(future.exception(), KilledWorker)
            yield running.pop(future), WorkerDied() if died else future.result()


def _unpacked(function: bytes, job: object) -> Any:
    return cloudpickle.loads(function)(job)
