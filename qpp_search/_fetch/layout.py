"""The indices behind the name that a search uses: their mappings, settings and shards."""

from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from qpp_search._dsl import Json
from qpp_search._dsl.mapping import Mapping
from qpp_search._dsl.pipeline import Pipeline
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search import Search
from qpp_search._fetch.shard_sample import SAMPLED_SHARDS

SCOPE_PARAMS = {"expand_wildcards", "ignore_unavailable", "allow_no_indices"}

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
    alias: str | None = None  # the name to ask by, if the caller may not use the index's own
    default_pipeline: str | None = None
    hides_pipeline: bool = False  # there may be one, and the settings cannot be read
    settings_refused_until: float = 0.0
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
    pipelines: dict[str, Pipeline] = field(default_factory=dict)  # kept by `find_pipeline`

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
            return indices, layout.default_pipeline, layout.hides_pipeline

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
