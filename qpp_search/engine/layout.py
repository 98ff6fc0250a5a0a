"""The indices behind the name that a search uses: their mappings, settings and shards."""

import time
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from qpp_search.adapters.calls import index_path
from qpp_search.engine.mapping import MAPPING_PARAMS, Mapping
from qpp_search.engine.ranking import SCOPE_PARAMS
from qpp_search.engine.reasons import Unavailable
from qpp_search.engine.search import Search
from qpp_search.engine.shards import count_shards, routing_keys
from qpp_search.engine.source import as_list
from qpp_search.engine.steps import Call, Json, Reply, SearchCall, Steps, all_of, ask, unwrap

MAX_SHARDS = 500
MAX_FIELDS = 15_000  # text and keyword fields, over all indices searched
LIFETIME = 55.0

_SETTINGS = ",".join(
    f"index.{name}"
    for name in (
        *("uuid", "number_of_shards", "number_of_routing_shards"),
        *("query.default_field*", "search.default_pipeline", "analysis.*", "max_result_window"),
    )
)
_NO_PIPELINE: Json = {"search_pipeline": {}}  # an empty pipeline displaces the index's default
_serial = count()


@dataclass
class Index:
    mapping: Mapping
    shards: int
    routing_keys: tuple[str, ...]  # one for each shard, or none
    default_fields: tuple[str, ...]
    stamp: int | None  # changes when the index is recreated or its analysis is; None if unknown


@dataclass
class Layout:
    indices: dict[str, Index] = field(default_factory=dict)
    problem: Unavailable | None = None  # why the indices are unknown
    has_pipeline: bool = False
    max_depth: int = 10_000
    guard: Json = field(default_factory=dict)  # keeps our searches out of a pipeline we cannot see
    shards_seen: int | None = None  # how many shards the app's searches report
    loaded: float = field(default_factory=time.monotonic)
    expires: float = field(default_factory=lambda: time.monotonic() + LIFETIME)
    reloading: bool = False
    serial: int = field(default_factory=lambda: next(_serial))
    targets: dict[Any, Any] = field(default_factory=dict)  # `targets` keeps its answers here

    @property
    def nbytes(self) -> int:
        return 2000 + sum(1000 + 400 * len(i.mapping.fields) for i in self.indices.values())

    @property
    def age(self) -> float:
        return time.monotonic() - self.loaded

    def same_as(self, other: "Layout") -> bool:
        def essence(layout: Layout) -> object:
            indices = {
                name: (i.stamp, i.routing_keys, i.default_fields, vars(i.mapping))
                for name, i in layout.indices.items()
            }
            return indices, layout.has_pipeline

        return essence(self) == essence(other)

    def explains(self, search: Search, response: Json, hits: list[Json]) -> bool:
        """False if the response shows that an alias moved, or an index came or went."""
        if self.problem:
            return True
        shards = response.get("_shards", {}).get("total")
        if shards is not None and not ("routing" in search.params or "preference" in search.params):
            if self.shards_seen not in (None, shards):
                return False
            self.shards_seen = shards
        return all(hit["_index"] in self.indices for hit in hits if "_index" in hit)


def layout_key(search: Search) -> tuple[Any, ...]:
    pit = search.body.get("pit")
    return search.index, str(pit.get("id")) if pit else None, *_scope(search).items()


