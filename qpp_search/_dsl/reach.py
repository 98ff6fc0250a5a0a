"""The documents that a search can return, as a filter that holds no vector and calls no model.

Each vector query gives way to its own filters, and all else stays as the application wrote it. So
the filter lets nothing through that the application's search keeps out.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from qpp_search._dsl import Json, by_meaning
from qpp_search._dsl.clause import Clause, Place, Role
from qpp_search._dsl.query import COMPOUND, FUNCTIONS, ParsedQuery, needs_a_should
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search import Search
from qpp_search._dsl.source import as_list

_ALL: Json = {"match_all": {}}
_HARMLESS_EXTENSIONS = {"ubi", "rerank", "ltr_log", "generative_qa_parameters", "mmr"}


def reach_of(search: Search, calls_model: Callable[[Clause], bool]) -> list[Json]:
    """Those of its query and its `post_filter`. Raises `Unavailable` if one cannot be read."""
    body = search.body
    if body.get("ext", {}).keys() - _HARMLESS_EXTENSIONS:
        raise Unavailable("unreadable_filter", "`ext`")
    if "q" in search.params:
        raise Unavailable("unreadable_filter", "URL")
    reach = _Reach(calls_model, "min_score" in body)
    reach.kept(list(search.pipeline.filters))  # these travel in its stand-in
    return [reach.of(search.query), *reach.kept(body.get("post_filter"))]


@dataclass(frozen=True)
class _Reach:
    calls_model: Callable[[Clause], bool]
    is_cut: bool  # under a `min_score`, a function that lowers scores is a filter too
    nested: str | None = None

    def of(self, query: Any) -> Json:
        if not query:
            return _ALL
        ((kind, spec),) = query.items()
        parsed = _parsed(query)
        if kind in FUNCTIONS:
            is_cut = self.is_cut or "min_score" in spec
            if is_cut and any("filter" in each for each in as_list(spec.get("functions"))):
                raise Unavailable("unreadable_filter", "`min_score`")
            return replace(self, is_cut=is_cut).of(spec.get("query"))
        if self._is_plain(parsed) and not (self.is_cut and parsed.boosted):
            return query  # type: ignore[no-any-return]
        if kind in by_meaning.KINDS:
            return self._own_filters(spec, is_inside=True)
        if kind in COMPOUND:
            return self._compound(kind, spec)
        # What is left is a text query on a field that calls a model, or a plugin's.
        is_text = parsed.repeatable and all(c.place.role is Role.SCORES for c in parsed.clauses)
        if kind == "sltr" or (is_text and not any(each.spelt_out for each in parsed.clauses)):
            return _ALL
        raise Unavailable("unreadable_filter", "query")

    def kept(self, filters: Any) -> list[Json]:
        """The same filters, if all of them may be sent again. As one, `sltr` only logs."""
        queries = [each for each in as_list(filters) if each and "sltr" not in each]
        if not all(self._is_plain(_parsed(query)) for query in queries):
            raise Unavailable("unreadable_filter", "query")
        return queries

    def _is_plain(self, parsed: ParsedQuery) -> bool:
        return parsed.repeatable and not any(map(self.calls_model, parsed.clauses))

    def _compound(self, kind: str, spec: Json) -> Json:
        if kind == "bool":
            return self._bool(spec)
        if kind in ("hybrid", "dis_max"):
            sides = {"should": [*map(self.of, as_list(spec["queries"]))], "minimum_should_match": 1}
            return {"bool": sides | {"filter": self.kept(spec.get("filter"))}}
        key = next(iter(COMPOUND[kind]))
        inner = spec[key]
        if kind in ("boosting", "constant_score", "pinned"):
            return self.of(inner)
        below = replace(self, nested=spec["path"]) if kind == "nested" else self
        if kind == "nested" and (vector := inner.keys() & by_meaning.KINDS):
            own = inner[vector.pop()]
            if not below._are_nested(by_meaning.filters_in(own)):
                return self._own_filters(own, is_inside=False)
        return {kind: spec | {key: below.of(inner)}}

    def _bool(self, spec: Json) -> Json:
        must = [*map(self.of, as_list(spec.get("must")))]
        found: Json = {"filter": must + self.kept(spec.get("filter"))}
        found["must_not"] = self.kept(spec.get("must_not"))
        # With no `must`, a document that matches no `should` has no score, and so no rank.
        if spec.get("should") and (needs_a_should(spec) or not must):
            found["should"] = [*map(self.of, as_list(spec["should"]))]
            least = spec.get("minimum_should_match") if needs_a_should(spec) else None
            found["minimum_should_match"] = least or 1
        return {"bool": found}

    def _own_filters(self, spec: Json, is_inside: bool) -> Json:
        filters = self.kept(by_meaning.filters_in(spec))
        if is_inside and self.nested and filters and not self._are_nested(filters):
            raise Unavailable("unreadable_filter", "`nested` query")
        return {"bool": {"filter": filters or [_ALL]}}

    def _are_nested(self, filters: list[Any]) -> bool:
        """Whether they are on nested documents. A vector query also takes some on their parents."""
        parsed = _parsed({"bool": {"filter": filters}})
        fields = (name for clause in parsed.clauses for name in clause.fields)
        inside = {name.startswith(f"{self.nested}.") for name in fields}
        if len(inside) > 1 and not parsed.nested:
            raise Unavailable("unreadable_filter", "`nested` query")
        return inside == {True} and not parsed.nested


def _parsed(query: Json) -> ParsedQuery:
    parsed = ParsedQuery()
    parsed.read(query, Place())
    return parsed
