"""A stage of a pipeline that runs ahead of the next: in turn with it, on a thread, or in a process.

Each gives the same items as its source, and the same error at their end. It makes them in runs,
each of which `weigh`s about 1, and keeps no more than a few runs waiting.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from affectfusion.core.workers import ENVIRONMENT, WorkerDied

Item = TypeVar("Item")
Stage = Generator[Item, None, None]
_WAITING = 4


def in_turn(items: Iterable[Item], weigh: Callable[[Item], float]) -> Stage[Item]:
    """A stage is quicker for having the processor's caches to itself for a while."""
    for run in _runs(items, weigh):
        yield from _emptied(run)


def on_thread(items: Iterable[Item], weigh: Callable[[Item], float]) -> Stage[Item]:
    """For work that lets go of Python's lock, as a decoder's does. It gives way to its reader."""
    for run in _early(_runs(items, lambda item: _WAITING * weigh(item)), _give_way):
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
            while isinstance(sent := pickle.load(process.stdout), deque):
                yield from _emptied(sent)
        except (EOFError, pickle.UnpicklingError, BrokenPipeError):
            raise WorkerDied from None
        finally:
            process.kill()
    if sent:
        raise sent


def _serve() -> None:
    """The other end of `in_process`. It sends runs, and then an error or None."""

    def send(value: object) -> None:
        try:
            with open(sys.stdout.fileno(), "wb", closefd=False) as pipe:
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


def _give_way() -> None:
    if sys.platform == "linux":  # Elsewhere it would hold for the whole process.
        os.nice(5)


def _early(
    runs: Iterator[deque[Item]], first: Callable[[], None] | None = None
) -> Iterator[deque[Item]]:
    with ThreadPoolExecutor(1, initializer=first) as thread:
        coming = deque(thread.submit(next, runs, None) for _ in range(_WAITING))
        while run := coming.popleft().result():
            coming.append(thread.submit(next, runs, None))
            yield run


def _emptied(run: deque[Item]) -> Iterator[Item]:
    while run:
        yield run.popleft()


if __name__ == "__main__":
    _serve()
