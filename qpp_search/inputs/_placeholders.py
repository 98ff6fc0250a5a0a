"""Puts a query's text into JSON, where it stays text."""

import re
from typing import TYPE_CHECKING, Any

from qpp_search.errors import InputError

if TYPE_CHECKING:
    from qpp_search._dsl.clause import Clause

MAX_NESTING = 100
PROBE = "probe"  # a text by which to see where a template puts one

# Ours, Search Relevance Workbench's and Quepid's.
PLACEHOLDER = re.compile(r"\{\{\s*query(?:Text)?\s*\}\}|%SearchText%|#\$query##", re.IGNORECASE)
_QUERY_STRING_SYNTAX = re.compile(r'[-+=&|!(){}\[\]^"~*?:\\/]|\b(?:AND|OR|NOT)\b')


def filled(value: Any, text: str, keys: tuple[str, ...] = ()) -> Any:
    """A copy of some JSON, with the text in each placeholder. `keys` lead to it."""
    if len(keys) > MAX_NESTING:
        raise InputError(f"it is nested over {MAX_NESTING} levels deep")
    if isinstance(value, dict):
        return {key: filled(item, text, (*keys, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, text, (*keys, "")) for item in value]
    if not (isinstance(value, str) and PLACEHOLDER.search(value)):
        return value
    if keys[-1:] == ("script",) or keys[-2:] == ("script", "source"):
        raise InputError("a placeholder in a script would run the text as code; use its params")
    if keys[-2:] == ("query_string", "query"):
        # No escape keeps < and > from opening a range.
        text = _QUERY_STRING_SYNTAX.sub(r"\\\g<0>", re.sub("[<>]", " ", text))
    return PLACEHOLDER.sub(lambda _: text, value)


def placeholder_clauses(clauses: list[Clause]) -> list[Clause]:
    """Of a search that was filled with `PROBE`, those that the text goes into."""
    return [each for each in clauses if PROBE in (each.text or "") or PROBE in each.values]
