"""The pipeline that a search goes through: its own, or its index's default."""

from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote

from qpp_search._dsl.pipeline import Pipeline
from qpp_search._dsl.reach import are_plain
from qpp_search._dsl.reasons import PASSING, Unavailable
from qpp_search._dsl.search import Search
from qpp_search._fetch.layout import IndexLayout
from qpp_search._fetch.steps import Call, Steps, ask
from qpp_search._fetch.text_fields import calls_model

_REMEMBERED = 100


def find_pipeline(search: Search, layout: IndexLayout) -> Steps[Pipeline]:
    """A stored one is read once for each layout."""
    name = layout.default_pipeline if search.own_pipeline is None else search.own_pipeline
    if isinstance(name, dict):
        return _read(name, layout)
    if name in (None, "_none"):
        return Pipeline()
    if pipeline := layout.pipelines.get(name):
        return pipeline
    path = f"/_search/pipeline/{quote(name, safe='')}"
    try:
        reply = yield from ask(Call("search pipeline", search.index, path, {}))
        pipeline = _read(reply.get(name), layout)
    except Unavailable as problem:
        pipeline = Pipeline.unread(problem.with_traceback(None))
    is_lasting = not (pipeline.problem and pipeline.problem.code in PASSING)
    if is_lasting and len(layout.pipelines) < _REMEMBERED:
        layout.pipelines[name] = pipeline
    return pipeline


def _read(definition: Any, layout: IndexLayout) -> Pipeline:
    """Its filters go with our searches, so they too must call no model."""
    with suppress(LookupError, TypeError, AttributeError, ValueError, Unavailable):
        pipeline = Pipeline.read(definition)
        if are_plain(list(pipeline.filters), partial(calls_model, layout)):
            return pipeline
    return Pipeline.unread(Unavailable("unreadable_filter", "search pipeline"))
