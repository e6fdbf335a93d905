"""A stage of a pipeline, on its own thread. Decoders and networks let go of Python's lock."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

Item = TypeVar("Item")


@contextmanager
def ahead(items: Iterable[Item], weigh: Callable[[Item], float]) -> Iterator[Iterator[Item]]:
    """The same items, and the same error at their end. It waits while those made weigh 1."""
    stage = _Stage(items, weigh)
    stage.start()
    try:
        yield iter(stage)
    finally:
        stage.stop()


class _Stage(threading.Thread, Generic[Item]):
    def __init__(self, items: Iterable[Item], weigh: Callable[[Item], float]) -> None:
        super().__init__(daemon=True)
        self._items, self._weigh, self._changed = items, weigh, threading.Condition()
        self._made: deque[Item] = deque()
        self._weight, self._ended, self._unwanted = 0.0, False, False
        self._error: Exception | None = None

    def run(self) -> None:
        try:
            for item in self._items:
                with self._changed:
                    self._made.append(item)
                    self._weight += self._weigh(item)
                    self._changed.notify()
                    self._changed.wait_for(lambda: self._weight < 1 or self._unwanted)
                    if self._unwanted:
                        return
        except Exception as error:
            self._error = error
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify()

    def __iter__(self) -> Iterator[Item]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._made or self._ended)
                if not self._made:
                    break
                item = self._made.popleft()
                self._weight -= self._weigh(item)
                self._changed.notify()
            yield item
        if self._error:
            raise self._error

    def stop(self) -> None:
        with self._changed:
            self._unwanted = True
            self._changed.notify()
        self.join()
