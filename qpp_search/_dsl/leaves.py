"""Reads the queries that hold no other query."""

from collections.abc import Iterator
from typing import Any

from qpp_search._dsl import Json, by_meaning, query_string
from qpp_search._dsl.clause import Clause, Loose, Place, Role
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.source import as_list

MAX_TEXT = 20_000
_MAX_VALUES = 100  # a longer list was not made from a typed text

_ONE_FIELD = {"match", "match_phrase", "match_phrase_prefix", "match_bool_prefix", "fuzzy"}
_MANY_FIELDS = {"multi_match", "combined_fields"}
_SYNTAX = {"query_string", "simple_query_string"}
_PATTERNS = {"prefix", "wildcard"}
_VALUES = {"term", "terms"}
_BY_FIELD = {"range", "regexp", "shape", "terms_set"}  # their key is a field's name
_CONSTANT = {
    *("exists", "ids", "match_all", "match_none", "parent_id", "range", "regexp", "script", "terms")
}
_FEATURES = {"distance_feature", "rank_feature"}
_SETTINGS = {
    *("boost", "_name", "distance", "distance_type", "ignore_unmapped", "type"),
    *("validation_method", "value_type"),
}
# Only known queries are repeated: any other may call a model.
_KNOWN = {
    *(_ONE_FIELD | _MANY_FIELDS | _SYNTAX | _PATTERNS | _VALUES | _BY_FIELD | _CONSTANT),
    *(_FEATURES | {"common", "field_masking_span", "intervals", "more_like_this"}),
}


def is_known(kind: str) -> bool:
    """Whether this is a leaf that the engine answers from its index alone."""
    return kind in _KNOWN or kind.startswith(("span_", "geo_", "xy_"))


def is_constant(kind: str) -> bool:
    """Whether all that match it score alike."""
    return kind in _CONSTANT or kind.startswith(("geo_", "xy_"))


def checked_text(text: object) -> str:
    """The text, unless it is over the limit."""
    if len(text := str(text)) > MAX_TEXT:
        raise Unavailable("too_large", f"query text ({MAX_TEXT:,} characters)")
    return text


def clauses_of(kind: str, spec: Json, place: Place, node: Json) -> Iterator[Clause]:
    """None for a query whose text we cannot read."""
    if is_constant(kind):
        place = place.as_role(Role.CONSTANT)
    if kind in _MANY_FIELDS:
        for fields, here in _boosted_fields(spec, place):
            yield from _text(Clause(here, node, fields, broad=True), str(spec.get("type")), spec)
    elif kind in _SYNTAX:
        yield from _syntax(spec, kind != "query_string", place, node)
    elif kind in by_meaning.KINDS:
        for text in by_meaning.texts_in(spec):
            yield Clause(place, node, (), checked_text(text), broad=True, by_model=True)
    elif kind in _ONE_FIELD or kind in _PATTERNS:
        for name, given in spec.items():
            options = given if isinstance(given, dict) else {"query": given}
            clause = Clause(place.boosted(options.get("boost")), node, (name,))
            yield from _text(clause, kind, options)
    elif kind in _VALUES or kind in _BY_FIELD or kind.startswith(("geo_", "xy_")):
        # A field may have a setting's name, as `type` often does.
        named_alike = (name for name in spec if isinstance(spec[name], dict | list))
        for name in [name for name in spec if name not in _SETTINGS] or [*named_alike, *spec][:1]:
            options = spec[name] if isinstance(spec[name], dict) else {"value": spec[name]}
            values = _values(options.get("value")) if kind in _VALUES else ()
            yield Clause(place.boosted(options.get("boost")), node, (name,), values=values)
    elif kind == "ids":
        yield Clause(place, node, ("_id",), values=_values(spec.get("values")))
    elif kind in _CONSTANT or kind in _FEATURES:
        named = {"script": "_script", "parent_id": "_parent"}.get(kind) or spec.get("field")
        yield Clause(place, node, (str(named),) if named else ())


def _text(clause: Clause, kind: str, options: Json) -> Iterator[Clause]:
    text = options.get("query", options.get("value", options.get("wildcard")))
    if not isinstance(text, str | int | float):
        return
    # A filter may be of any length, since it is never analysed.
    text = checked_text(text) if clause.place.adds_score else str(text)[:MAX_TEXT]
    if kind == "wildcard":
        clause.loose = query_string.looseness(text)
        text = query_string.without_wildcards(text)
    elif kind.endswith("prefix"):
        clause.loose = Loose.PREFIX
    if kind == "fuzzy" or str(options.get("fuzziness", 0)) != "0":
        clause.loose |= Loose.FUZZY
    if kind in _PATTERNS or (kind.endswith("bool_prefix") and len(text.split()) == 1):
        clause.place = clause.place.as_role(Role.CONSTANT)
    analyzer = options.get("analyzer")
    clause.text, clause.phrase = text, "phrase" in kind
    clause.analyzer = analyzer if isinstance(analyzer, str) else None
    yield clause


def _syntax(spec: Json, simple: bool, place: Place, node: Json) -> Iterator[Clause]:
    """`fuzziness` is not read, since it applies only to words marked with a tilde."""
    query = spec.get("query", "")
    query = checked_text(query) if place.adds_score else str(query)[:MAX_TEXT]
    for part in query_string.parts(query, simple):
        here = place.as_role(part.role)._replace(required=place.required and part.required)
        if part.field is None:
            clauses = [Clause(at, node, f, broad=True) for f, at in _boosted_fields(spec, here)]
        else:
            clauses = [Clause(here, node, (part.field,), spelt_out=True)]
        for clause in clauses:
            clause.loose = part.loose
            given = {"query": part.text, "analyzer": spec.get("analyzer")}
            if part.text or part.field is None:
                yield from _text(clause, "", given)
            else:
                yield clause


def _boosted_fields(spec: Json, place: Place) -> list[tuple[tuple[str, ...], Place]]:
    """The fields, with those of boost 0 apart."""
    by_role: dict[Role, list[str]] = {}
    for given in as_list(spec.get("fields", spec.get("default_field"))):
        name, _, boost = str(given).partition("^")
        by_role.setdefault(place.boosted(boost or None).role, []).append(name)
    return [(tuple(names), place.as_role(role)) for role, names in by_role.items()] or [((), place)]


def _values(given: Any) -> tuple[str, ...]:
    values = as_list(given)
    return tuple(map(str, values)) if len(values) <= _MAX_VALUES else ()
