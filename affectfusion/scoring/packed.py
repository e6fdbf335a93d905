"""A long recording's rows, in a tenth of the memory, until they are written."""

import pickle
import zlib
from collections.abc import Iterable, Iterator

from affectfusion.people.face_search import MAX_FACES
from affectfusion.results.prediction import Prediction

_BLOCK = 50
# Rows are made one person's segment after another, and read in the order of time.
_OPEN_BLOCKS = MAX_FACES + 2


class Packed:
    """A list of predictions that is compressed in blocks. It is quick to read nearly in order."""

    def __init__(self, rows: Iterable[Prediction] = ()) -> None:
        self._blocks: list[bytes] = []
        self._last: list[Prediction] = []
        self._open: dict[int, list[Prediction]] = {}
        for row in rows:
            self.append(row)

    def append(self, row: Prediction) -> None:
        self._last.append(row)
        if len(self._last) == _BLOCK:
            self._blocks.append(zlib.compress(pickle.dumps(self._last), 1))
            self._last = []

    def __len__(self) -> int:
        return _BLOCK * len(self._blocks) + len(self._last)

    def __iter__(self) -> Iterator[Prediction]:
        for block in range(len(self._blocks) + 1):
            yield from self._unpacked(block)

    def __getitem__(self, place: int) -> Prediction:
        block, within = divmod(range(len(self))[place], _BLOCK)
        self._open[block] = self._open.pop(block, []) or self._unpacked(block)
        if len(self._open) > _OPEN_BLOCKS:
            del self._open[next(iter(self._open))]
        return self._open[block][within]

    def _unpacked(self, block: int) -> list[Prediction]:
        if block == len(self._blocks):
            return self._last
        return pickle.loads(zlib.decompress(self._blocks[block]))
