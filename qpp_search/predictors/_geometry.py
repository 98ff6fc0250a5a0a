"""Documents as points: their cosine distances, and where single linkage merges them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpp_search.errors import OptionError

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Vectors = Any  # one row per document: nested lists, an array or a scipy sparse matrix

_COMMON = 32  # a term that this many documents hold is cheaper in a matrix than pair by pair
_FEW = 20  # documents
_SAFE = 1e100  # squares of values up to this, and down to its inverse, stay in range


def barcode(vectors: Vectors) -> Floats:
    """The finite bars of zeroth persistent homology under cosine distance, shortest first."""
    return merge_distances(cosine_distances(vectors))


def cosine_distances(vectors: Vectors) -> Floats:
    """Distances between the rows. Rows of zeros have no direction and are left out."""
    if hasattr(vectors, "tocsr"):
        matrix = vectors.tocsr(copy=True)
        matrix.sum_duplicates()  # a cell given twice holds the sum
        size = matrix.shape[0]
        rows = np.arange(size).repeat(np.diff(matrix.indptr))
        return sparse_distances(rows, matrix.indices, _in_range(rows, matrix.data, size), size)
    dense = np.asarray(vectors, dtype=np.float64)
    if not dense.size:
        return np.zeros((0, 0))
    if dense.ndim != 2:
        raise OptionError("vectors must have one row for each document.")
    size, filled = len(dense), np.flatnonzero(dense != 0)
    rows, columns = np.divmod(filled, dense.shape[1])
    return sparse_distances(rows, columns, _in_range(rows, dense.take(filled), size), size)


def sparse_distances(rows: Ints, columns: Ints, values: Floats, size: int) -> Floats:
    """`cosine_distances` of a matrix given cell by cell. Columns may be any integers."""
    norms = np.sqrt(np.bincount(rows, values * values, size))
    order = columns.argsort()
    ordered, owners = columns[order], rows[order].astype(np.int64, copy=False)
    weights = values[order] / np.maximum(norms, 1e-300)[owners]
    edges = np.ones(len(order) + 1, dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=edges[1:-1])
    (starts,) = edges.nonzero()
    holders = starts[1:] - starts[:-1]  # how many documents hold each term
    if size <= _COMMON:
        distances = _in_matrix(holders, owners, weights, size)
    else:
        common = holders >= _COMMON
        taken = common.repeat(holders)
        distances = _in_matrix(holders[common], owners[taken], weights[taken], size)
        # Most terms are rare. Each cell of one is multiplied by the later cells of the same term.
        cells = np.arange(len(order))
        later = starts[1:].repeat(holders) - cells - 1
        later[taken] = 0
        second = (cells + later + 1 - later.cumsum()).repeat(later)
        second += np.arange(len(second))
        pairs = (owners * size).repeat(later) + owners[second]
        half = np.bincount(pairs, weights.repeat(later) * weights[second], size * size)
        distances += half.reshape(size, size)
        distances += half.reshape(size, size).T
    distances.flat[:: size + 1] = 1
    if not norms.all():
        distances = distances[norms > 0][:, norms > 0]
    # Rounded, duplicates merge at 0, and the order in which terms were summed leaves no trace.
    np.subtract(1 + 1e-14, distances, out=distances)
    return distances.round(12, out=distances)


def merge_distances(distances: Floats) -> Floats:
    """The sorted edge lengths of a minimum spanning tree."""
    if len(distances) > _FEW:
        # Imported here, so that most commands start a fifth of a second sooner.
        from scipy.cluster.hierarchy import single
        from scipy.spatial.distance import squareform

        return np.asarray(single(squareform(distances, checks=False))[:, 2])
    # Prim's algorithm, which for so few is done before scipy has checked its arguments.
    rows, bars = distances.tolist(), []
    nearest = dict(enumerate(rows[0][1:], 1)) if rows else {}
    while nearest:
        joined = min(nearest, key=nearest.__getitem__)
        bars.append(nearest.pop(joined))
        row = rows[joined]
        nearest = {n: row[n] if row[n] < far else far for n, far in nearest.items()}
    return np.array(sorted(bars), dtype=np.float64)


def _in_matrix(holders: Ints, owners: Ints, weights: Floats, size: int) -> Floats:
    """The documents' dot products, from cells that are sorted by term."""
    matrix = np.zeros((len(holders), size))
    matrix[np.arange(len(holders)).repeat(holders), owners] = weights
    return matrix.T @ matrix


def _in_range(rows: Ints, given: Any, size: int) -> Floats:
    """The values, scaled row by row if their squares could overflow or vanish."""
    values = np.asarray(given, dtype=np.float64)
    sizes = np.abs(values)
    if sizes.min(initial=1) > 1 / _SAFE and sizes.max(initial=1) < _SAFE:
        return values
    if not np.isfinite(values).all():
        raise OptionError("vectors must hold finite numbers.")
    largest = np.zeros(size)
    np.maximum.at(largest, rows, sizes)
    scaled: Floats = values / np.where(largest > 0, largest, 1)[rows]
    return scaled
