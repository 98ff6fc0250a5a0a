"""The score curves and barcodes of typical easy and hard queries."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qpp_search.logs._record import CURVE_RANKS, TOP
from qpp_search.reporting._tally import Tally

EASY = 0.5  # a difficulty below this makes a search an example of an easy one
_SAMPLE = 1_000


@dataclass
class Typical:
    """The lower quartile, median and upper quartile at each rank or bar, as far as known."""

    queries: int
    curve: list[list[float]]
    barcode: list[list[float]]


def typical(tally: Tally) -> dict[str, Typical]:
    """Each distinct query counts once, so that one popular query does not become the norm."""
    rows = tally.example_row
    hard = tally.hard[rows] & ~tally.no_hits[rows]
    easy = (tally.difficulty[rows] < EASY) & ~tally.hard[rows]
    found = {}
    for name, chosen in {"easy": np.flatnonzero(easy), "hard": np.flatnonzero(hard)}.items():
        sample = np.random.default_rng(0).permutation(chosen)[:_SAMPLE]
        examples = [tally.example(query) for query in sample.tolist()]
        found[name] = Typical(
            queries=len(examples),
            curve=_quartiles([relative(each.scores) for each in examples], len(CURVE_RANKS)),
            barcode=_quartiles([each.barcode for each in examples], TOP - 1),
        )
    return found


def relative(scores: Sequence[float]) -> list[float]:
    """As shares of the best score. Scores that are not positive have no such curve."""
    best = max(scores, default=0)
    return [round(max(score, 0) / best, 3) for score in scores] if best > 0 else []


def _quartiles(series: Sequence[Sequence[float]], length: int) -> list[list[float]]:
    columns = ([values[at] for values in series if at < len(values)] for at in range(length))
    return [np.percentile(each, [25, 50, 75]).round(3).tolist() for each in columns if each]
