"""The pipeline that a search goes through: its own, or its index's default."""

from urllib.parse import quote

from qpp_search._dsl.pipeline import Pipeline
from qpp_search._dsl.reasons import PASSING, Unavailable
from qpp_search._dsl.search import Search
from qpp_search._fetch.layout import IndexLayout
from qpp_search._fetch.steps import Call, Steps, ask

_REMEMBERED = 100


def find_pipeline(search: Search, layout: IndexLayout) -> Steps[Pipeline]:
    """A stored one is read once for each layout."""
    name = layout.default_pipeline if search.own_pipeline is None else search.own_pipeline
    if isinstance(name, dict):
        return _read(name)
    if name in (None, "_none"):
        return Pipeline()
    if pipeline := layout.pipelines.get(name):
        return pipeline
    path = f"/_search/pipeline/{quote(name, safe='')}"
    try:
        reply = yield from ask(Call("search pipeline", search.index, path, {}))
        pipeline = _read(reply.get(name))
    except Unavailable as problem:
        pipeline = Pipeline.unread(problem.with_traceback(None))
    is_lasting = not (pipeline.problem and pipeline.problem.code in PASSING)
    if is_lasting and len(layout.pipelines) < _REMEMBERED:
        layout.pipelines[name] = pipeline
    return pipeline


def _read(definition: object) -> Pipeline:
    try:
        return Pipeline.read(definition)  # type: ignore[arg-type]
    except LookupError, TypeError, AttributeError:
        return Pipeline.unread(Unavailable("unreadable_filter", "search pipeline"))
