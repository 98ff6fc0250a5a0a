"""Walks a query: which clauses it holds, what each does, and whether it may be repeated."""

import base64
from dataclasses import dataclass, field
from typing import Any

from msgspec import json

from qpp_search._dsl import Json, by_meaning
from qpp_search._dsl.clause import Clause, Place, Role
from qpp_search._dsl.leaves import clauses_of, is_constant, is_known
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.source import as_list

MAX_NESTING = 100
MAX_CLAUSES = 10_000

# The keys of each compound query that hold other queries, and the role that it gives them.
COMPOUND: dict[str, dict[str, Role]] = {
    "bool": {
        **{"must": Role.SCORES, "should": Role.SCORES},
        **{"filter": Role.FILTERS, "must_not": Role.EXCLUDES},
    },
    "boosting": {"positive": Role.SCORES, "negative": Role.ADJUSTS},
    "constant_score": {"filter": Role.CONSTANT},
    "dis_max": {"queries": Role.SCORES},
    "function_score": {"query": Role.SCORES},
    "has_child": {"query": Role.SCORES},
    "has_parent": {"query": Role.SCORES},
    "hybrid": {"queries": Role.SCORES, "filter": Role.FILTERS},
    "nested": {"query": Role.SCORES},
    "pinned": {"organic": Role.SCORES},
    "rule": {"organic": Role.SCORES},
    "script_score": {"query": Role.SCORES},
}
FUNCTIONS = ("function_score", "script_score")
_OWN_SCORES = ("hybrid", "rule")  # their scores depend on the page's size, or are no text's


@dataclass
class ParsedQuery:
    """What the queries of one search hold. `read` adds each of them."""

    clauses: list[Clause] = field(default_factory=list)
    nested: set[str] = field(default_factory=set)  # paths of nested queries
    repeatable: bool = True
    vector_places: list[Place] = field(default_factory=list)  # of vector queries and scripts
    vectors: list[tuple[str, list[float]]] = field(default_factory=list)  # those that it shows
    is_reranked: bool = False  # by a model
    ranks: bool = False  # some clause can score one hit above another
    boosted: bool = False  # a function changes the scores that the text earned

    @property
    def by_meaning(self) -> bool:
        """Whether it is known to use vectors or a reranker."""
        return bool(self.vector_places) or self.is_reranked

    def read(self, query: Any, place: Place) -> None:
        """Take note of `query`, which is our own copy: what a probe has no use for is taken out."""
        if place.depth > MAX_NESTING:
            raise Unavailable("too_large", f"query nesting ({MAX_NESTING} levels)")
        if not isinstance(query, dict) or len(query) != 1:
            return
        ((kind, spec),) = query.items()
        if kind in _OWN_SCORES or not (kind in COMPOUND or kind == "wrapper" or is_known(kind)):
            self.repeatable = False
            self.vector_places += [place] * (kind in by_meaning.KINDS)
            self.is_reranked |= place.adds_score and kind == "sltr"  # as a filter, it only logs
        if not isinstance(spec, dict):
            return
        place = place._replace(depth=place.depth + 1)
        if not isinstance(spec.get("boost"), dict) and len(spec) > 1:  # else a field of that name
            place = place.boosted(spec.get("boost"))
        if kind == "wrapper":
            query.update(json.decode(base64.b64decode(query.pop(kind)["query"])))
            self.read(query, place)
        elif kind in COMPOUND:
            self._compound(query, kind, spec, place)
        else:
            self._leaf(query, kind, spec, place)

    def _leaf(self, query: Json, kind: str, spec: Json, place: Place) -> None:
        clauses = list(clauses_of(kind, spec, place, place.scorer or query))
        roles = [clause.place.role for clause in clauses] or [place.role]
        self.ranks |= Role.SCORES in roles and not is_constant(kind)
        for clause in clauses:
            clause.leaf = query
        self.clauses += clauses
        for each in by_meaning.filters_in(spec) if kind in by_meaning.KINDS else ():
            self.read(each, place.as_role(Role.FILTERS))
        if kind == "knn" and place.adds_score:
            self.vectors += by_meaning.vectors_in(spec)
        for lookup in spec.values() if kind == "terms" else ():
            if isinstance(lookup, dict):  # it may hold a query on another index
                (inner := ParsedQuery()).read(lookup.get("query"), place)
                self.repeatable &= inner.repeatable
        if kind == "script" and by_meaning.has_vector_script([spec]):
            self.repeatable = False
        if len(self.clauses) > MAX_CLAUSES:
            raise Unavailable("too_large", f"clauses ({MAX_CLAUSES:,})")

    def _compound(self, query: Json, kind: str, spec: Json, place: Place) -> None:
        spec.pop("inner_hits", None)
        if kind == "nested":
            self.nested.add(str(spec.get("path")))
        if kind in ("has_child", "has_parent"):
            place = place._replace(relations=(*place.relations, query))
        if kind in FUNCTIONS:
            self._functions(query, spec, place)
        if _has_fixed_score(kind, spec):
            place = place.as_role(Role.CONSTANT)._replace(scorer=place.scorer or query)
        for key, role in COMPOUND[kind].items():
            inner, here = as_list(spec.get(key)), place.as_role(role)
            if key == "should" and not needs_a_should(spec):
                here = here._replace(required=False)
            for turn, each in enumerate(inner):
                branch = ((id(spec), turn),) if key in ("should", "queries") else ()
                self.read(each, here._replace(branches=here.branches + branch))

    def _functions(self, query: Json, spec: Json, place: Place) -> None:
        functions = [item for item in as_list(spec.get("functions")) if isinstance(item, dict)]
        for function in functions:
            self.read(function.get("filter"), place.as_role(Role.ADJUSTS))
        if by_meaning.has_vector_script([spec, *functions]):
            self.repeatable = False
            self.vector_places.append(place)
            if isinstance(script := spec.get("script"), dict):
                self.vectors += by_meaning.vectors_in(script.get("params", {}))
        if "query" in spec:
            self.boosted |= place.adds_score
        else:
            self.clauses.append(Clause(place, place.scorer or query, ()))


def _has_fixed_score(kind: str, spec: Json) -> bool:
    if kind == "has_parent":
        return spec.get("score") not in (True, "true")
    mode = spec.get("score_mode", "none" if kind == "has_child" else None)
    return kind == "constant_score" or (kind in ("has_child", "nested") and mode == "none")


def needs_a_should(spec: Json) -> bool:
    """Whether each hit of this `bool` query matches some of its `should` queries."""
    least = spec.get("minimum_should_match")
    return not (spec.get("must") or spec.get("filter")) if least is None else str(least) != "0"
