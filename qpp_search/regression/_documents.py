"""What the gate reads of a document: the text in its `_source`, whichever fields are searched."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any
from zlib import crc32

from qpp_search.regression._grams import grams, words

MAX_TEXT = 100_000  # characters read of each document

_PROSE_WORDS = 3
_GLANCE = 2000  # characters that show what kind of field it is

type Strings = Mapping[str, str]  # by the field's dotted path


@dataclass
class HitText:
    """A hit, as the gate reads it."""

    id: str
    text: str
    tied: bool = False  # with the hit above it

    @cached_property
    def grams(self) -> Counter[str]:
        """How often each piece of a word occurs in it."""
        return grams(self.text)

    @cached_property
    def digest(self) -> str:
        """Enough to know a hit again under a new id, and too short to confirm a guessed text."""
        lines = "\n".join(sorted(self.text.split("\n")))  # a renamed field may change places
        return f"{crc32(lines.encode(errors='replace')) & 0xFFFF:04x}"


def strings(hit: Mapping[str, Any]) -> Strings:
    """All the text in a hit's `_source`."""
    found = defaultdict(list)
    pending: list[tuple[str, Any]] = [("", hit.get("_source"))]
    while pending:
        path, value = pending.pop()
        if isinstance(value, str):
            found[path[1:]].append(value)
        elif isinstance(value, dict):
            pending += [(f"{path}.{key}", item) for key, item in value.items()]
        elif isinstance(value, list):
            pending += [(path, item) for item in reversed(value) if not isinstance(item, float)]
    return {path: "\n".join(values)[:MAX_TEXT] for path, values in found.items()}


def text_of(source: Strings, fields: Collection[str]) -> str:
    """Short fields come first, so that a title is never cut off."""
    parts = [source[field] for field in source if field in fields] or source.values()
    return "\n".join(sorted(parts, key=lambda part: (len(part), part)))[:MAX_TEXT]


def text_fields(sample: Sequence[Strings], queries: Iterable[str]) -> list[str]:
    """Fields that hold prose or a word of a query. Timestamps and keys vary between builds."""
    asked = {word for query in queries for word in words(query) if not word.isdigit()}
    values = defaultdict(list)
    for source in sample:
        for field, value in source.items():
            values[field].append(words(value[:_GLANCE]))
    chosen = [field for field, each in values.items() if _is_text(each, asked)]
    return sorted(chosen or values)


def follow_renames(
    fields: Collection[str], sample: Sequence[Strings], queries: Iterable[str]
) -> set[str]:
    """The baseline's fields. New ones are read only when one of those has gone."""
    if {field for source in sample for field in source}.issuperset(fields):
        return set(fields)
    return {*fields, *text_fields(sample, queries)}


def _is_text(values: list[list[str]], asked: set[str]) -> bool:
    plain = fmean(sum(not any(map(str.isdigit, word)) for word in value) for value in values)
    is_prose = plain >= max(_PROSE_WORDS, fmean(map(len, values)) / 2)
    return is_prose or any(not asked.isdisjoint(value) for value in values)
