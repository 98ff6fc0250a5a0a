"""Long columns, handled a block at a time, since numpy would copy a whole one at 64 bits."""

from array import array
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Column = NDArray[Any]  # of the narrowest type that will do

_BLOCK = 1 << 18
_DECIMALS = 6  # that 32 bits keep of a number under 1


class ColumnFile:
    """A growing column that waits on disk, so that it does not compete with what is filling it."""

    def __init__(self, typecode: str, file: IO[bytes]) -> None:
        self._items: array[Any] = array(typecode)
        self._file = file
        self.append = self._items.append

    def flush(self) -> None:
        """Move what was appended to the file."""
        self._items.tofile(self._file)
        del self._items[:]

    def load(self) -> Column:
        """All of it."""
        self.flush()
        self._file.seek(0)
        return np.fromfile(self._file, self._items.typecode)


def narrowed(numbers: Column, size: int) -> Column:
    """Numbers from 0 to `size`, in as few bytes as they need."""
    return numbers.astype(np.min_scalar_type(size))


def blocks(length: int) -> Iterator[slice]:
    """Slices that cover a column of this length."""
    return (slice(start, start + _BLOCK) for start in range(0, length, _BLOCK))


def widened(shares: Column) -> NDArray[np.float64]:
    """Numbers from 0 to 1 as they were logged, so that a long sum does not drift."""
    return shares.astype(np.float64).round(_DECIMALS)


def count(
    keys: Column, size: int, rows: Mask | None = None, shares: Column | None = None
) -> Column:
    """For each key below `size`, how many of `rows` hold it, or the sum of their `shares`."""
    totals = np.zeros(size, np.int64 if shares is None else np.float64)
    for block in blocks(len(keys)):
        chosen = slice(None) if rows is None else rows[block]
        amounts = 1 if shares is None else widened(shares[block][chosen])
        np.add.at(totals, keys[block][chosen], amounts)
    return totals


def largest(values: Column, limit: int) -> list[int]:
    """The positions of the largest positive values, largest first."""
    positive = np.flatnonzero(values > 0)
    positions: list[int] = positive[np.argsort(-values[positive], kind="stable")[:limit]].tolist()
    return positions


def rows_of(keys: Column, wanted: Iterable[int]) -> Iterator[tuple[int, Column]]:
    """Each wanted key, with the positions that hold it."""
    chosen = np.fromiter(wanted, np.int64)
    sorted_blocks = []
    for block in blocks(len(keys)):
        rows = block.start + np.flatnonzero(np.isin(keys[block], chosen))
        rows = rows[np.argsort(keys[rows], kind="stable")]
        starts, ends = keys[rows].searchsorted(chosen), keys[rows].searchsorted(chosen, "right")
        sorted_blocks.append((rows.astype(np.int32), starts, ends))
    for at, key in enumerate(chosen.tolist()):
        yield key, np.concatenate([rows[a[at] : b[at]] for rows, a, b in sorted_blocks])
