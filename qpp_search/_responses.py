"""Reads what an application's code gives back, whichever client or DSL made it."""

from collections.abc import Iterable, Mapping, Set
from numbers import Integral
from typing import Any
from uuid import UUID

_BESIDE_HITS = {
    *("took", "timed_out", "terminated_early", "_shards", "_clusters", "num_reduce_phases"),
    *("aggregations", "suggest", "profile", "ext", "_scroll_id", "pit_id", "status", "qpp"),
}


def as_plain(value: Any) -> Any:
    """A DSL's object as its dict, and Elasticsearch's reply as its body."""
    if hasattr(value, "to_dict") and not isinstance(value, Mapping):
        value = value.to_dict()
    return value if isinstance(value, Mapping) else getattr(value, "body", value)


def is_response(value: Any) -> bool:
    """Whether this plain value is a search's response, even one cut by `filter_path`."""
    if not (isinstance(value, Mapping) and value):
        return False
    # An application's own reply may have `took` too.
    return isinstance(value["hits"], Mapping) if "hits" in value else value.keys() <= _BESIDE_HITS


def hits_in(results: Any) -> list[Mapping[str, Any]] | None:
    """Of a response, or of a list of hits or ids. Each has an `_id`. None for anything else."""
    if is_response(plain := as_plain(results)):
        served = plain.get("hits", {}).get("hits", [])
        # A DSL's response keeps a second list, and that is the one an application would sort.
        results = results.hits if served and hasattr(results, "success") else served
    elif isinstance(plain, Mapping | Set | str | bytes) or not isinstance(results, Iterable):
        return None
    hits = list(map(_hit, results))
    return None if None in hits else [hit for hit in hits if hit]


def _hit(result: Any) -> Mapping[str, Any] | None:
    hit = as_plain(result) if hasattr(result, "to_dict") else result
    if hasattr(getattr(result, "meta", None), "id"):  # a DSL's hit
        keys = ("id", "index", "score")
        hit = {f"_{key}": getattr(result.meta, key, None) for key in keys} | {"_source": hit}
    elif not isinstance(hit, Mapping):
        hit = {"_id": getattr(result, "id", result)}
    elif "_id" not in hit:  # an application's own record, whose other keys mean nothing to us
        hit = {"_id": hit.get("id")}
    is_id = isinstance(hit["_id"], str | Integral | UUID) and not isinstance(hit["_id"], bool)
    return {**hit, "_id": str(hit["_id"])} if is_id else None
