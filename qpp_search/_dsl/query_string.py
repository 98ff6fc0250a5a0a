"""What a `query_string` or `simple_query_string` seeks in each field, without its operators."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import reduce
from itertools import groupby, pairwise
from operator import attrgetter, or_
from typing import NamedTuple

from qpp_search._dsl.clause import Loose, Role


class Part(NamedTuple):
    """All that the string seeks in one field."""

    field: str | None  # from `field:`; None for the query's own fields
    text: str  # empty for a range, an excluded word or a lone star
    loose: Loose = Loose.NO
    role: Role = Role.SCORES
    required: bool = True


class _Word(NamedTuple):
    """A word or a quoted phrase."""

    field: str | None
    text: str
    loose: Loose
    run: int  # a bracket, an OR or a quote starts a new one
    after: str = ""  # "or" or "and", if that operator leads to it
    span: tuple[int, int] = (0, 0)  # where the string has it


_SHARED = r"""
    (?P<open>\() | (?P<close>\)) (?:\^[\d.]*)? | "(?P<phrase>(?:\\.|[^"\\])*+)"? (?:[~^][\d.]*)*
"""
_FULL = re.compile(
    _SHARED
    + r"""
  | (?P<negation>[-!]|NOT(?=[\s(]))
  | (?P<or> OR(?=[\s(]|$) | \|\| ) | (?P<and> AND(?=[\s(]|$) | && | \+ )
  | (?P<ignored> [\[{][^\]}]*+[\]}]? | /(?:\\.|[^/\\])*+/? | [<>]\S*+ )
  | (?P<word>(?:\\.|[^\s()"^~:\[\]{}/!\\])++) (?: (?P<colon>:) | (?P<suffix>(?:[~^][\d.]*)*) )
    """,
    re.VERBOSE | re.DOTALL,
)
_SIMPLE = re.compile(
    _SHARED
    + r"""
  | (?P<negation>-(?=\S)) | (?P<or>\|)
  | (?P<word>
      (?:(?:[\w.%'-]++\+){1,3}(?=[\w.%'-]++@))?  # an e-mail address stays whole, to be masked
      (?:\\.|[^\s()"~|+\\])++
    ) (?P<suffix>~\d*)?
    """,
    re.VERBOSE | re.DOTALL,
)
_BETWEEN_WORDS = re.compile(r"\s+(?:(?:AND|OR|&&|\|\|?)\s+)?\+?")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_STAR = re.compile(r"\\(.)|\*+", re.DOTALL)


def parts(query: str, simple: bool) -> list[Part]:
    """`simple` picks the syntax."""
    by_field: dict[str | None, list[_Word]] = {} if query.strip() else {None: []}
    for word in _words(query, simple):
        by_field.setdefault(_field_of(word), []).append(word)
    return [_part(field, words) for field, words in by_field.items()]


def respelt(
    query: str, simple: bool, fields: Collection[str | None], respell: Callable[[str], str]
) -> str:
    """The string with other words for `fields`. What it excludes or seeks elsewhere stays."""
    words = [w for w in _words(query, simple) if w.text and _field_of(w) in fields]
    pieces, done = list[str](), 0
    for at, word in enumerate(words):
        start, end = word.span
        new = respell(query[start:end])
        if not respell(word.text).strip():
            # It goes with the operator that joins it to a typed word. Another may hold a filter.
            after = words[at + 1].span[0] if at + 1 < len(words) else end
            if _BETWEEN_WORDS.fullmatch(query, end, after):
                new, end = "", after
            elif at and _BETWEEN_WORDS.fullmatch(query, done, start):
                new, start = "", done
            else:
                continue
        pieces += query[done:start], new
        done = end
    return "".join(pieces) + query[done:]


def looseness(pattern: str) -> Loose:
    """How a word with wildcards matches."""
    bare = _ESCAPE.sub("_", pattern)
    loose = Loose.PREFIX if "*" in bare[1:] else Loose.NO
    loose |= Loose.INFIX if "*" in bare[:-1] else Loose.NO
    return loose | Loose.FUZZY if "?" in bare[:-1] else loose


def without_wildcards(pattern: str) -> str:
    """And without escapes. A star between two pieces parts them."""
    return _STAR.sub(lambda found: found[1] or " ", pattern).strip()


def _words(query: str, simple: bool) -> Iterator[_Word]:
    """One that a hit need not hold has no text."""
    groups: list[tuple[str | None, bool]] = [(None, False)]  # the field and negation of each
    field: str | None = None
    negated, after, run = False, "", 0
    for token in (_SIMPLE if simple else _FULL).finditer(query):
        part = token.groupdict()
        run += any(part[name] is not None for name in ("open", "close", "or", "phrase"))
        if part["negation"]:
            negated = True
        elif part["or"] or part.get("and"):
            after = "or" if part["or"] else "and"
        elif part.get("colon"):
            field = _ESCAPE.sub(r"\1", part["word"])
        elif part["close"]:
            groups = groups[:-1] or groups
        elif any(part.get(name) is not None for name in ("open", "phrase", "word", "ignored")):
            name, excluded = field or groups[-1][0], negated or groups[-1][1]
            raw, loose = part["word"] or "", Loose.FUZZY if "~" in (part["suffix"] or "") else None
            text = without_wildcards(raw) or _ESCAPE.sub(r"\1", part["phrase"] or "")
            if part["open"]:
                groups.append((name, excluded))
            elif name == "_exists_":
                yield _Word(text, "", Loose.NO, run)
            else:
                text, loose = "" if excluded else text, loose or looseness(raw)
                yield _Word(name, text, loose, run, after, token.span())
                run += part["phrase"] is not None
            field, negated, after = None, False, after if part["open"] else ""


def _field_of(word: _Word) -> str | None:
    return None if word.field == "*" else word.field


def _part(field: str | None, words: list[_Word]) -> Part:
    sought = [word for word in words if word.text]
    if not sought:  # with no field, it is a search box that holds nothing to seek
        return Part(field, "", role=Role.FILTERS if field else Role.CONSTANT)
    wildcards = all(word.loose & (Loose.PREFIX | Loose.INFIX) for word in sought)
    return Part(
        field,
        _said_once(sought),
        reduce(or_, (word.loose for word in sought)),
        Role.CONSTANT if wildcards else Role.SCORES,
        required=field is None or sought[0].after != "or",
    )


def _said_once(words: list[_Word]) -> str:
    """Applications repeat what was typed: as a phrase, in another bracket, or with a star."""
    kept: list[str] = []
    seen: set[str] = set()
    for run in (list(run) for _, run in groupby(words, attrgetter("run"))):
        texts = run[0].text.split()
        for last, word in pairwise(run):
            is_echo = last.text == word.text and last.loose != word.loose
            texts += [] if is_echo else word.text.split()
        if run[0].after == "and":
            kept += texts
        elif not seen.issuperset(texts):
            kept += texts[len(kept) :] if texts[: len(kept)] == kept else texts
        seen.update(texts)
    return " ".join(kept)
