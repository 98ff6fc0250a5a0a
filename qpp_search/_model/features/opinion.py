"""Features of a page that cannot be searched for again, beside a plain search for the same text.

None changes if the page's scores are stretched or shifted, as they are under another model.
"""

import math

import numpy as np

from qpp_search._model.features.group import POOLINGS, TOP, Feature, FeatureGroup
from qpp_search._model.features.scores import Curve
from qpp_search._model.features.terms import SHARPNESS, Match
from qpp_search.predictors._bm25 import DISCOUNT
from qpp_search.predictors._evidence import Opinion, TermMatch
from qpp_search.predictors._geometry import Floats

OPINION_DEPTH = 50  # reading the hits' ids is most of its cost


class PageAndOpinion:
    """The page's top hits, by their own scores, their words and their places in the opinion."""

    def __init__(self, scores: Floats, content: TermMatch, opinion: Opinion) -> None:
        # An opinion that finds nothing stands as one hit that the page lacks.
        plain = opinion.scores if len(opinion.scores) else np.ones(1)
        curve = Curve(plain, OPINION_DEPTH, complete=True)
        self.match = match = Match(content, curve)
        self.ranks, self.discount = opinion.ranks, DISCOUNT[: match.size]
        places = np.minimum(self.ranks, OPINION_DEPTH).astype(int)
        self.relative = np.append(1 - curve.drops, 0)[places]  # its plain score, over the best
        odds = np.exp(np.multiply.outer(SHARPNESS, -match.best * curve.drops))
        self.chances = np.pad(odds / odds.sum(axis=1, keepdims=True), ((0, 0), (0, 1)))[:, places]

        known = np.sort(scores[: match.size])[::-1]
        spread = known[0] - known[-1]
        # From 1 for the first hit to 0 for the last. Two scores show no shape.
        is_shaped = match.size > 2 and spread > 0
        self.heights = (known - known[-1]) / spread if is_shaped else np.full(match.size, 0.5)
        self.weights = np.exp(4 * self.heights) / np.exp(4 * self.heights).sum()
        self.wordless = 1 - float(match.coverage.max())
        # Among few hits, a wide gap is often chance.
        gaps = np.append(-np.diff(self.heights), 0) * (match.size / TOP)
        self.lead, self.cliff = float(gaps[0]), float(gaps[:3].max())


class Nearness:
    """Distances in units of the hits' own distance from each other, which any model has."""

    def __init__(self, opinion: Opinion) -> None:
        assert opinion.distances is not None
        away, among = opinion.distances[0, 1:], opinion.distances[1:, 1:]
        others = len(away) - 1
        unit = among.sum() / len(away) / others + 0.1 * away.mean() + 1e-9  # hits may be copies
        self.away, self.ordered = away / unit, np.sort(away) / unit
        self.apart = among.sum(axis=1) / others / unit
        self.top_apart = among[:3, :3].sum() / 6 / unit


def has_nearness(opinion: Opinion) -> bool:
    """Whether the vectors are known, of enough hits to give a unit."""
    return opinion.distances is not None and len(opinion.distances) > 3


PAGE = FeatureGroup[PageAndOpinion](
    "comparison",
    Feature("page_lead", "The first hit's lead, as a share of the page's fall.", lambda c: c.lead),
    Feature("page_cliff", "The widest gap below any of the top three.", lambda c: c.cliff),
    Feature("page_height", "How high its hits stand, on average.", lambda c: c.heights.mean()),
    Feature("page_size", "The number of its hits.", lambda c: math.log(c.match.size)),
    Feature(
        "page_agreement",
        "How alike two hits drawn by height are.",
        lambda c: math.log(c.weights @ c.match.similarity @ c.weights),
    ),
)

OPINION = FeatureGroup[PageAndOpinion](
    "comparison",
    Feature(
        "shared_found",
        "The page's nDCG, were the opinion's scores the odds of being the answer.",
        lambda c: c.chances @ c.discount,
        SHARPNESS,
    ),
    Feature(
        "shared_top",
        "How high the page puts the opinion's first hits.",
        lambda c: (c.ranks < np.array([[1], [3]])) @ c.discount,
        (1, 3),
    ),
    Feature(
        "shared_hits", "Its share that the opinion has.", lambda c: np.isfinite(c.ranks).mean()
    ),
    Feature("shared_best", "Its best plain score, over the opinion's.", lambda c: c.relative.max()),
    Feature(
        "shared_score",
        "The same for the first hit, for all by rank, and for those after the first.",
        lambda c: POOLINGS[c.match.size] @ c.relative,
        ("first", "top", "rest"),
    ),
    Feature(
        "by_height",
        "The hits' plain score, place, coverage and strength, weighted by their heights.",
        lambda c: (
            np.array([c.relative, 1 / (c.ranks + 1), c.match.coverage, c.match.strength])
            @ c.weights
        ),
        ("score", "place", "coverage", "strength"),
    ),
    Feature("shared_lead", "`page_lead`, if both agree.", lambda c: c.lead * (c.ranks[0] == 0)),
    Feature("wordless", "Whether no hit holds the words.", lambda c: c.wordless**8),
    Feature("wordless_lead", "`page_cliff`, if so.", lambda c: c.wordless**4 * c.cliff),
)

NEARNESS = FeatureGroup[Nearness](
    "nearness",
    Feature(
        "away",
        "How far the query is from the first hit, the nearest and the farthest.",
        lambda n: np.log(np.array([n.away[0], n.ordered[0], n.ordered[-1]]) + 0.2),
        ("first", "nearest", "farthest"),
    ),
    Feature("away_spread", "The deviation of those.", lambda n: math.log(n.away.std() + 0.005)),
    Feature(
        "away_gap",
        "The nearest hit's lead.",
        lambda n: math.log(n.ordered[1] - n.ordered[0] + 0.02),
    ),
    Feature("first_apart", "How far the first hit is from the others.", lambda n: n.apart[0]),
    Feature("top_apart", "How far the top three are from each other.", lambda n: n.top_apart),
)
