"""For a search that is never repeated: one plain search for its text, among the same documents."""

from functools import partial

from qpp_search._dsl import Json
from qpp_search._dsl.ranking import Ranking, served_hits
from qpp_search._dsl.reach import reach_of
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search import Search
from qpp_search._fetch.layout import IndexLayout
from qpp_search._fetch.probe import search_again
from qpp_search._fetch.steps import Steps, unwrap
from qpp_search._fetch.subject import Subject
from qpp_search._fetch.text_fields import TextField, calls_model

_KEPT = ("hits.hits._score", "hits.hits._index", "hits.hits._id")


def second_opinion(
    search: Search, subject: Subject, layout: IndexLayout, depth: int
) -> Steps[Ranking]:
    """It is not sent unless every filter of the search can go with it."""
    unwrap(search.pipeline.problem)  # raises it, if there is one
    if layout.hides_pipeline and search.own_pipeline is None:
        raise Unavailable("forbidden", "settings")
    try:
        filters = reach_of(search, partial(calls_model, layout))
    except LookupError, TypeError, AttributeError, ValueError:
        raise Unavailable("unreadable_filter", "query") from None
    # A name that is a text field in one index may call a model in another.
    models = {name for index in layout.indices.values() for name in index.mapping.model_fields}
    if not (targets := [target for target in subject.targets if target.name not in models]):
        raise Unavailable("no_text_fields")
    depth = min(depth, layout.max_depth)
    body = search.carried
    body["query"] = {"bool": {"must": plain_query(subject.text, targets), "filter": filters}}
    body |= {"size": depth, "track_total_hits": False, "_source": False}
    reply = yield from search_again("second opinion", search, layout, body, _KEPT)
    return Ranking.of(served_hits(reply), depth)


def plain_query(text: str | None, targets: list[TextField]) -> Json:
    """It scores by the words alone."""
    each = [target.mapped.from_top({"match": {target.name: text}}, "max") for target in targets]
    return each[0] if len(each) == 1 else {"dis_max": {"queries": each, "tie_breaker": 0.3}}
