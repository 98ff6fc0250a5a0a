"""The words of a `query_string` or `simple_query_string`, without operators or excluded terms."""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Word(NamedTuple):
    """A word or a quoted phrase of the query."""

    text: str
    field: str | None  # from `field:`; None for the query's own fields
    fuzzy: bool
    prefix: bool


_SHARED = r"""
    (?P<open>\() | (?P<close>\)) (?:\^[\d.]*)? | "(?P<phrase>(?:\\.|[^"\\])*+)"? (?:[~^][\d.]*)*
"""
_FULL = re.compile(
    _SHARED
    + r"""
  | (?P<negation>[-!]|NOT(?=[\s(]))
  | (?:AND|OR)(?=[\s(]|$) | && | \|\| | \+
  | (?P<ignored> [\[{][^\]}]*+[\]}]? | /(?:\\.|[^/\\])*+/? | [<>]\S*+ )
  | (?P<word>(?:\\.|[^\s()"^~:\[\]{}/!\\])++) (?: (?P<colon>:) | (?P<suffix>(?:[~^][\d.]*)*) )
    """,
    re.VERBOSE | re.DOTALL,
)
_SIMPLE = re.compile(
    _SHARED
    + r"""
  | (?P<negation>-(?=\S))
  | (?P<word>
      (?:(?:[\w.%'-]++\+){1,3}(?=[\w.%'-]++@))?  # an e-mail address stays whole, to be masked
      (?:\\.|[^\s()"~|+\\])++
    ) (?P<suffix>~\d*)?
    """,
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)


def words(query: str, simple: bool) -> Iterator[Word]:
    """Those that a hit should hold, in order. `simple` picks the syntax."""
    groups: list[tuple[str | None, bool]] = [(None, False)]  # the field and negation of each
    field: str | None = None
    negated = False
    for token in (_SIMPLE if simple else _FULL).finditer(query):
        part = token.groupdict()
        if part["negation"]:
            negated = True
        elif part.get("colon"):
            field = _ESCAPE.sub(r"\1", part["word"])
        elif part["close"]:
            groups = groups[:-1] or groups
        elif any(part.get(name) is not None for name in ("open", "phrase", "word", "ignored")):
            scope = (field or groups[-1][0], negated or groups[-1][1])
            field, negated = None, False
            raw = part["word"] or part["phrase"] or ""
            text = _ESCAPE.sub(r"\1", raw.strip("*"))
            if part["open"]:
                groups.append(scope)
            elif text and not scope[1] and scope[0] != "_exists_":
                fuzzy = "~" in (part["suffix"] or "") or "?" in raw[:-1]
                yield Word(text, scope[0], fuzzy, raw.endswith("*"))