def load_layout(search: Search, before: Layout | None) -> Steps[Layout]:
    expression = (yield from _pit_indices(search)) if "pit" in search.body else search.index
    if expression and any(":" in name and "<" not in name for name in expression.split(",")):
        return Layout(problem=Unavailable("remote_index"))
    path, scope = index_path(expression or "_all"), _scope(search)
    mappings, settings = yield [
        Call("mapping", search.index, f"{path}/_mapping/field/*", MAPPING_PARAMS | scope),
        Call(
            "settings",
            search.index,
            f"{path}/_settings/{_SETTINGS}",
            {"flat_settings": "true"} | scope,
        ),
    ]
    layout = Layout()
    known = _settings_by_index(settings)
    if not known:
        layout.guard = yield from _pipeline_guard(expression, scope)
    else:
        pipelines = {values.get("index.search.default_pipeline") for values in known.values()}
        layout.has_pipeline = bool(pipelines - {None, "_none"})
        windows = (values.get("index.max_result_window", 10_000) for values in known.values())
        layout.max_depth = min(map(int, windows), default=10_000)
        layout.guard = _NO_PIPELINE if layout.has_pipeline else {}
    try:
        layout.indices = yield from _indices(unwrap(mappings), known, layout.guard, before)
    except Unavailable as problem:
        layout.problem = problem.with_traceback(None)
        if problem.code not in ("forbidden", "too_large"):
            layout.expires = layout.loaded + (10 if problem.code == "unsupported" else 0)
    return layout


def _settings_by_index(reply: Reply) -> dict[str, Json]:
    """Settings are optional: a role that may only read does not get them."""
    entries = () if isinstance(reply, Unavailable) else reply.items()
    return {name: e["settings"] for name, e in entries if isinstance(e, dict) and "settings" in e}


def _scope(search: Search) -> dict[str, str]:
    return {name: value for name, value in search.params.items() if name in SCOPE_PARAMS}


def _pit_indices(search: Search) -> Steps[str]:
    """A point in time names no index, so ask it which ones it covers."""
    names = {"terms": {"field": "_index", "size": MAX_SHARDS + 1}}
    body = {"size": 0, "pit": {"id": search.body["pit"].get("id")}, "aggs": {"names": names}}
    reply = yield from ask(SearchCall("index list", None, {}, body, ("aggregations",)))
    return ",".join(bucket["key"] for bucket in reply["aggregations"]["names"]["buckets"])


def _pipeline_guard(expression: str | None, scope: dict[str, str]) -> Steps[Json]:
    try:
        yield from count_shards(expression, _NO_PIPELINE, scope)
    except Unavailable as problem:
        if problem.code != "unsupported":
            raise
        return {}  # this engine has no search pipelines
    return _NO_PIPELINE


def _indices(
    mappings: Json, settings: dict[str, Json], guard: Json, before: Layout | None
) -> Steps[dict[str, Index]]:
    too_many = Unavailable("too_large", f"shards ({MAX_SHARDS}) or fields ({MAX_FIELDS:,})")
    if len(mappings) > MAX_SHARDS:
        raise too_many
    earlier = before.indices if before else {}
    indices = yield from all_of(
        _index(name, reply, settings.get(name, {}), guard, earlier.get(name))
        for name, reply in mappings.items()
    )
    shards = sum(index.shards for index in indices)
    if shards > MAX_SHARDS or sum(len(index.mapping.fields) for index in indices) > MAX_FIELDS:
        raise too_many
    return dict(zip(mappings, indices, strict=True))


def _index(
    name: str, reply: Json, settings: Json, guard: Json, before: Index | None
) -> Steps[Index]:
    try:
        mapping = Mapping(name, reply)
    except (LookupError, TypeError, AttributeError, StopIteration):
        raise Unavailable("bad_reply", "mapping") from None
    stamp = hash(str(sorted(settings.items()))) if "index.uuid" in settings else None
    shards = int(settings.get("index.number_of_shards", 0))
    shards = shards or (yield from count_shards(name, guard, {}))
    if before and stamp and stamp == before.stamp:
        keys = before.routing_keys
    elif shards > MAX_SHARDS:
        keys = ()
    else:
        spread = int(settings.get("index.number_of_routing_shards", 0))
        keys = yield from routing_keys(name, shards, spread, guard)
    defaults = as_list(settings.get("index.query.default_field", "*"))
    return Index(mapping, shards, keys, tuple(f.partition("^")[0] for f in defaults), stamp)
