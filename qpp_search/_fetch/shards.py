"""A routing key for each shard of an index, since term statistics are kept shard by shard."""

from functools import lru_cache
from itertools import count

import mmh3

from qpp_search._dsl import Json
from qpp_search._dsl.reasons import Unavailable
from qpp_search._fetch.steps import SearchCall, Steps, ask, together, unwrap


def count_shards(index: str | None, pipeline_override: Json, params: dict[str, str]) -> Steps[int]:
    """How many shards a search reaches. This needs no right but to search."""
    body = {"size": 0, "query": {"match_none": {}}, **pipeline_override}
    reply = yield from ask(SearchCall("shard count", index, params, body, (), joinable=True))
    return int(reply["_shards"]["total"])


def count_all(index: str, pipeline_override: Json) -> Steps[int]:
    """How many documents an index holds."""
    body = {"size": 0, "track_total_hits": True, **pipeline_override}
    reply = yield from ask(SearchCall("shard count", index, {}, body, ("hits.total",), True))
    return int(reply["hits"]["total"]["value"])


def routing_keys(
    index: str, shards: int, spread: int | None, pipeline_override: Json
) -> Steps[tuple[str, ...]]:
    """One key for each shard, or none if the index routes in a way of its own.

    `spread` is `index.number_of_routing_shards`, if it is known to be set.
    """
    if shards == 1:
        return ("0",)
    default = shards << max(1, 10 - (shards - 1).bit_length())
    for slots in dict.fromkeys((max(spread or default, shards), default, shards)):
        keys = _keys(shards, slots)
        routings = (keys[0], ",".join(keys))
        by_one, by_all = yield from together(
            count_shards(index, pipeline_override, {"routing": r}) for r in routings
        )
        if isinstance(by_one, Unavailable) and by_one.code == "unsupported":
            break  # an index of time series takes no key
        if unwrap(by_one) > 1:
            break  # with a `routing_partition_size`, a key reaches several shards
        if unwrap(by_all) == shards:
            return keys
    return ()


@lru_cache(64)
def _keys(shards: int, slots: int) -> tuple[str, ...]:
    """The engine hashes a key to one of `slots`, and gives each shard an equal run of them."""
    found: dict[int, str] = {}
    keys = map(str, count())
    while len(found) < shards:
        key = next(keys)
        found.setdefault(mmh3.hash(key.encode("utf-16-le")) % slots * shards // slots, key)
    return tuple(found.values())
