"""What UBI and the exports of web analytics call the columns of a table of queries."""

from functools import lru_cache

from qpp_search.inputs import _table

# As in `_table`: in lower case and without punctuation, likeliest first.
_NAMES = {
    "count": (
        *("count", "searches", "searchcount", "totaluniquesearches", "eventcount", "nbvisits"),
        *("visits", "impressions", "frequency", "sessions", "clicks", "totalusers"),
        *("activeusers", "users"),
    ),
    "time": ("timestamp", "datetime", "datehourandminute", "datehour", "date", "day"),
    "typed": ("userquery",),
    "query_id": ("queryid",),
    "application": ("application",),
    "hit_ids": ("queryresponsehitids", "queryresponseobjectids"),
    "action": ("actionname",),
    "undated": ("undated",),
    "matomo_label": ("label",),
}


@lru_cache(maxsize=256)
def query_roles(names: tuple[str, ...]) -> dict[str, int]:
    """The position of each known column. The result is shared, so it must not be changed."""
    found = _table.roles(names) | _table.roles(names, _NAMES)
    label = found.pop("matomo_label", None)
    if label is not None and "count" in found and "text" not in found:
        found["text"] = found["matomo_label"] = label
    if "typed" in found:  # in UBI, `query` is the request, and one id may serve several texts
        found["text"] = found["typed"]
    return found
