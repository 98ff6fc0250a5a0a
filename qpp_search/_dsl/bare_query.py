"""A query with the same matches, scored by the typed text alone."""

from collections.abc import Collection
from typing import Any

from qpp_search._dsl.query import COMPOUND, FUNCTIONS


def bare_query(query: Any, untyped: Collection[int]) -> Any:
    """It has no score functions, and the queries whose `id` is in `untyped` add nothing."""
    if isinstance(query, list):
        return [bare_query(each, untyped) for each in query]
    if id(query) in untyped:
        return {"bool": {"filter": query}}
    if not isinstance(query, dict) or len(query) != 1:
        return query
    ((kind, spec),) = query.items()
    if kind not in COMPOUND or not isinstance(spec, dict):
        return query
    if kind in FUNCTIONS and "query" in spec:
        return bare_query(spec["query"], untyped)
    scored = [key for key in COMPOUND[kind] if key in spec and key not in ("filter", "must_not")]
    return {kind: spec | {key: bare_query(spec[key], untyped) for key in scored}}
