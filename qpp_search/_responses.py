"""Reads what an application's code gives back, whichever client or DSL made it."""

from collections.abc import Iterable, Mapping, Set
from numbers import Integral
from typing import Any
from uuid import UUID

_OF_A_RESPONSE = ("hits", "_shards", "took", "timed_out", "qpp")


def as_plain(value: Any) -> Any:
    """A DSL's object as its dict, and Elasticsearch's reply as its body."""
    if hasattr(value, "to_dict") and not isinstance(value, Mapping):
        value = value.to_dict()
    return value if isinstance(value, Mapping) else getattr(value, "body", value)


def is_response(value: Any) -> bool:
    """Whether this plain value is a search's response, even one cut by `filter_path`."""
    if not isinstance(value, Mapping) or not isinstance(value.get("hits", {}), Mapping):
        return False
    return any(key in value for key in _OF_A_RESPONSE)


def hits_in(results: Any) -> list[Mapping[str, Any]] | None:
    """Of a response, or of a list of hits or ids. Each has an `_id`. None for anything else."""
    if is_response(plain := as_plain(results)):
        results = plain.get("hits", {}).get("hits", [])
    elif isinstance(plain, Mapping | Set | str | bytes) or not isinstance(results, Iterable):
        return None
    hits = list(map(_hit, results))
    return None if None in hits else [hit for hit in hits if hit]


def _hit(result: Any) -> Mapping[str, Any] | None:
    if meta := getattr(result, "meta", None):  # a DSL's hit
        result = {f"_{key}": getattr(meta, key, None) for key in ("id", "index", "score")}
    hit = result if isinstance(result, Mapping) else {"_id": result}
    # An application's own record may say `id`, beside keys that mean nothing to us.
    hit = hit if "_id" in hit else {"_id": hit.get("id")}
    is_id = isinstance(hit["_id"], str | Integral | UUID) and not isinstance(hit["_id"], bool)
    return {**hit, "_id": str(hit["_id"])} if is_id else None
