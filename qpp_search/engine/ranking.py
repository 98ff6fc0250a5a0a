"""Hits and their scores: the page that the app was served, or a deeper probe."""

import math
from dataclasses import dataclass

import numpy as np

from qpp_search.engine.reasons import Unavailable
from qpp_search.engine.search import Search
from qpp_search.engine.steps import Json, SearchCall, Steps, ask
from qpp_search.predictors.geometry import Floats

# What decides the ranking. All else, `ext.ubi` and paging included, stays out of a probe.
_RANKING_KEYS = {
    *("query", "post_filter", "min_score", "indices_boost", "rescore", "sort", "timeout"),
    *("runtime_mappings", "derived", "search_pipeline"),
}
SCOPE_PARAMS = {"expand_wildcards", "ignore_unavailable", "allow_no_indices"}
_ITEM_PARAMS = {
    *SCOPE_PARAMS,
    *("routing", "preference", "search_type", "ignore_throttled", "ccs_minimize_roundtrips"),
}
_RANKING_PARAMS = {
    *_ITEM_PARAMS,
    *("q", "df", "analyzer", "analyze_wildcard", "default_operator", "lenient", "sort", "timeout"),
    *("search_pipeline", "max_concurrent_shard_requests", "pre_filter_shard_size"),
}
_SCORES = ("hits.hits._score",)
_ADDRESSES = tuple(
    f"hits.hits.{key}"
    for key in ("_score", "_index", "_id", "_routing", "_version", "_seq_no", "_primary_term")
)
_HYBRID_MARKER = -4e9  # a hybrid query without a pipeline separates its parts with such scores
_TOLERANCE = 0.1  # replicas and concurrent writes move scores a little


@dataclass(slots=True)
class Ranking:
    hits: list[Json]  # may stop before the scores do
    scores: Floats
    depth: float  # it holds every match down to this rank

    @classmethod
    def of(cls, hits: list[Json], size: int) -> "Ranking":
        scores = np.array([hit.get("_score") for hit in hits], dtype=np.float64)
        return cls(hits, scores, size if len(hits) >= size else math.inf)

    def agrees_with(self, page: "Ranking", offset: int) -> bool:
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
    hits = response.get("hits", {}).get("hits", [])
    return hits if isinstance(hits, list) else []


def served_page(search: Search, response: Json) -> Ranking | None:
    """The page that the app got, or None if `filter_path` has taken its scores."""
    if "error" in response or (search.whole and "hits" not in response):
        raise Unavailable("no_ranking")
    page = Ranking.of(served_hits(response), search.size)
    if not math.isfinite(page.scores.sum()) or not (page.hits or search.whole):
        return None
    if page.hits and page.scores.min() < _HYBRID_MARKER:
        raise Unavailable("unnormalised_hybrid")
    return page


def is_incomplete(response: Json) -> bool:
    return bool(response.get("timed_out") or response.get("_shards", {}).get("failed"))


def probe(
    search: Search, depth: int, guard: Json, *, addresses: bool = False, bare: bool = False
) -> Steps[Ranking]:
    """The top of the ranking. `bare` leaves out the functions that change the text's scores."""
    body = {key: value for key, value in search.body.items() if key in _RANKING_KEYS}
    if not search.own_pipeline:
        body |= guard
    if "collapse" in search.body:
        body["collapse"] = {"field": search.body["collapse"].get("field")}
    if search.pit:
        body["pit"] = {"id": search.pit}  # `keep_alive` would extend its life
    if bare:
        body = {key: value for key, value in body.items() if key not in ("rescore", "min_score")}
        if "query" in body and "q" not in search.params:
            body["query"] = search.bare_query
    body |= {"size": depth, "track_total_hits": False, "_source": False}
    if addresses:
        body |= {"version": True, "seq_no_primary_term": True}
    else:
        body["stored_fields"] = "_none_"  # reading the ids costs more than the search
    allowed = _ITEM_PARAMS if search.multi else _RANKING_PARAMS
    params = {name: value for name, value in search.params.items() if name in allowed}
    keep = _ADDRESSES if addresses else _SCORES
    reply = yield from ask(SearchCall("probe", search.index, params, body, keep, search.multi))
    ranking = Ranking.of(served_hits(reply), depth)
    if not math.isfinite(ranking.scores.sum()):
        raise Unavailable("bad_reply", "probe")
    return ranking
