"""Hits and their scores: the page that the app was served, or a deeper probe."""

import math
from dataclasses import dataclass

import numpy as np

from qpp_search._dsl import Json
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search import Search
from qpp_search.predictors._geometry import Floats

_HYBRID_MARKER = -4e9  # a hybrid query without a pipeline separates its parts with such scores
_TOLERANCE = 0.1  # replicas and concurrent writes move scores a little


@dataclass(slots=True)
class Ranking:
    """The top of a search's results."""

    hits: list[Json]  # may stop before the scores do
    scores: Floats
    depth: float  # it holds every match down to this rank

    @classmethod
    def of(cls, hits: list[Json], size: int) -> Ranking:
        """From the hits of a search that asked for `size`."""
        scores = np.array([hit.get("_score") for hit in hits], dtype=np.float64)
        return cls(hits, scores, size if len(hits) >= size else math.inf)

    def agrees_with(self, page: Ranking, offset: int) -> bool:
        """Whether `page` could be this ranking from `offset` on."""
        ours = self.scores[offset : offset + len(page.scores)].tolist()
        if len(ours) < len(page.scores) and self.depth == math.inf:
            return False
        if offset and page.depth == math.inf and len(self.scores) > offset + len(page.hits):
            return False  # the app's ranking has ended, and this one goes on
        served = page.scores.tolist()
        return ours == served or all(
            math.isclose(a, b, rel_tol=_TOLERANCE) for a, b in zip(ours, served, strict=False)
        )


def served_hits(response: Json) -> list[Json]:
    """The response's hits. An error or a filtered response has none."""
    hits = response.get("hits", {}).get("hits", [])
    return hits if isinstance(hits, list) else []


def total_hits(response: Json) -> int | None:
    """How many documents matched, as far as the search had them counted."""
    total = response.get("hits", {}).get("total")
    total = total.get("value") if isinstance(total, dict) else total
    return total if isinstance(total, int) and total >= 0 else None


def served_page(search: Search, response: Json) -> Ranking | None:
    """The page that the app got, or None if `filter_path` has taken its scores."""
    if "error" in response or (search.whole and "hits" not in response):
        raise search.unranked or Unavailable("no_ranking")
    page = Ranking.of(served_hits(response), search.size)
    if not math.isfinite(page.scores.sum()) or not (page.hits or search.whole):
        return None
    if page.hits and page.scores.min() < _HYBRID_MARKER:
        raise Unavailable("unnormalised_hybrid")
    return page


def is_incomplete(response: Json) -> bool:
    """Whether the search timed out, or lost a shard."""
    return bool(response.get("timed_out") or response.get("_shards", {}).get("failed"))
