"""Documents as points: their cosine distances, and where single linkage merges them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qpp_search.errors import OptionError

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Vectors: TypeAlias = Any  # one row per document: nested lists, an array or a scipy sparse matrix

_DENSE_CELLS = 50_000  # above this, a sparse product beats a dense one


def barcode(vectors: Vectors) -> Floats:
    """The finite bars of zeroth persistent homology under cosine distance, shortest first."""
    return merge_distances(cosine_distances(vectors))


def cosine_distances(vectors: Vectors) -> Floats:
    """Distances between the rows. Rows of zeros have no direction and are left out."""
    if hasattr(vectors, "tocsr"):
        matrix = vectors.tocsr(copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        values, largest = _finite(matrix.data), np.zeros(matrix.shape[0])
        np.maximum.at(largest, rows, np.abs(values))
        return sparse_distances(rows, matrix.indices, values / largest[rows], matrix.shape[0])
    dense = _finite(vectors)
    if not dense.size:
        return np.zeros((0, 0))
    if dense.ndim != 2:
        raise OptionError("vectors must have one row for each document.")
    # Scaled first, so that squares neither overflow nor vanish.
    largest = np.abs(dense).max(axis=1, keepdims=True)
    dense = dense / np.where(largest > 0, largest, 1)
    return _from_products(dense @ dense.T)


def sparse_distances(rows: Ints, columns: Ints, values: Floats, size: int) -> Floats:
    """`cosine_distances` of a matrix given cell by cell. Columns may be any integers."""
    order = columns.argsort()
    ordered = columns[order]
    repeats = ordered[1:] == ordered[:-1]
    # Most terms are in one document only. They add to its norm and to no product.
    shared = np.zeros(len(columns), dtype=bool)
    shared[1:] = repeats
    opens = ~shared
    shared[:-1] |= repeats
    cells = order[shared]
    compact = opens[shared].cumsum() - 1
    shape = (size, int(compact[-1]) + 1 if len(compact) else 0)
    if shape[0] * shape[1] <= _DENSE_CELLS:
        matrix = np.zeros(shape)
        matrix[rows[cells], compact] = values[cells]
        products = matrix @ matrix.T
    else:
        from scipy import sparse  # slow to import, and most searches never get here

        starts = np.append(np.flatnonzero(opens[shared]), len(cells))
        by_column = sparse.csr_array((values[cells], rows[cells], starts), shape=shape[::-1])
        products = (by_column.T.tocsr() @ by_column).toarray()
    products.flat[:: size + 1] = np.bincount(rows, values * values, size)
    return _from_products(products)


def merge_distances(distances: Floats) -> Floats:
    """The sorted edge lengths of a minimum spanning tree, by Prim's algorithm."""
    size = len(distances)
    if size < 2:
        return np.zeros(0)
    edges = np.empty(size - 1)
    reach = np.full(size, np.inf)
    joined = np.zeros(size)
    point = 0
    for step in range(size - 1):
        joined[point] = np.inf
        np.minimum(reach, distances[point], out=reach)
        reach += joined
        point = int(reach.argmin())
        edges[step] = reach[point]
    edges.sort()
    return edges


def _from_products(products: Floats) -> Floats:
    norms = np.sqrt(products.diagonal())
    if not norms.all():
        kept = norms > 0
        products, norms = products[kept][:, kept], norms[kept]
    distances: Floats = 1 - products / (norms[:, None] * norms)
    # Duplicates then merge at 0, and the order in which terms were summed leaves no trace.
    return np.abs(distances.round(12), out=distances)


def _finite(values: Any) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if not np.isfinite(array).all():
        raise OptionError("vectors must hold finite numbers.")
    return array
