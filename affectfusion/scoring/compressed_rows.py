"""A compressed in-memory list of rows, which keeps a long recording's memory nearly flat.

This is not an in-memory sqlite3 table, because neighbouring rows are alike and only compress well
together. A frame's row takes about 450 bytes here. In sqlite3 it takes 2,050, or 1,350 and three
times the CPU time if each row is compressed. A table on disk would store results unasked.
"""

import pickle
import zlib
from collections.abc import Iterable, Iterator

from affectfusion.people.face_search import MAX_FACES
from affectfusion.results.prediction import Prediction

# Rows that are compressed together.
_BLOCK_ROWS = 50
# Blocks that stay decompressed. Rows are appended one person's segment after another but read in
# time order, so a reader moves between about one block for each face.
_CACHED_BLOCKS = MAX_FACES + 2


class CompressedRows:
    """An append-only list of predictions, pickled and compressed in blocks.

    Indexing is fast when the indices are nearly in order, because the most recently used blocks
    stay decompressed. The list can be pickled, which is how a worker returns it.

    Parameters
    ----------
    rows
        The initial content. It is consumed one row at a time.
    """

    def __init__(self, rows: Iterable[Prediction] = ()) -> None:
        self._blocks: list[bytes] = []
        self._tail: list[Prediction] = []  # The rows that do not fill a block yet.
        self._cache: dict[int, list[Prediction]] = {}  # The least recently used block is first.
        for row in rows:
            self.append(row)

    def append(self, row: Prediction) -> None:
        """Add a row at the end."""
        self._tail.append(row)
        if len(self._tail) == _BLOCK_ROWS:
            self._blocks.append(zlib.compress(pickle.dumps(self._tail), level=1))
            self._tail = []

    def __len__(self) -> int:
        return _BLOCK_ROWS * len(self._blocks) + len(self._tail)

    def __iter__(self) -> Iterator[Prediction]:
        for block in range(len(self._blocks) + 1):
            yield from self._read_block(block)

    def __getitem__(self, index: int) -> Prediction:
        index = range(len(self))[index]  # This resolves a negative index, or raises IndexError.
        block, offset = divmod(index, _BLOCK_ROWS)
        rows = self._cache.pop(block, None) or self._read_block(block)
        self._cache[block] = rows
        if len(self._cache) > _CACHED_BLOCKS:
            del self._cache[next(iter(self._cache))]
        return rows[offset]

    def _read_block(self, block: int) -> list[Prediction]:
        if block == len(self._blocks):
            return self._tail
        return pickle.loads(zlib.decompress(self._blocks[block]))
