"""Asks the engine for a layout, and does without what a role or a hosted service withholds."""

from collections.abc import Callable
from dataclasses import replace

from qpp_search._dsl import Json
from qpp_search._dsl.analyzers import analysis_in
from qpp_search._dsl.field_specs import FIELD_PATHS, specs_of_fields, specs_of_mapping
from qpp_search._dsl.mapping import Mapping
from qpp_search._dsl.reasons import PASSING, Unavailable
from qpp_search._dsl.source import as_list
from qpp_search._fetch.layout import Index, IndexLayout, Scope
from qpp_search._fetch.shard_sample import SAMPLED_SHARDS
from qpp_search._fetch.shards import count_all, count_shards, routing_keys
from qpp_search._fetch.steps import Call, SearchCall, Steps, all_of, ask, together, unwrap
from qpp_search._sending.http import index_path

MAX_SHARDS = 500
MAX_FIELDS = 15_000  # text and keyword fields, over all indices searched
LIFETIME = 55.0
_REFUSAL = 3600.0  # seconds before refused settings are asked for again: each refusal is audited

_SETTINGS = ",".join(
    f"index.{name}"
    for name in (
        *("uuid", "number_of_shards", "number_of_routing_shards"),
        *("query.default_field*", "search.default_pipeline", "analysis.*", "max_result_window"),
    )
)
_NO_PIPELINE: Json = {"search_pipeline": {}}  # an empty pipeline displaces the index's default
_TOO_MANY = f"shards ({MAX_SHARDS}) or fields ({MAX_FIELDS:,})"
# The ways to ask for a mapping, best first. The k-NN plugin of 2.19 may fail on the defaults, and
# serverless services have only the last, which a role that may only read is refused.
_MAPPING_CALLS: tuple[tuple[str, dict[str, str], Callable[[Json], dict[str, Json]]], ...] = (
    ("_mapping/field/*", {"filter_path": FIELD_PATHS, "include_defaults": "true"}, specs_of_fields),
    ("_mapping/field/*", {"filter_path": FIELD_PATHS}, specs_of_fields),
    ("_mapping", {}, specs_of_mapping),
)


def pit_scope(pit: str) -> Steps[Scope]:
    """A point in time names no index, so ask it which ones it covers."""
    names = {"terms": {"field": "_index", "size": MAX_SHARDS + 1}}
    body = {"size": 0, "terminate_after": 1, "pit": {"id": pit}, "aggs": {"names": names}}
    reply = yield from ask(SearchCall("index list", None, {}, body, ("aggregations",)))
    buckets = reply["aggregations"]["names"]["buckets"]
    return Scope(",".join(sorted(bucket["key"] for bucket in buckets)))


def load_layout(scope: Scope, before: IndexLayout | None, started: float) -> Steps[IndexLayout]:
    """Read a scope's layout. A failure is kept in its `problem`."""
    layout = IndexLayout(loaded=started, expires=started + LIFETIME)
    if any(":" in name and "<" not in name for name in (scope.expression or "").split(",")):
        layout.problem = Unavailable("remote_index")
        return layout
    layout.pipeline_override, layout.hides_pipeline = _NO_PIPELINE, True
    try:
        yield from _Loader(scope, layout, before or IndexLayout()).load()
    except Unavailable as problem:
        layout.problem = problem.with_traceback(None)
        if problem.code == "unsupported":  # the index may only have been missing for a moment
            layout.expires = started + 10
    except LookupError, TypeError, AttributeError, ValueError:
        layout.problem = Unavailable("bad_reply", "mapping")
    return layout


