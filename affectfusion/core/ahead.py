"""A stage of a pipeline that runs ahead of the next: in turn with it, on a thread, or in a process.

Each gives the same items as its source, and the same error at their end. It makes them in runs,
each of which `weigh`s about 1, and keeps no more than a few runs waiting.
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

from affectfusion.core.workers import ENVIRONMENT, WorkerDied

Item = TypeVar("Item")
Stage = Generator[Item, None, None]
_WAITING = 4
_TRIAL_S = 3.0
_GREETING = b"affectfusion: runs follow\n"


def in_turn(items: Iterable[Item], weigh: Callable[[Item], float]) -> Stage[Item]:
    """A stage is quicker for having the processor's caches to itself for a while."""
    for run in _runs(items, weigh):
        yield from _emptied(run)


def on_thread(items: Iterable[Item], weigh: Callable[[Item], float]) -> Stage[Item]:
    """For work that lets go of Python's lock, as a decoder's does."""
    for run in _early(_runs(items, lambda item: _WAITING * weigh(item))):
        yield from _emptied(run)


def in_process(make: Callable[[], Iterable[Item]], weigh: Callable[[Item], float]) -> Stage[Item]:
    """Both functions and the items are pickled. The process ends with this one, or raises
    `WorkerDied` if it ends first."""
    # Not by loky, whose two helpers would take 30 MB. In its own session, Ctrl-C passes it by.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, **ENVIRONMENT, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        start_new_session=True,
    ) as process:
        assert process.stdin and process.stdout
        try:
            with process.stdin:
                pickle.dump((make, weigh), process.stdin)
            for line in process.stdout:  # A `sitecustomize` may have printed first.
                if line.endswith(_GREETING):
                    break
            while isinstance(sent := pickle.load(process.stdout), deque):
                yield from _emptied(sent)
        except (EOFError, pickle.UnpicklingError, BrokenPipeError):
            raise WorkerDied from None
        finally:
            process.kill()
    if sent:
        raise sent


class Rivals:
    """Stages on threads of their own. After a trial, all give way to the one with the most to do,
    so that it never waits for a core. That is for good, so none may be a user's thread."""

    def __init__(self) -> None:
        self._spent_s: list[float] = []

    def __call__(self, items: Iterable[Item]) -> Iterator[Item]:
        self._spent_s.append(0.0)
        return self._timed(iter(items), len(self._spent_s) - 1)

    def _timed(self, items: Iterator[Item], own: int) -> Iterator[Item]:
        for item in items:
            self._spent_s[own] = time.thread_time()
            yield item
            if max(self._spent_s) > _TRIAL_S:
                break
        # Elsewhere it would hold for the whole process.
        if sys.platform == "linux" and self._spent_s[own] < max(self._spent_s):
            os.nice(10)
        yield from items


def _serve() -> None:
    """The other end of `in_process`. It sends runs, and then an error or None."""
    # From here on, whatever is printed goes to standard error, and not among the runs.
    answers = os.dup(1)
    os.dup2(2, 1)
    os.write(answers, _GREETING)

    def send(value: object) -> None:
        try:
            with open(answers, "wb", closefd=False) as pipe:
                pickle.dump(value, pipe)
        except OSError:  # Nobody is left to read it.
            os._exit(1)

    make, weigh = pickle.load(sys.stdin.buffer)
    try:
        for run in _early(_runs(make(), weigh)):
            send(run)
        send(None)
    except Exception as error:
        send(error)


def _runs(items: Iterable[Item], weigh: Callable[[Item], float]) -> Iterator[deque[Item]]:
    run, weight = deque[Item](), 0.0
    try:
        for item in items:
            run.append(item)
            if (weight := weight + weigh(item)) >= 1:
                yield run
                run, weight = deque(), 0.0
    except Exception:
        yield from filter(None, [run])
        raise
    yield from filter(None, [run])


def _early(runs: Iterator[deque[Item]]) -> Iterator[deque[Item]]:
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, runs, None) for _ in range(_WAITING))
        while run := coming.popleft().result():
            coming.append(thread.submit(next, runs, None))
            yield run


def _emptied(run: deque[Item]) -> Iterator[Item]:
    while run:
        yield run.popleft()


if __name__ == "__main__":
    _serve()
