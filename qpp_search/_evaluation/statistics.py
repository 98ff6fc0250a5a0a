"""How well a predictor's values agree with a metric's, over a set of queries.

Each statistic is computed under weights: one column of ones for the figure itself, and columns
of resampling counts for its interval. The queries are then sorted once, not once a resample.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpp_search.predictors._geometry import Floats, Ints

STATISTICS = ("pearson", "kendall", "spearman", "smare", "auc")
RESAMPLES = 1000
MIN_QUERIES = 3

_CELLS_AT_ONCE = 16_000  # of the weights; small enough to stay in the processor's cache


@dataclass(frozen=True)
class Agreement:
    """Each statistic, with its interval."""

    values: dict[str, float | None]  # by the names in STATISTICS; None if undefined
    intervals: dict[str, tuple[float, float] | None]  # 95%, by the percentile bootstrap
    nulls: int  # queries that were left out because the predictor had no value


def agreement(
    predicted: Iterable[float | None],
    actual: Iterable[float],
    *,
    higher_is_harder: bool = False,
    resamples: int = RESAMPLES,
) -> Agreement:
    """The correlations keep the predictor's own sign. sMARE and AUC follow its direction."""
    pairs = np.array(list(zip(predicted, actual, strict=True)), dtype=np.float64).reshape(-1, 2)
    x, y = pairs[~np.isnan(pairs[:, 0])].T
    result = Agreement(dict.fromkeys(STATISTICS), dict.fromkeys(STATISTICS), len(pairs) - len(x))
    if len(x) < MIN_QUERIES:
        return result
    sample = _Sample(x, y, higher_is_harder)
    with np.errstate(invalid="ignore", divide="ignore"):
        rows = np.hstack([sample.statistics(block) for block in _weights(len(x), resamples)])
    for name, row in zip(STATISTICS, rows, strict=True):
        if np.isfinite(row[0]):
            result.values[name] = float(row[0])
            draws = np.sort(row[1:][np.isfinite(row[1:])])
            if len(draws):
                tail = len(draws) // 40
                result.intervals[name] = float(draws[tail]), float(draws[-1 - tail])
    return result


def worst_quarter(actual: Floats) -> Floats:
    """1 for each query at or below the lower quartile, unless that is all of them."""
    ordered = np.sort(actual)
    quartile = ordered[(len(ordered) - 1) // 4]
    worst: Floats = ((actual <= quartile) & (actual < ordered[-1])).astype(np.float64)
    return worst


def _weights(size: int, resamples: int) -> Iterator[NDArray[Any]]:
    yield np.ones((size, 1))
    random = np.random.default_rng(0)
    step = max(_CELLS_AT_ONCE // size, 16)
    for done in range(0, resamples, step):
        count = min(step, resamples - done)
        cells = random.integers(size, size=(size, count)) * count + np.arange(count)
        counts = np.bincount(cells.ravel(), minlength=size * count)
        yield counts.reshape(size, count).astype(np.float32)  # ample for an interval, and faster


class _Ties:
    """The groups of equal values, in rising order."""

    def __init__(self, values: Floats | Ints) -> None:
        _, self.group, sizes = np.unique(values, return_inverse=True, return_counts=True)
        self._order = values.argsort()
        self._ends = sizes.cumsum() - 1

    def ranks(self, weights: Floats) -> tuple[Floats, Floats]:
        """Each value's average rank less 1/2, and the sum of the groups' squared weights."""
        up_to = weights[self._order].cumsum(axis=0)[self._ends]
        sizes = up_to.copy()
        sizes[1:] -= up_to[:-1]
        return (up_to - sizes / 2)[self.group], _sums(sizes, sizes)


class _Sample:
    """Pairs of predicted and actual values, sorted once for all resamples."""

    def __init__(self, x: Floats, y: Floats, higher_is_harder: bool) -> None:
        order = np.lexsort((y, x))
        x, y = x[order], y[order]
        self.columns = np.array([_scaled(x), _scaled(y), 1 - worst_quarter(y)])
        self.higher_is_harder = higher_is_harder
        self.x_ties, self.y_ties = _Ties(x), _Ties(y)
        self.joint_ties = _Ties(self.x_ties.group * len(x) + self.y_ties.group)
        self.splits = list(_splits(self.y_ties.group))

    def statistics(self, weights: Floats) -> Floats:
        """A row for each of STATISTICS, and a column for each column of weights."""
        size = len(weights)
        x, y, is_other = self.columns.astype(weights.dtype)
        x_ranks, x_tied = self.x_ties.ranks(weights)
        y_ranks, y_tied = self.y_ties.ranks(weights)
        x_pairs, y_pairs = size * size - x_tied, size * size - y_tied  # ordered, and not tied
        untied = np.sqrt(x_pairs) * np.sqrt(y_pairs)
        varied = np.where(untied > 0, 1, np.nan)

        both_pairs = x_pairs - y_tied + self.joint_ties.ranks(weights)[1]
        kendall = (both_pairs - 4 * self._inversions(weights)) / untied

        ease = size - x_ranks if self.higher_is_harder else x_ranks
        smare = _sums(weights, np.abs(ease - y_ranks)) / size**2
        others = is_other @ weights
        wins = is_other @ (weights * ease) - others * others / 2  # Mann and Whitney's U
        auc = wins / (others * (size - others))

        pearson = _pearson(x[:, None], y[:, None], weights)
        spearman = _pearson(x_ranks, y_ranks, weights)
        rows = [pearson * varied, kendall * varied, spearman * varied, smare, auc]
        return np.array(rows, dtype=np.float64).clip(-1, 1)

    def _inversions(self, weights: Floats) -> Floats:
        """The weight of the pairs in which x rises and y falls."""
        total = np.zeros(weights.shape[1])
        for higher, lower, first, last in self.splits:
            passed = np.zeros((len(higher) + 1, weights.shape[1]), weights.dtype)
            weights[higher].cumsum(axis=0, out=passed[1:])
            total += _sums(weights[lower], passed[last] - passed[first])
        return total


def _splits(ranks: Ints) -> Iterator[tuple[Ints, Ints, Ints, Ints]]:
    """Every pair of unequal ranks first differs at one bit, so pairs can be counted bit by bit.

    For each bit: the positions that have it, those that do not, and for each of the latter the
    slice of the former that comes earlier and agrees with it on all higher bits.
    """
    for bit in range(int(ranks.max()).bit_length()):
        prefixes = ranks >> (bit + 1)
        order = prefixes.argsort(kind="stable")
        has_bit = (ranks[order] >> bit) & 1 == 1
        higher, lower = order[has_bit], order[~has_bit]
        first = prefixes[higher].searchsorted(prefixes[lower])
        yield higher, lower, first, has_bit.cumsum()[~has_bit]


def _pearson(x: Floats, y: Floats, weights: Floats) -> Floats:
    x, y = (values - _sums(weights, values) / len(weights) for values in (x, y))
    weighted = weights * x
    spreads = np.sqrt(_sums(weighted, x)) * np.sqrt(_sums(weights * y, y))
    correlation: Floats = _sums(weighted, y) / spreads
    return correlation


def _scaled(values: Floats) -> Floats:
    """Around 0, in a range where squares neither overflow nor vanish."""
    offsets: Floats = values / 2 - np.sort(values)[len(values) // 2] / 2
    return offsets / (float(np.abs(offsets).max()) or 1)


def _sums(first: Floats, second: Floats) -> Floats:
    sums: Floats = np.einsum("ij,ij->j", first, second)
    return sums