class _Loader:
    """Fills `layout`. What cannot have changed is taken from the one `before`."""

    def __init__(self, scope: Scope, layout: IndexLayout, before: IndexLayout) -> None:
        self._expression, self._params = scope.expression, dict(scope.params)
        self._layout, self._before = layout, before

    def load(self) -> Steps[None]:
        layout, before = self._layout, self._before
        only_nested = {"fields": "*", "filter_path": "fields.*.nested.type"}
        kinds = self._ask("field type", "_field_caps", only_nested)
        specs, settings, nested = yield from together([self._specs(), self._settings(), kinds])
        settings = {name: entry["settings"] for name, entry in _optional(settings).items()}
        yield from self._read_settings(settings)
        paths, specs = list(_optional(nested).get("fields", ())), unwrap(specs)
        if len(specs) > MAX_SHARDS:
            raise Unavailable("too_large", _TOO_MANY)
        layout.alias = yield from self._needed_alias(list(specs))
        indices = yield from all_of(
            self._index(name, each, paths, settings.get(name, {})) for name, each in specs.items()
        )
        shards, fields = sum(i.shards for i in indices), sum(len(i.mapping.fields) for i in indices)
        if shards > MAX_SHARDS or fields > MAX_FIELDS:
            raise Unavailable("too_large", _TOO_MANY)
        if shards > SAMPLED_SHARDS and len(indices) > 1:
            counts = yield from all_of(count_all(name, layout.pipeline_override) for name in specs)
            indices = [replace(i, documents=n) for i, n in zip(indices, counts, strict=True)]
        layout.indices = dict(zip(specs, indices, strict=True))
        if layout.same_as(before):
            layout.is_routed = before.is_routed
            layout.surveys = {key: s for key, s in before.surveys.copy().items() if s.lasts}

    def _ask(self, purpose: str, endpoint: str, params: dict[str, str]) -> Steps[Json]:
        path = f"{index_path(self._expression or '_all')}/{endpoint}"
        return ask(Call(purpose, self._expression, path, params | self._params))

    def _specs(self) -> Steps[dict[str, dict[str, Json]]]:
        """Each index's fields."""
        for endpoint, params, read in _MAPPING_CALLS:
            (reply,) = yield from together([self._ask("mapping", endpoint, params)])
            if not isinstance(reply, Unavailable):
                return {name: read(entry["mappings"]) for name, entry in reply.items()}
            if reply.code != "unsupported":
                raise reply
        raise Unavailable("unsupported", "mapping")

    def _settings(self) -> Steps[Json]:
        layout, before = self._layout, self._before
        if layout.loaded < before.settings_refused_until:
            layout.settings_refused_until = before.settings_refused_until
            return {}
        asked = self._ask("settings", f"_settings/{_SETTINGS}", {"flat_settings": "true"})
        (reply,) = yield from together([asked])
        if isinstance(reply, Unavailable) and reply.code == "forbidden":
            layout.settings_refused_until = layout.loaded + _REFUSAL
        return unwrap(reply)

    def _read_settings(self, settings: dict[str, Json]) -> Steps[None]:
        layout = self._layout
        if not settings:
            (tried,) = yield from together(
                [count_shards(self._expression, _NO_PIPELINE, self._params)]
            )
            if not (isinstance(tried, Unavailable) and tried.code == "unsupported"):
                unwrap(tried)
                return
        # Either they are known, or this engine has no search pipelines.
        defaults = {each.get("index.search.default_pipeline") for each in settings.values()}
        names = list(defaults - {None, "_none"})
        layout.pipeline_override, layout.hides_pipeline = _NO_PIPELINE if names else {}, False
        # The engine uses none if the indices disagree, or if the search names no index.
        layout.default_pipeline = names[0] if len(names) == 1 and self._expression else None
        windows = (each.get("index.max_result_window", 10_000) for each in settings.values())
        layout.max_depth = min(map(int, windows), default=layout.max_depth)

    def _needed_alias(self, names: list[str]) -> Steps[str | None]:
        """An Elasticsearch role may reach an index through its alias alone."""
        expression = self._expression
        if len(names) != 1 or expression in (None, names[0]) or set(expression) & set("*,"):
            return None
        if list(self._before.indices) == names:
            return self._before.alias
        (tried,) = yield from together([count_shards(names[0], self._layout.pipeline_override, {})])
        if isinstance(tried, Unavailable) and tried.code == "forbidden":
            return expression
        _optional(tried)
        return None

    def _index(
        self, name: str, specs: dict[str, Json], nested: list[str], settings: Json
    ) -> Steps[Index]:
        before, override = self._before.indices.get(name), self._layout.pipeline_override
        name = self._layout.alias or name
        stamp = hash(str(sorted(settings.items()))) if "index.uuid" in settings else None
        analysis = None if stamp is None else analysis_in(settings)
        shards = int(settings.get("index.number_of_shards", 0))
        shards = shards or (yield from count_shards(name, override, {}))
        if before and stamp and stamp == before.stamp:
            keys = before.routing_keys
        elif shards > MAX_SHARDS:
            keys = ()
        else:
            spread = int(settings.get("index.number_of_routing_shards", 0))
            keys = yield from routing_keys(name, shards, spread, override)
        timestamp = yield from _timestamp(name, specs, override)
        mapping = Mapping(name, specs, nested, timestamp, analysis or {})
        defaults = as_list(settings.get("index.query.default_field", "*"))
        names = tuple(name.partition("^")[0] for name in defaults)
        return Index(mapping, shards, keys, names, stamp, override, analysis)


def _optional[T](reply: T | Unavailable) -> T | Json:
    """We do without what is refused for good: a role that may only read gets no settings."""
    return {} if isinstance(reply, Unavailable) and reply.code not in PASSING else unwrap(reply)


def _timestamp(index: str, specs: dict[str, Json], override: Json) -> Steps[tuple[str, str] | None]:
    """The field without which a data stream refuses a document, and a value that it takes."""
    stream = specs.get("_data_stream_timestamp", {})
    if not stream.get("enabled"):
        return None
    name = stream.get("timestamp_field", {}).get("name", "@timestamp")
    if "date_optional_time" in specs.get(name, {}).get("format", "date_optional_time"):
        return name, "2020-01-01T00:00:00Z"
    # The engine writes the bounds of a range in the field's own format.
    dates = {"date_range": {"field": name, "ranges": [{"from": "now/y"}]}}
    body = {"size": 0, "query": {"match_none": {}}, "aggs": {"dates": dates}, **override}
    reply = yield from ask(SearchCall("statistics", index, {}, body, ("aggregations",), True))
    return name, reply["aggregations"]["dates"]["buckets"][0]["from_as_string"]
