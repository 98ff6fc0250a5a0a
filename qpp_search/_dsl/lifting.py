"""The application's own query, less its filters on one field."""

from qpp_search._dsl import Json
from qpp_search._dsl.clause import Place
from qpp_search._dsl.query import COMPOUND, ParsedQuery
from qpp_search._dsl.rewriting import ANYTHING, NOTHING
from qpp_search._dsl.source import as_list


def without_filter(body: Json, field: str, typed: set[int]) -> Json:
    """`typed` has the `id` of each query that seeks the typed text.

    A filter that is one of several alternatives stays, since lifting it would lift the others too.
    """

    def is_on_field(query: Json) -> bool:
        return all(id(leaf) not in typed and _fields(leaf) == {field} for leaf in _leaves(query))

    def lifted(query: Json, place: str) -> Json:
        is_alternative = place in ("should", "queries")
        if is_alternative and typed.isdisjoint(map(id, _leaves(query))):
            return query
        if is_on_field(query):
            return NOTHING if place == "must_not" else ANYTHING
        ((kind, spec),) = query.items()
        if place in ("must_not", "negative") or kind not in COMPOUND:
            return query
        return {kind: spec | {k: within(spec[k], k) for k in COMPOUND[kind] if spec.get(k)}}

    def within(given: Json | list[Json], place: str) -> Json | list[Json]:
        return (
            [lifted(q, place) for q in given] if isinstance(given, list) else lifted(given, place)
        )

    return body | {key: lifted(body[key], key) for key in ("query", "post_filter") if body.get(key)}


def _leaves(query: Json) -> list[Json]:
    """A compound query that holds no other is one too."""
    ((kind, spec),) = query.items()
    inner = [each for key in COMPOUND.get(kind, ()) for each in as_list(spec.get(key))]
    return [leaf for each in inner for leaf in _leaves(each)] or [query]


def _fields(leaf: Json) -> set[str]:
    (parsed := ParsedQuery()).read(leaf, Place())
    return {name for clause in parsed.clauses for name in clause.fields or ("*",)}
