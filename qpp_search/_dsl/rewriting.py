"""The application's own query, for another text or with no text. Its filters stay as they are."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

from qpp_search._dsl import Json, query_string
from qpp_search._dsl.clause import Clause
from qpp_search._dsl.edit import Edit
from qpp_search._dsl.search import Search
from qpp_search._dsl.words import squeezed

ANYTHING: Json = {"bool": {"filter": {"match_all": {}}}}  # unlike `match_all`, it adds no score
NOTHING: Json = {"match_none": {}}

_TEXT_KEYS = ("query", "value", "wildcard")
_NOT_FIELDS = ("boost", "_name")

type Respell = Callable[[str], str]


def edited(text: str, edits: Sequence[Edit]) -> str:
    """The typed text after the edits."""
    for edit in edits:
        text = edit.apply(text)
    return text


def with_edits(body: Any, box: Sequence[Clause], text: str, edits: Sequence[Edit]) -> Any:
    """A copy in which the clauses of the search `box` seek the edited text.

    A `nested` query around one of them asks for the children that it matched.
    """

    def respell(sought: str) -> str:
        if " " in text.strip() and sought == squeezed(text):
            return squeezed(edited(text, edits))
        for edit in edits:
            sought = edit.apply_to_part(sought)
        return sought

    return _replaced(body, box, lambda clauses: _respelt(clauses, respell), count())


def without_text(search: Search, box: Sequence[Clause]) -> list[Json]:
    """Its queries, as filters in which the clauses of the search `box` match every document."""
    queries = filter(None, (search.query, search.body.get("post_filter")))
    return [_replaced(query, box, lambda clauses: ANYTHING) for query in queries]


def _replaced(
    body: Any,
    box: Sequence[Clause],
    change: Callable[[list[Clause]], Json],
    names: Iterator[int] | None = None,
) -> Any:
    by_leaf: dict[int, list[Clause]] = {}
    for clause in box:
        by_leaf.setdefault(id(clause.leaf), []).append(clause)

    def copy(node: Any) -> Any:
        if clauses := by_leaf.get(id(node)):
            return change(clauses)
        if isinstance(node, dict):
            made = {key: copy(value) for key, value in node.items()}
            if names and node.keys() == {"nested"} and made != node:
                made["nested"]["inner_hits"] = {"name": f"{next(names)} {node['nested']['path']}"}
            return made
        holds_queries = isinstance(node, list) and node and isinstance(node[0], dict | list)
        return [*map(copy, node)] if holds_queries else node

    return copy(body)


def _respelt(clauses: list[Clause], respell: Respell) -> Json:
    """The query that these clauses were read from."""
    first = clauses[0]
    ((kind, spec),) = first.leaf.items()
    if kind.endswith("query_string"):
        fields = {clause.fields[0] if clause.spelt_out else None for clause in clauses}
        text = query_string.respelt(str(spec["query"]), kind != "query_string", fields, respell)
        return {kind: spec | {"query": text}}
    if first.text and not respell(first.text).strip():  # it sought only a word that has gone
        return ANYTHING if first.place.required and not first.place.branches else NOTHING
    if first.broad:
        return {kind: _with_text(spec, respell)}
    return {kind: {k: v if k in _NOT_FIELDS else _with_text(v, respell) for k, v in spec.items()}}


def _with_text(given: Any, respell: Respell) -> Any:
    if isinstance(given, dict):
        return given | {key: _with_text(given[key], respell) for key in _TEXT_KEYS if key in given}
    if isinstance(given, list):
        return [_with_text(each, respell) for each in given]
    return respell(given) if isinstance(given, str) else given
