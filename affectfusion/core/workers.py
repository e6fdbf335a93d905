"""A parallel map: in this process, in loky's worker processes, or on a Dask cluster."""

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from multiprocessing import Pipe, resource_tracker
from multiprocessing.connection import wait as wait_for
from typing import Any, TypeVar

import cloudpickle
from loky import ProcessPoolExecutor, cpu_count
from loky.process_executor import TerminatedWorkerError

from affectfusion.core.errors import AffectFusionError, UsageError
from affectfusion.core.extras import require_extra

# The environment variables of every worker process.
WORKER_ENVIRONMENT = {
    # Jobs run in parallel already, so threads within a job would only compete for the cores.
    "OPENBLAS_NUM_THREADS": "1",
    # loky restarts a worker whose memory has grown, as it does when a long recording follows a
    # short one. This turns that off.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
}
# Seconds that a worker has to return its partial result, once the parent has stopped.
_GRACE_PERIOD_S = 2.0
# In a worker, this is set once the parent has been interrupted or has ended.
_parent_stopped = threading.Event()
Job = TypeVar("Job")
Result = TypeVar("Result")


class WorkerDied(AffectFusionError):
    """The result of a job whose process ended, as when the system killed it for its memory."""

    def __str__(self) -> str:
        return "the worker process died on this file, perhaps for lack of memory."


@dataclass(frozen=True)
class Workers:
    """Where jobs run.

    Attributes
    ----------
    jobs
        The number of worker processes, or None for one on each core. With 1, jobs run in this
        process.
    cluster
        The address of a Dask scheduler. If it is given, jobs run there instead.
    """

    jobs: int | None = 1
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and not (isinstance(self.jobs, int) and self.jobs > 0):
            raise UsageError(f"jobs must be 1 or more, or None for all cores, not {self.jobs!r}.")

    @property
    def count(self) -> int:
        """The number of jobs that run at once on this machine."""
        return self.jobs or cpu_count()

    def map(
        self, function: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Result | WorkerDied]]:
        """Apply `function` to each job.

        Parameters
        ----------
        function
            It is sent to the workers with cloudpickle. An exception from it ends the map.
        jobs
            One argument for each call. They are consumed only as workers become free.

        Yields
        ------
        job
            The argument of a finished call. Calls are yielded in the order of finishing.
        result
            What `function` returned, or a `WorkerDied`, after which the other jobs go on. On
            Ctrl-C, what local workers return within a grace period is still yielded.
        """
        if self.cluster:
            return _map_on_cluster(function, iter(jobs), self.cluster)
        if self.count > 1:
            return _map_in_processes(function, iter(jobs), self.count)
        return ((job, function(job)) for job in jobs)


def raise_if_parent_stopped() -> None:
    """Raise `KeyboardInterrupt` in a worker whose parent has been interrupted or has ended.

    Workers ignore Ctrl-C, so a long job calls this now and then. It then has a grace period in
    which to return its partial result.
    """
    if _parent_stopped.is_set():
        raise KeyboardInterrupt


def _map_in_processes(
    function: Callable[[Job], Result], jobs: Iterator[Job], count: int
) -> Iterator[tuple[Job, Result | WorkerDied]]:
    # Nothing is sent through this pipe. It closes when this process ends, even if that is killed,
    # and the workers then exit.
    worker_end, parent_end = Pipe(duplex=False)

    def new_pool() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(
            1, initializer=_init_worker, initargs=[worker_end], env=WORKER_ENVIRONMENT
        )

    # Each worker has its own pool, because a death breaks a whole pool and hides whose job it was.
    idle = deque(new_pool() for _ in range(count))
    busy: dict[Future[Result], tuple[ProcessPoolExecutor, Job]] = {}
    try:
        while True:
            for job in islice(jobs, len(idle)):
                with _ctrl_c_postponed():  # A pool starts its worker at its first job.
                    pool = idle.popleft()
                    try:
                        future = pool.submit(function, job)
                    except TerminatedWorkerError:  # This pool's worker has died.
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
        parent_end.close()
        for future in wait(busy, _GRACE_PERIOD_S).done:
            if not future.exception():
                _, job = busy[future]
                yield job, future.result()
        raise
    finally:
        for pool in [*idle, *(pool for pool, _ in busy.values())]:
            pool.shutdown(kill_workers=True)
        parent_end.close()


@contextmanager
def _ctrl_c_postponed() -> Iterator[None]:
    """Block SIGINT in processes that the block starts, and postpone it here until the block ends.

    A terminal sends SIGINT to the workers too, and until `_init_worker` has run, they would print
    a traceback. They inherit a blocked signal from the thread that starts them.
    """
    if sys.platform == "win32":
        yield
        return
    # Starting the resource tracker unblocks SIGINT, so it must not be left to loky to start it.
    resource_tracker.ensure_running()
    # Another thread may still receive the signal, and Python then runs its handler on the main one.
    handler = signal.getsignal(signal.SIGINT)
    swaps_handler = callable(handler) and threading.current_thread() is threading.main_thread()
    received: list[int] = []
    if swaps_handler:
        signal.signal(signal.SIGINT, lambda number, frame: received.append(number))
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)
        if swaps_handler:
            signal.signal(signal.SIGINT, handler)
        if received:
            signal.raise_signal(signal.SIGINT)


def _init_worker(worker_end: Any) -> None:
    """Make this worker ignore Ctrl-C, and exit once the parent's end of the pipe has closed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_with_parent() -> None:
        wait_for([worker_end])
        _parent_stopped.set()
        time.sleep(_GRACE_PERIOD_S)
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


def _map_on_cluster(
    function: Callable[[Job], Result], jobs: Iterator[Job], address: str
) -> Iterator[tuple[Job, Result | WorkerDied]]:
    require_extra("distributed", extra="cluster", purpose="a cluster")
    from distributed import Client, KilledWorker, as_completed

    # Dask would send a user's own expert by a name that its workers cannot import.
    pickled_function = cloudpickle.dumps(function)
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        running: dict[Any, Job] = {}
        completed = as_completed(loop=client.loop)
        while True:
            # Two jobs for each thread keep the cluster busy while results travel.
            free_slots = 2 * max(sum(client.nthreads().values()), 1) - len(running)
            for job in islice(jobs, max(free_slots, 0)):
                future = client.submit(_call_pickled, pickled_function, job, pure=False)
                running[future] = job
                completed.add(future)
            if not running:
                return
            future = next(completed)
            died = isinstance(future.exception(), KilledWorker)
            yield running.pop(future), WorkerDied() if died else future.result()


def _call_pickled(function: bytes, job: object) -> Any:
    return cloudpickle.loads(function)(job)
