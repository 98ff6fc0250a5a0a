"""Features of the scores alone."""

import math

import numpy as np

from qpp_search._model.features.group import TOP, Feature, FeatureGroup
from qpp_search.predictors._geometry import Floats


class Curve:
    """How the scores fall from the first, down to the rank `depth`.

    With `complete`, nothing else matched. Otherwise the list was cut where it ends.
    """

    def __init__(self, scores: Floats, depth: int, complete: bool) -> None:
        known = np.sort(scores[:depth])[::-1]
        first, last = float(known[0]), float(known[-1])
        unit = max(abs(first), abs(last)) or 1.0
        end = min(last, 0.0) if complete else last
        self.drops = np.full(depth, first / unit - end / unit)  # as a share of the first score
        self.drops[: len(known)] = first / unit - known / unit
        ranks = np.arange(1.0, depth + 1)
        self.means = self.drops.cumsum() / ranks  # of the drops down to each rank, as is the next
        self.spreads = np.sqrt(np.maximum((self.drops**2).cumsum() / ranks - self.means**2, 0))
        self.peak_spread = float(self.spreads.max())
        self.filled = len(known) / depth if complete else 1
        self._level = max(1 - float(self.means[-1]), 1 / depth)

    def log(self, drop: float, floor: float = 1e-4) -> float:
        """Of a drop over the mean score. Dense scores differ by a thousandth, hence the floor."""
        return math.log(drop / self._level + floor)


SHAPE = FeatureGroup[Curve](
    "curve",
    Feature("gap", "The first score's lead over the second.", lambda c: c.log(c.drops[1], 0.02)),
    Feature("drop_to_3", "Its lead over the third.", lambda c: c.log(c.drops[2], 0.02)),
    Feature("drop_to_10", "Its lead over the tenth.", lambda c: c.log(c.drops[9], 0.02)),
    Feature("lead_of_1", "Its lead over the mean.", lambda c: c.log(c.means[-1])),
    Feature("lead_of_5", "That of the top five.", lambda c: c.log(c.means[-1] - c.means[4])),
    Feature(
        "lead_over_last",
        "The top fifth's lead over the last score.",
        lambda c: c.log(c.drops[-1] - c.means[len(c.drops) // 5 - 1]),
    ),
    Feature("spread_of_10", "The top ten's deviation.", lambda c: c.log(c.spreads[TOP - 1], 0.01)),
    Feature("spread", "The deviation of all the scores.", lambda c: c.log(c.spreads[-1])),
    Feature("peak_spread", "The largest deviation of any prefix.", lambda c: c.log(c.peak_spread)),
    Feature("matches", "The share of the ranks that hold a hit.", lambda c: math.log(c.filled)),
)

LEVEL = FeatureGroup[Floats](
    "scores", Feature("first_score", "The best score, in its own unit.", lambda s: math.asinh(s[0]))
)
