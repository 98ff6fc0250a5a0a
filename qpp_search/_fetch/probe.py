"""The probe: a second search that reads the same ranking deeper, and nothing else."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from qpp_search._dsl import Json
from qpp_search._dsl.bare_query import bare_query
from qpp_search._dsl.ranking import Ranking, served_hits
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search import Search
from qpp_search._fetch.layout import SCOPE_PARAMS, IndexLayout
from qpp_search._fetch.steps import SearchCall, Steps, ask

# What decides the ranking. All else, `ext.ubi` and paging included, stays out of a probe.
_RANKING_KEYS = {
    *("query", "post_filter", "min_score", "indices_boost", "rescore", "sort", "timeout"),
    *("runtime_mappings", "derived"),
}
_ITEM_PARAMS = {
    *SCOPE_PARAMS,
    *("routing", "preference", "search_type", "ignore_throttled", "ccs_minimize_roundtrips"),
}
_RANKING_PARAMS = {
    *_ITEM_PARAMS,
    *("q", "df", "analyzer", "analyze_wildcard", "default_operator", "lenient", "sort", "timeout"),
    *("max_concurrent_shard_requests", "pre_filter_shard_size"),
}
_SCORES = ("hits.hits._score",)
_ADDRESSES = tuple(
    f"hits.hits.{key}"
    for key in ("_score", "_index", "_id", "_routing", "_version", "_seq_no", "_primary_term")
)


def probe(
    search: Search,
    depth: int,
    layout: IndexLayout,
    *,
    addresses: bool = False,
    source: Sequence[str] = (),
    untyped: Collection[int] | None = None,
) -> Steps[Ranking]:
    """The top of the ranking. `source` needs `addresses`. `untyped` makes it a `bare_query`."""
    depth = min(depth, layout.max_depth)
    body = {key: value for key, value in search.body.items() if key in _RANKING_KEYS}
    body |= _collapse(search.body)
    if untyped is not None:
        body = {key: value for key, value in body.items() if key not in ("rescore", "min_score")}
        if "query" in body and "q" not in search.params:
            body["query"] = bare_query(body["query"], untyped)
    body |= {"size": depth, "track_total_hits": False, "_source": list(source) or False}
    if addresses:
        body |= {"version": True, "seq_no_primary_term": True}
    else:
        body["stored_fields"] = "_none_"  # reading the ids costs more than the search
    keep = _ADDRESSES + ("hits.hits._source",) * bool(source) if addresses else _SCORES
    reply = yield from search_again("probe", search, layout, body, keep, not search.multi)
    ranking = Ranking.of(served_hits(reply), depth)
    if not math.isfinite(ranking.scores.sum()):
        raise Unavailable("bad_reply", "probe")
    return ranking


def ranking_part(search: Search) -> tuple[dict[str, str], Json]:
    """The parameters and the body of a search that ranks alike. A URL's query moves to the body."""
    params = {k: v for k, v in search.params.items() if k in {*_ITEM_PARAMS, "search_pipeline"}}
    kept = {*_RANKING_KEYS, "pit", "search_pipeline"}
    body = {key: value for key, value in search.body.items() if key in kept}
    if search.unranked:  # a fix is judged by its best hits, however they will be sorted
        body.pop("sort", None)
    if "q" in search.params:
        body["query"] = search.query
    return params, body | _collapse(search.body)


def first_page(search: Search, body: Json, layout: IndexLayout) -> Steps[Json]:
    """What the application would be served for a search that it has not sent."""
    if layout.hides_pipeline and search.own_pipeline is None:  # it may hide documents
        layout = replace(layout, pipeline_override={})
    body = {key: value for key, value in body.items() if key != "search_pipeline"}
    keep = (*_ADDRESSES, "hits.hits._source", "hits.hits.inner_hits.*.hits.hits._source")
    reply = yield from search_again("fix", search, layout, body, keep)
    return {"hits": {"hits": []}} | reply


def search_again(
    purpose: str,
    search: Search,
    layout: IndexLayout,
    body: Json,
    keep: tuple[str, ...],
    url_query: bool = False,
) -> Steps[Json]:
    """Send `body` to the shards that the app searched. `url_query` keeps what its URL asks for."""
    if search.pit:
        body = body | {"pit": {"id": search.pit}}  # `keep_alive` would extend its life
    allowed = _RANKING_PARAMS if url_query else _ITEM_PARAMS
    params = {name: value for name, value in search.params.items() if name in allowed}
    body = body | layout.pipeline_override | search.pipeline.stand_in
    return (yield from ask(SearchCall(purpose, search.index, params, body, keep, search.multi)))


def _collapse(body: Json) -> Json:
    return {"collapse": {"field": body["collapse"].get("field")}} if "collapse" in body else {}
