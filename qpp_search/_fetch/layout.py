"""The indices behind the name that a search uses: their mappings, settings and shards."""

from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from qpp_search._dsl import Json
from qpp_search._dsl.analyzers import analysis_in
from qpp_search._dsl.mapping import MAPPING_PARAMS, Mapping
from qpp_search._dsl.reasons import PASSING, Unavailable
from qpp_search._dsl.search import Search
from qpp_search._dsl.source import as_list
from qpp_search._fetch.shard_sample import SAMPLED_SHARDS
from qpp_search._fetch.shards import count_all, count_shards, routing_keys
from qpp_search._fetch.steps import Call, Reply, SearchCall, Steps, all_of, ask, unwrap
from qpp_search._sending.http import index_path

MAX_SHARDS = 500
MAX_FIELDS = 15_000  # text and keyword fields, over all indices searched
LIFETIME = 55.0
SCOPE_PARAMS = {"expand_wildcards", "ignore_unavailable", "allow_no_indices"}

_SETTINGS = ",".join(
    f"index.{name}"
    for name in (
        *("uuid", "number_of_shards", "number_of_routing_shards"),
        *("query.default_field*", "search.default_pipeline", "analysis.*", "max_result_window"),
    )
)
_NO_PIPELINE: Json = {"search_pipeline": {}}  # an empty pipeline displaces the index's default
_serial = count()


class Scope(NamedTuple):
    """The indices that a search names."""

    expression: str | None
    params: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, search: Search) -> Scope:
        """That of a search which names its indices."""
        return cls(search.index, tuple(p for p in search.params.items() if p[0] in SCOPE_PARAMS))

    @property
    def nbytes(self) -> int:
        """Its weight in a cache."""
        return 1000 + len(self.expression or "")


@dataclass
class Index:
    """What we know of one concrete index."""

    mapping: Mapping
    shards: int
    routing_keys: tuple[str, ...]  # one for each shard, or none
    default_fields: tuple[str, ...]
    stamp: int | None  # changes when the index is recreated or its analysis is; None if unknown
    pipeline_override: Json  # that of its layout
    analysis: Json | None  # the settings of its analyzers, if they can be read
    documents: int = 0  # counted only where shards are sampled from several indices


@dataclass(eq=False)
class Lease:
    """Until when what was concluded under a layout may stand. An equal layout renews it."""

    until: float = 0.0


@dataclass
class IndexLayout:
    """The indices that one name stands for, as one identity sees them."""

    indices: dict[str, Index] = field(default_factory=dict)
    problem: Unavailable | None = None  # why the indices are unknown
    has_pipeline: bool = False
    max_depth: int = 10_000
    pipeline_override: Json = field(default_factory=dict)  # keeps our searches out of pipelines
    shards_seen: int | None = None  # how many shards the app's searches report
    loaded: float = 0.0
    expires: float = 0.0
    reloading: bool = False
    is_routed: bool = False  # it has many shards, and one holds other words than the next
    lease: Lease = field(default_factory=Lease)
    serial: int = field(default_factory=lambda: next(_serial))
    named: dict[int, Any] = field(default_factory=dict)  # a few, kept by `text_fields.resolve`
    surveys: dict[int, Any] = field(default_factory=dict)  # by field's key, kept by `survey`

    @property
    def nbytes(self) -> int:
        """Its weight in a cache."""
        return 2000 + sum(3000 + 400 * len(i.mapping.fields) for i in self.indices.values())

    def same_as(self, other: IndexLayout) -> bool:
        """Whether a search would be read alike under both."""

        def essence(layout: IndexLayout) -> object:
            indices = {
                name: (i.stamp, i.routing_keys, i.default_fields, vars(i.mapping))
                for name, i in layout.indices.items()
            }
            return indices, layout.has_pipeline

        return essence(self) == essence(other)

    def end_lease(self) -> None:
        """The indices have changed, so what was concluded until now no longer stands."""
        self.lease.until, self.lease = 0.0, Lease(self.expires)

    def finds_routing(self, hits: list[Json]) -> bool:
        """Whether these hits are the first to show that a sample of the shards would mislead."""
        if self.is_routed or not any("_routing" in hit for hit in hits):
            return False
        if sum(index.shards for index in self.indices.values()) <= SAMPLED_SHARDS:
            return False
        self.is_routed, self.named = True, {}
        return True

    def check(self, search: Search, response: Json, hits: list[Json]) -> bool:
        """Note the response's shards. False if an alias moved, or an index came or went."""
        if self.problem:
            return True
        shards = response.get("_shards", {}).get("total")
        if shards is not None and not ("routing" in search.params or "preference" in search.params):
            if self.shards_seen not in (None, shards):
                return False
            self.shards_seen = shards
        return all(hit["_index"] in self.indices for hit in hits if "_index" in hit)


