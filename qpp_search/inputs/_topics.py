"""Topics in markup: those of TREC, its web and COVID tracks, NTCIR and CACM."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from qpp_search.errors import InputError
from qpp_search.inputs._text import File


class _Markup(NamedTuple):
    start: re.Pattern[str]
    number: re.Pattern[str]
    text: re.Pattern[str]


_MARKUPS = [
    _Markup(*(re.compile(pattern, re.IGNORECASE) for pattern in patterns))
    for patterns in (
        (
            r"<top(?:ic)?(?=[\s>])",
            r"""<num>\s*(?:number\s*:)?([^<]*)|\bnumber=["']([^"']*)""",
            r"<(?:title|query)>\s*(?:topic\s*:)?([^<]*)",
        ),
        (r"<query>(?=\s*<qid>)", r"<qid>([^<]*)", r"<content>([^<]*)"),
        (r"<doc>(?=\s*<docno>)", r"<docno>([^<]*)", r"</docno>([^<]*)"),
    )
]
_OPENING = re.compile(r"\s*<(?:\?xml|top(?:ic)?[\s>]|top(?:ic)?$)", re.IGNORECASE)
_ELEMENTS = re.compile(r"\s*<\w+(?:\s[^<>]*)?>\s*<\w.*</\w+>", re.DOTALL)


def is_markup(head: list[str]) -> bool:
    """By a file's first lines. One query that looks like a tag does not make it so."""
    return any(map(_OPENING.match, head)) or bool(_ELEMENTS.match("\n".join(head)))


def read_topics(lines: Iterable[str], path: File) -> Iterator[tuple[int, str, str | None]]:
    """The line, the id and the text of each."""
    text = "\n".join(lines)
    markup = next((each for each in _MARKUPS if each.start.search(text)), None)
    if markup is None:
        raise InputError(
            f"{path} holds markup, but no topics of TREC, NTCIR or CACM; give one query a line."
        )
    before, *topics = markup.start.split(text)
    line = 1 + before.count("\n")
    for topic in topics:
        number, title = markup.number.search(topic), markup.text.search(topic)
        key = number[number.lastindex or 0] if number else ""
        yield line, key, title and html.unescape(title[1])
        line += topic.count("\n")
