"""The documents that a search can return, as a filter that holds no vector and calls no model.

Each vector query gives way to its own filters, and all else stays as the application wrote it. So
the filter lets nothing through that the application's search keeps out.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import is_
from typing import Any

from qpp_search._dsl import Json, by_meaning
from qpp_search._dsl.clause import Clause, Place, Role
from qpp_search._dsl.query import COMPOUND, FUNCTIONS, ParsedQuery, needs_a_should
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search import Search
from qpp_search._dsl.source import as_list

type CallsModel = Callable[[Clause], bool]

_ALL: Json = {"match_all": {}}
_HARMLESS_EXTENSIONS = {"ubi", "rerank", "ltr_log", "generative_qa_parameters", "mmr"}


def reach_of(search: Search, calls_model: CallsModel) -> list[Json]:
    """Those of its query and its `post_filter`. Raises `Unavailable` if one cannot be read."""
    body = search.body
    if body.get("ext", {}).keys() - _HARMLESS_EXTENSIONS:
        raise _unreadable("`ext`")
    if "q" in search.params:
        raise _unreadable("URL")
    reach = _Reach(calls_model, "min_score" in body)
    return [reach.of(search.query or _ALL), *reach.kept(body.get("post_filter"))]


def are_plain(queries: list[Any], calls_model: CallsModel) -> bool:
    """Whether the engine answers all of them from its index alone."""
    parsed = _parsed(queries)
    return parsed.repeatable and not any(map(calls_model, parsed.clauses))


@dataclass(frozen=True)
class _Reach:
    calls_model: CallsModel
    is_cut: bool  # under a `min_score`, whatever changes scores may be a filter too
    nested: str | None = None

    def of(self, query: Json) -> Json:
        """The very same object, if it holds nothing that has to go."""
        ((kind, spec),) = query.items()
        if kind in by_meaning.KINDS:
            return self._own_filters(spec)
        if kind in FUNCTIONS:
            return self._scored(query, spec)
        if kind == "bool":
            return self._bool(query, spec)
        if kind in ("hybrid", "dis_max"):
            return self._alternatives(query, spec)
        if kind in COMPOUND:
            return self._around(query, kind, spec)
        if are_plain([query], self.calls_model):
            return query
        # What is left is a text query on a field that calls a model, or a plugin's.
        parsed = _parsed([query])
        is_text = all(c.place.role is Role.SCORES and not c.spelt_out for c in parsed.clauses)
        if kind == "sltr" or (parsed.repeatable and is_text):
            return _ALL
        raise _unreadable("query")

    def kept(self, filters: Any) -> list[Json]:
        """The same filters, if all of them may be sent again. As one, `sltr` only logs."""
        queries = [each for each in as_list(filters) if each and "sltr" not in each]
        if not are_plain(queries, self.calls_model):
            raise _unreadable("query")
        return queries

    def _scored(self, query: Json, spec: Json) -> Json:
        functions, inner = as_list(spec.get("functions")), spec.get("query") or _ALL
        is_vector = by_meaning.has_vector_script([spec, *functions])
        is_cut = self.is_cut or "min_score" in spec
        reach = replace(self, is_cut=is_cut).of(inner)
        is_plain = are_plain([each.get("filter") for each in functions], self.calls_model)
        if reach is inner and is_plain and not (is_vector or self.is_cut):
            return query
        if is_cut and (functions or not is_vector):
            raise _unreadable("`min_score`")
        return {"bool": {"filter": reach}}

    def _bool(self, query: Json, spec: Json) -> Json:
        given = {key: as_list(spec.get(key)) for key in COMPOUND["bool"]}
        made = {
            key: [*map(self.of, some)] if key in ("must", "should") else self.kept(some)
            for key, some in given.items()
        }
        is_optional = not needs_a_should(spec)
        if self.is_cut and is_optional and given["must"] and given["should"]:
            raise _unreadable("`min_score`")
        if all(_are_same(made[key], given[key]) for key in given):
            return query
        least = {} if is_optional else {"minimum_should_match": spec.get("minimum_should_match", 1)}
        # With no `must`, a document that matches no `should` has no score, and so no rank.
        least = least if given["must"] or least else {"minimum_should_match": 1}
        return {"bool": made | (least if given["should"] else {})}

    def _alternatives(self, query: Json, spec: Json) -> Json:
        given = as_list(spec["queries"])
        sides = [*map(self.of, given)]
        if "dis_max" in query and _are_same(sides, given):
            return query
        filters = self.kept(spec.get("filter"))
        return {"bool": {"should": sides, "minimum_should_match": 1, "filter": filters}}

    def _around(self, query: Json, kind: str, spec: Json) -> Json:
        """A query whose documents are those of the one inside it, or their relatives."""
        key = next(iter(COMPOUND[kind]))
        inner = spec[key]
        if kind == "boosting" and self.is_cut:
            raise _unreadable("`min_score`")
        if kind in ("boosting", "pinned"):
            return {"bool": {"filter": self.of(inner)}}
        below = replace(self, nested=spec["path"]) if kind == "nested" else self
        if kind == "nested" and (vector := inner.keys() & by_meaning.KINDS):
            own = inner[vector.pop()]
            if not below._are_nested(by_meaning.filters_in(own)):
                return self._own_filters(own)
        reach = below.of(inner)
        return query if reach is inner else {kind: spec | {key: reach}}

    def _own_filters(self, spec: Json) -> Json:
        filters = self.kept(by_meaning.filters_in(spec))
        if self.nested and filters and not self._are_nested(filters):
            raise _unreadable("`nested` query")
        return {"bool": {"filter": filters or [_ALL]}}

    def _are_nested(self, filters: list[Any]) -> bool:
        """Whether they are on nested documents. A vector query also takes some on their parents."""
        parsed = _parsed(filters)
        fields = (name for clause in parsed.clauses for name in clause.fields)
        inside = {name.startswith(f"{self.nested}.") for name in fields}
        if len(inside) > 1 and not parsed.nested:
            raise _unreadable("`nested` query")
        return inside == {True} and not parsed.nested


def _are_same(made: list[Json], given: list[Json]) -> bool:
    return len(made) == len(given) and all(map(is_, made, given, strict=True))


def _parsed(queries: list[Any]) -> ParsedQuery:
    parsed = ParsedQuery()
    for query in queries:
        parsed.read(query, Place())
    return parsed


def _unreadable(part: str) -> Unavailable:
    return Unavailable("unreadable_filter", part)
