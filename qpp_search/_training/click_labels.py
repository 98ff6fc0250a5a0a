"""Stands users' clicks in for judgments of the hits that each query finds today."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from qpp_search._clicks.crediting import places_of
from qpp_search._model.features.group import TOP
from qpp_search._training.calibration import MIN_QUERIES
from qpp_search._training.click_model import SETTINGS, relevance
from qpp_search._training.clicked_queries import ClickedQuery, Visit
from qpp_search.errors import InputError
from qpp_search.predictors._bm25 import DISCOUNT
from qpp_search.predictors._geometry import Floats

MIN_CLICKS = 100

_HALF_KNOWN = 1  # after this many searches, a query counts half as much as it ever can


@dataclass(frozen=True)
class ClickLabels:
    """For each query, how good its page seems, and how far the clicks can tell that."""

    quality: Floats
    weights: Floats  # from 0 to 1
    clicks: int  # on those pages
    by_position: bool  # the log's hits have other ids than the index's


def click_labels(
    queries: Sequence[ClickedQuery], rankings: Mapping[str, Sequence[str]]
) -> ClickLabels:
    """`rankings` are today's, by text. What users did with a hit follows it to its new place."""
    pages = [rankings[query.text][:TOP] for query in queries]
    served = [{hit for visit in query.visits for hit in visit.hits or ()} for query in queries]
    by_position = any(served) and all(map(set.isdisjoint, served, pages, strict=True))
    shown, clicked = np.zeros((2, len(queries), TOP, SETTINGS))
    for at, (query, page) in enumerate(zip(queries, pages, strict=True)):
        for visit, count in query.visits.items():
            for hit, setting, is_clicked in _seen(visit, page, by_position):
                shown[at, hit, setting] += count
                clicked[at, hit, setting] += count * is_clicked
    clicks = int(clicked.sum())
    require_clicks(clicks, int(clicked.any(axis=(1, 2)).sum()), "today's top ten hits")

    is_hit = np.arange(TOP) < np.array([*map(len, pages)])[:, None]
    discounts = DISCOUNT[:TOP] * is_hit
    searches = (shown.sum(axis=2) * discounts).sum(axis=1) / discounts.sum(axis=1).clip(1)
    quality = _expected_ndcg(relevance(shown, clicked) * is_hit)
    return ClickLabels(quality, searches / (searches + _HALF_KNOWN), clicks, by_position)


def require_clicks(clicks: int, queries: int, hits: str = "the hits") -> None:
    """Raises InputError if these are too few to learn from."""
    if clicks < MIN_CLICKS or queries < MIN_QUERIES:
        raise InputError(
            f"there are too few clicks to learn from: {clicks:,} on {hits} of {queries:,} distinct "
            f"queries, and fit needs {MIN_CLICKS} on {MIN_QUERIES}. Give a longer log of this "
            "index, or use calibrate --log."
        )


def _seen(visit: Visit, page: Sequence[str], by_position: bool) -> list[tuple[int, int, bool]]:
    """For each of today's hits that was served: its place now, its setting, and if it was clicked.

    A page that is not known is taken to be today's.
    """
    places = {place for place, _ in visit.clicks if place is not None}
    if visit.hits is None:
        unplaced = (document for place, document in visit.clicks if place is None and document)
        places.update(at for document in unplaced for at in places_of(document, page))
    if visit.hits is None or by_position:
        count = len(page) if visit.hits is None else min(len(page), len(visit.hits))
        moves = [(place, place) for place in range(count)]
    else:
        found = ((places_of(hit, visit.hits), now) for now, hit in enumerate(page))
        moves = [(now if now in then else then[0], now) for then, now in found if then]
    first = min(places, default=TOP)
    return [(now, then + TOP * (then > first), then in places) for then, now in moves]


def _expected_ndcg(chances: Floats) -> Floats:
    """Over all the ways in which a page's hits may be relevant. Clicks tell of no other hits."""
    ways = np.array(list(product((0, 1), repeat=TOP)))
    ideals = np.array([1, *DISCOUNT[:TOP].cumsum()])[ways.sum(axis=1)]
    chances = chances.clip(1e-9, 1 - 1e-9)
    likelihoods = np.exp(np.log(chances) @ ways.T + np.log1p(-chances) @ (1 - ways.T))
    return np.asarray(likelihoods @ (ways @ DISCOUNT[:TOP] / ideals))
