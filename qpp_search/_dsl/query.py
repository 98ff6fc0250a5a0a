"""Reads a query: the text that ranks, the fields it is sought in, and if it may be repeated."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from msgspec import json

from qpp_search._dsl import Json, query_string
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.source import as_list

MAX_NESTING = 100
MAX_TEXT = 20_000

_ONE_FIELD = {"match", "match_phrase", "match_phrase_prefix", "match_bool_prefix", "fuzzy"}
_MANY_FIELDS = {"multi_match", "combined_fields"}
_SYNTAX = {"query_string", "simple_query_string"}
# The queries inside each compound one: those that rank, and those that only filter or demote.
_COMPOUND = {
    "bool": (("must", "should"), ("filter", "must_not")),
    "boosting": (("positive",), ("negative",)),
    "constant_score": ((), ("filter",)),
    "dis_max": (("queries",), ()),
    "function_score": (("query",), ()),
    "has_child": ((), ("query",)),
    "has_parent": ((), ("query",)),
    "hybrid": (("queries",), ()),
    "nested": (("query",), ()),
    "pinned": (("organic",), ()),
    "script_score": (("query",), ()),
}
# Only known queries are repeated: any other may call a model.
_REPEATABLE = ({*_ONE_FIELD, *_MANY_FIELDS, *_SYNTAX, *_COMPOUND, "wrapper"} - {"hybrid"}) | {
    *("common", "distance_feature", "exists", "field_masking_span", "ids", "intervals"),
    *("match_all", "match_none", "more_like_this", "parent_id", "prefix", "range", "rank_feature"),
    *("regexp", "script", "shape", "term", "terms", "terms_set", "wildcard"),
}
_CONSTANT = {
    *("exists", "ids", "match_all", "match_none", "prefix", "range", "regexp", "terms", "wildcard")
}
_BY_MEANING = {
    *("knn", "neural", "neural_sparse", "semantic"),
    *("sparse_vector", "text_expansion", "weighted_tokens"),
}
_VECTOR_SCRIPTS = (
    *("knn_score", "cosineSimilarity", "dotProduct", "innerProduct", "hamming", "maxSim"),
    *("l1norm", "l1Norm", "l2norm", "l2Squared", "lInfNorm", "lateInteractionScore"),
)


class Clause(NamedTuple):
    """A text that ranks, and where it is sought."""

    text: str
    fields: tuple[str, ...]  # names or patterns; none means the index's default fields
    typed: bool  # text for sure: one that names a single field may be a filter on a keyword


@dataclass
class ParsedQuery:
    """What the queries of one search hold. `read` adds each of them."""

    clauses: list[Clause] = field(default_factory=list)
    nested: set[str] = field(default_factory=set)  # paths of nested queries
    unranked_fields: set[str] = field(default_factory=set)  # that filters and rescorers search
    analyzer: str | None = None
    fuzzy: bool = False
    prefix: bool = False
    repeatable: bool = True
    by_meaning: bool = False  # it is known to use vectors or a reranker
    ranks: bool = False  # some clause can score one hit above another
    boosted: bool = False  # a function changes the scores that the text earned

    def typed_text(self) -> str | None:
        """That of the clauses which cannot be filters, whatever the mapping says."""
        return joined(clause for clause in self.clauses if clause.typed)

    def lone_text(self) -> str | None:
        """The text, if all clauses have the same."""
        return joined(self.clauses) if len({clause.text for clause in self.clauses}) == 1 else None

    def read(self, query: Any, ranks: bool = True, depth: int = 0) -> Any:
        """Take note of `query`, and return it without the functions that change its scores."""
        if depth > MAX_NESTING:
            raise Unavailable("too_large", f"query nesting ({MAX_NESTING} levels)")
        if isinstance(query, list):
            return [self.read(item, ranks, depth + 1) for item in query]
        if not isinstance(query, dict) or len(query) != 1:
            return query
        ((kind, spec),) = query.items()
        if kind not in _REPEATABLE and not kind.startswith(("span_", "geo_", "xy_")):
            self.repeatable = False
            # As a filter, `sltr` only logs features.
            self.by_meaning |= kind in _BY_MEANING or (ranks and kind == "sltr")
        if not isinstance(spec, dict):
            return query
        if kind == "wrapper":
            return self.read(json.decode(base64.b64decode(spec["query"])), ranks, depth + 1)
        if kind in _COMPOUND:
            return self._compound(kind, spec, ranks, depth + 1)
        if ranks and kind not in _CONSTANT:
            self.ranks = True
            self._leaf(kind, spec)
        elif kind in _ONE_FIELD | _MANY_FIELDS:
            self.unranked_fields.update(spec if kind in _ONE_FIELD else _fields(spec) or ("*",))
        return query

    def _compound(self, kind: str, spec: Json, ranks: bool, depth: int) -> Any:
        ranking, filtering = _COMPOUND[kind]
        spec.pop("inner_hits", None)  # our own copy, and a probe fetches nothing
        bare = dict(spec)
        for key in spec:
            if key in ranking or key in filtering:
                bare[key] = self.read(spec[key], ranks and key in ranking, depth)
        if kind == "nested":
            self.nested.add(str(spec.get("path")))
        if kind not in ("function_score", "script_score"):
            return {kind: bare}
        functions = [item for item in as_list(spec.get("functions")) if isinstance(item, dict)]
        self.read([function.get("filter") for function in functions], False, depth)
        scripts = str(
            [part.get(k) for part in (spec, *functions) for k in ("script", "script_score")]
        )
        if any(name in scripts for name in _VECTOR_SCRIPTS):
            self.repeatable, self.by_meaning = False, True
        if not ranks or "query" not in bare:
            return {kind: bare}
        self.boosted = True
        return bare["query"]

    def _leaf(self, kind: str, spec: Json) -> None:
        if kind in _MANY_FIELDS:
            self._add(spec.get("query"), _fields(spec), spec, str(spec.get("type")))
        elif kind in _SYNTAX:
            self._syntax(spec, simple=kind != "query_string")
        elif kind == "semantic":
            self._add(spec.get("query"), (), {}, kind)
        elif kind in _ONE_FIELD:
            for name, given in spec.items():
                options = given if isinstance(given, dict) else {"query": given}
                self._add(
                    options.get("query", options.get("value")), (name,), options, kind, typed=False
                )
        elif kind in ("neural", "neural_sparse"):
            for options in spec.values():
                if isinstance(options, dict):
                    self._add(options.get("query_text"), (), {}, kind)

    def _syntax(self, spec: Json, simple: bool) -> None:
        words = list(query_string.words(checked_text(spec.get("query", "")), simple))
        self.fuzzy |= any(word.fuzzy for word in words)
        self.prefix |= any(word.prefix for word in words)
        # `fuzziness` applies only to words marked with a tilde.
        options = {"analyzer": spec.get("analyzer")}
        for name, run in groupby(words, lambda word: word.field):
            text = " ".join(word.text for word in run)
            self._add(text, (name,) if name else _fields(spec), options, "", typed=not name)

    def _add(
        self, text: Any, fields: tuple[str, ...], options: Json, kind: str, typed: bool = True
    ) -> None:
        if not isinstance(text, str | int | float):
            return
        self.clauses.append(Clause(checked_text(text), fields, typed))
        self.analyzer = self.analyzer or options.get("analyzer")
        self.fuzzy |= kind == "fuzzy" or str(options.get("fuzziness", 0)) != "0"
        self.prefix |= kind.endswith("prefix")


def joined(clauses: Iterable[Clause]) -> str | None:
    """The clauses' distinct texts as one, or None if there is no clause."""
    texts = dict.fromkeys(clause.text for clause in clauses)
    return " ".join(texts)[:MAX_TEXT] if texts else None


def checked_text(text: object) -> str:
    """The text, unless it is over the limit."""
    if len(text := str(text)) > MAX_TEXT:
        raise Unavailable("too_large", f"query text ({MAX_TEXT:,} characters)")
    return text


def _fields(spec: Json) -> tuple[str, ...]:
    names = as_list(spec.get("fields", spec.get("default_field")))
    return tuple(str(name).partition("^")[0] for name in names)
