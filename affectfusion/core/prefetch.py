"""Prefetching: running one stage of a pipeline ahead of the next, with a bounded queue.

A stage can run in the caller's thread, on another thread, or in another process. Each way yields
the same items as the source, and then raises the source's error, if it had one. Items are made in
chunks. A function `weigh` gives the fraction of a chunk that an item fills, and only a few chunks
wait at a time, which bounds the memory.

The process is started with `subprocess`. loky starts two resource trackers beside it, which take
33 MB more. multiprocessing's "spawn" runs the user's script again, and so fails unless that has a
``__main__`` guard, and its "fork" would inherit native threads and locks. Neither library streams
a generator's items, so the chunking and the pipe would still be needed.
"""

import os
import pickle
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from affectfusion.core.workers import WORKER_ENVIRONMENT, WorkerDied

Item = TypeVar("Item")
# A stage's items. Closing the generator stops its thread or its process.
Stage = Generator[Item, None, None]
# Chunks that a thread makes ahead of their consumer.
_QUEUE_LENGTH = 4
# CPU seconds that the busiest stage runs before the stages' priorities are set.
_TRIAL_S = 3.0
# What is added to the nice value of the other stages' threads.
_NICE_INCREMENT = 10
# The child process writes this before its first chunk.
_HANDSHAKE = b"affectfusion: runs follow\n"


def prefetch_inline(items: Iterable[Item], weigh: Callable[[Item], float]) -> Stage[Item]:
    """Prefetch one chunk at a time, in the caller's thread.

    Nothing runs in parallel, but each stage is faster for having the CPU's caches to itself for a
    whole chunk.

    Parameters
    ----------
    items
        The source.
    weigh
        Gives the fraction of a chunk that an item fills.
    """
    for chunk in _split_into_chunks(items, weigh):
        yield from _drain(chunk)


def prefetch_on_thread(items: Iterable[Item], weigh: Callable[[Item], float]) -> Stage[Item]:
    """Prefetch on another thread, which suits work that releases the GIL, as a decoder does.

    Parameters
    ----------
    items
        The source.
    weigh
        Gives the fraction of a chunk that an item fills. About one chunk's weight waits in all.
    """
    small_chunks = _split_into_chunks(items, lambda item: _QUEUE_LENGTH * weigh(item))
    for chunk in _read_ahead(small_chunks):
        yield from _drain(chunk)


def prefetch_in_process(
    make_items: Callable[[], Iterable[Item]], weigh: Callable[[Item], float]
) -> Stage[Item]:
    """Prefetch in a child process, which ends with the generator or with this process.

    Parameters
    ----------
    make_items
        Is called in the child, and returns the source. It, `weigh` and the items are pickled.
    weigh
        Gives the fraction of a chunk that an item fills.

    Raises
    ------
    WorkerDied
        If the child ends before its source does.
    """
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, **WORKER_ENVIRONMENT, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        start_new_session=True,  # The terminal's Ctrl-C then does not reach the child.
    ) as process:
        assert process.stdin and process.stdout
        try:
            with process.stdin:
                pickle.dump((make_items, weigh), process.stdin)
            for line in process.stdout:  # A `sitecustomize` module may have printed first.
                if line.endswith(_HANDSHAKE):
                    break
            message = pickle.load(process.stdout)
            while isinstance(message, deque):
                yield from _drain(message)
                message = pickle.load(process.stdout)
        except (EOFError, pickle.UnpicklingError, BrokenPipeError):
            raise WorkerDied from None
        finally:
            process.kill()
    if message is not None:
        raise message


class PriorityBalancer:
    """Gives priority to the bottleneck among stages that each run on a thread of their own.

    Wrap each stage's items in a call of one instance. After a trial, every stage but the one with
    the most CPU time lowers its thread's priority, so that the bottleneck never waits for a core.
    That cannot be undone, so no wrapped stage may run on a user's thread. It is done only on
    Linux, since elsewhere a priority holds for the whole process.
    """

    def __init__(self) -> None:
        self._cpu_times_s: list[float] = []

    def __call__(self, items: Iterable[Item]) -> Iterator[Item]:
        """Register a stage, and pass its items through."""
        self._cpu_times_s.append(0.0)
        return self._run_stage(iter(items), len(self._cpu_times_s) - 1)

    def _run_stage(self, items: Iterator[Item], stage: int) -> Iterator[Item]:
        for item in items:
            self._cpu_times_s[stage] = time.thread_time()
            yield item
            if max(self._cpu_times_s) > _TRIAL_S:
                break
        if sys.platform == "linux" and self._cpu_times_s[stage] < max(self._cpu_times_s):
            os.nice(_NICE_INCREMENT)
        yield from items


def _run_child() -> None:
    """Run the child process: send the chunks, and then the source's error or None."""
    # From here on, whatever is printed goes to standard error, and not among the chunks.
    pipe_descriptor = os.dup(1)
    os.dup2(2, 1)
    os.write(pipe_descriptor, _HANDSHAKE)

    def send(message: object) -> None:
        try:
            with open(pipe_descriptor, "wb", closefd=False) as pipe:
                pickle.dump(message, pipe)
        except OSError:  # The parent has gone.
            os._exit(1)

    make_items, weigh = pickle.load(sys.stdin.buffer)
    try:
        for chunk in _read_ahead(_split_into_chunks(make_items(), weigh)):
            send(chunk)
        send(None)
    except Exception as error:
        send(error)


def _split_into_chunks(
    items: Iterable[Item], weigh: Callable[[Item], float]
) -> Iterator[deque[Item]]:
    """Yield chunks that weigh 1 or more, then the rest, and only then the source's error."""
    chunk, weight = deque[Item](), 0.0
    try:
        for item in items:
            chunk.append(item)
            weight += weigh(item)
            if weight >= 1:
                yield chunk
                chunk, weight = deque(), 0.0
    except Exception:
        if chunk:
            yield chunk
        raise
    if chunk:
        yield chunk


def _read_ahead(chunks: Iterator[deque[Item]]) -> Iterator[deque[Item]]:
    """Advance `chunks` on another thread, up to `_QUEUE_LENGTH` ahead of the caller."""
    with ThreadPoolExecutor(1) as thread:
        queue = deque(thread.submit(next, chunks, None) for _ in range(_QUEUE_LENGTH))
        while chunk := queue.popleft().result():
            queue.append(thread.submit(next, chunks, None))
            yield chunk


def _drain(chunk: deque[Item]) -> Iterator[Item]:
    """Remove each item as it is yielded, so that its memory can be freed before the chunk ends."""
    while chunk:
        yield chunk.popleft()


if __name__ == "__main__":
    _run_child()