def pit_scope(pit: str) -> Steps[Scope]:
    """A point in time names no index, so ask it which ones it covers."""
    names = {"terms": {"field": "_index", "size": MAX_SHARDS + 1}}
    body = {"size": 0, "terminate_after": 1, "pit": {"id": pit}, "aggs": {"names": names}}
    reply = yield from ask(SearchCall("index list", None, {}, body, ("aggregations",)))
    buckets = reply["aggregations"]["names"]["buckets"]
    return Scope(",".join(sorted(bucket["key"] for bucket in buckets)))


def load_layout(scope: Scope, before: IndexLayout | None, started: float) -> Steps[IndexLayout]:
    """Read a scope's layout. A failure is kept in its `problem`."""
    expression, params = scope.expression, dict(scope.params)
    layout = IndexLayout(loaded=started, expires=started + LIFETIME)
    if any(":" in name and "<" not in name for name in (expression or "").split(",")):
        layout.problem = Unavailable("remote_index")
        return layout
    path = index_path(expression or "_all")
    only_nested = {"fields": "*", "filter_path": "fields.*.nested.type"}
    flat = {"flat_settings": "true"}
    mappings, settings, kinds = yield [
        Call("mapping", expression, f"{path}/_mapping/field/*", MAPPING_PARAMS | params),
        Call("settings", expression, f"{path}/_settings/{_SETTINGS}", flat | params),
        Call("field type", expression, f"{path}/_field_caps", only_nested | params),
    ]
    layout.pipeline_override = _NO_PIPELINE
    try:
        known = {name: entry["settings"] for name, entry in _optional(settings).items()}
        if known:
            pipelines = {each.get("index.search.default_pipeline") for each in known.values()}
            layout.has_pipeline = bool(pipelines - {None, "_none"})
            windows = (each.get("index.max_result_window", 10_000) for each in known.values())
            layout.max_depth = min(map(int, windows))
            layout.pipeline_override = _NO_PIPELINE if layout.has_pipeline else {}
        else:
            layout.pipeline_override = yield from _pipeline_override(expression, params)
        nested = list(_optional(kinds).get("fields", ()))
        found = {name: Mapping(name, reply, nested) for name, reply in unwrap(mappings).items()}
        layout.indices = yield from _indices(found, known, layout, before)
        if before and layout.same_as(before):
            layout.is_routed = before.is_routed
            layout.surveys = {key: s for key, s in before.surveys.copy().items() if s.lasts}
    except Unavailable as problem:
        layout.problem = problem.with_traceback(None)
        if problem.code == "unsupported":  # the index may only have been missing for a moment
            layout.expires = started + 10
    except LookupError, TypeError, AttributeError, ValueError:
        layout.problem = Unavailable("bad_reply", "mapping")
    return layout


def _optional(reply: Reply) -> Json:
    """We do without what is refused for good: a role that may only read gets no settings."""
    return {} if isinstance(reply, Unavailable) and reply.code not in PASSING else unwrap(reply)


def _pipeline_override(expression: str | None, scope: dict[str, str]) -> Steps[Json]:
    try:
        yield from count_shards(expression, _NO_PIPELINE, scope)
    except Unavailable as problem:
        if problem.code != "unsupported":
            raise
        return {}  # this engine has no search pipelines
    return _NO_PIPELINE


def _indices(
    mappings: dict[str, Mapping], settings: Json, layout: IndexLayout, before: IndexLayout | None
) -> Steps[dict[str, Index]]:
    too_many = Unavailable("too_large", f"shards ({MAX_SHARDS}) or fields ({MAX_FIELDS:,})")
    if len(mappings) > MAX_SHARDS:
        raise too_many
    earlier = before.indices if before else {}
    indices = yield from all_of(
        _index(name, mapping, settings.get(name, {}), layout.pipeline_override, earlier.get(name))
        for name, mapping in mappings.items()
    )
    shards = sum(index.shards for index in indices)
    if shards > MAX_SHARDS or sum(len(index.mapping.fields) for index in indices) > MAX_FIELDS:
        raise too_many
    if shards > SAMPLED_SHARDS and len(indices) > 1:
        counts = yield from all_of(count_all(name, layout.pipeline_override) for name in mappings)
        for index, documents in zip(indices, counts, strict=True):
            index.documents = documents
    return dict(zip(mappings, indices, strict=True))


def _index(
    name: str, mapping: Mapping, settings: Json, pipeline_override: Json, before: Index | None
) -> Steps[Index]:
    stamp = hash(str(sorted(settings.items()))) if "index.uuid" in settings else None
    shards = int(settings.get("index.number_of_shards", 0))
    shards = shards or (yield from count_shards(name, pipeline_override, {}))
    if before and stamp and stamp == before.stamp:
        keys = before.routing_keys
    elif shards > MAX_SHARDS:
        keys = ()
    else:
        spread = int(settings.get("index.number_of_routing_shards", 0))
        keys = yield from routing_keys(name, shards, spread, pipeline_override)
    defaults = as_list(settings.get("index.query.default_field", "*"))
    names = tuple(name.partition("^")[0] for name in defaults)
    analysis = None if stamp is None else analysis_in(settings)
    return Index(mapping, shards, keys, names, stamp, pipeline_override, analysis)
