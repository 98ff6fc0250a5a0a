"""Queries: TREC topics, BEIR, Quepid, Search Relevance Workbench, tables and plain lists."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from qpp_search.errors import InputError
from qpp_search.inputs import _table
from qpp_search.inputs._query_layout import find_layout
from qpp_search.inputs._text import File, at_line, json_values, quoted, read_lines

MAX_QUERY = 10_000  # characters

Entry = tuple[int, Any, Any]  # the line, the id if there is one, and the text

_TOPIC = re.compile(r"<top(?:ic)?(?=[\s>])", re.IGNORECASE)
_NUMBER = re.compile(r"""<num>\s*(?:number\s*:)?([^<]*)|\bnumber=["']([^"']*)""", re.IGNORECASE)
_TITLE = re.compile(r"<(?:title|query)>\s*(?:topic\s*:)?([^<]*)", re.IGNORECASE)
_QUERY_LISTS = ("querySetQueries", "judgmentRatings", "queries")


def read_queries(path: File) -> dict[str, str]:
    """Each query's text by its id, in file order. Where the file has no ids, a text is its id."""
    queries: dict[str, str] = {}
    for line, key, text in _texts(path):
        key = text if key is None else _table.to_text(key, "query's id", path, line)
        key = _table.single_spaced(key)
        if queries.setdefault(key, text) != text:
            raise at_line(path, line, f"the id {quoted(key)} already stands for another query")
    return queries


def count_queries(paths: Iterable[File]) -> Counter[str]:
    """How often the files list each text."""
    return Counter(text for path in paths for _, _, text in _texts(path))


def query_records(value: Any) -> list[Any] | None:
    """The list of queries in an export, or None if this is not one."""
    if isinstance(value, dict):
        value = next((value[key] for key in _QUERY_LISTS if key in value), None)
    return value if isinstance(value, list) else None


def is_keyed_by_id(value: Any) -> bool:
    """Whether a JSON value maps ids to something, and is neither an export nor one record."""
    return (
        isinstance(value, dict)
        and query_records(value) is None
        and not _table.roles(value).keys() & {"id", "text"}
    )


def _texts(path: File) -> Iterator[tuple[int, Any, str]]:
    is_empty = True
    for line, key, value in _entries(path):
        if key is None and value == "":
            continue
        text = _table.single_spaced(_table.to_text(value, "query's text", path, line))
        if len(text) > MAX_QUERY:
            raise at_line(path, line, f"the query is over {MAX_QUERY:,} characters long")
        is_empty = False
        yield line, key, text
    if is_empty:
        raise InputError(f"{path} holds no queries.")


def _entries(path: File) -> Iterator[Entry]:
    head, lines = _table.peek(read_lines(path), path)
    if _table.is_json(head, path):
        return (entry for item in json_values(lines, path) for entry in _from_json(*item, path))
    if any(_TOPIC.match(line.lstrip()) or line.startswith("<?xml") for line in head):
        return _from_topics("\n".join(lines))
    layout = find_layout(head, path)
    if not layout.separator:
        numbered = islice(enumerate(lines, 1), layout.start, None)
        return ((number, None, line) for number, line in numbered if line.strip())
    key, text = layout.columns.get("id"), layout.columns["text"]
    return (
        (line, None if key is None else cells[key], cells[text])
        for line, cells in _table.rows(lines, layout, path)
    )


def _from_topics(text: str) -> Iterator[Entry]:
    before, *topics = _TOPIC.split(text)
    line = 1 + before.count("\n")
    for topic in topics:
        number, title = _NUMBER.search(topic), _TITLE.search(topic)
        yield (
            line,
            number[number.lastindex or 0] if number else "",
            title and html.unescape(title[1]),
        )
        line += topic.count("\n")


def _from_json(line: int, value: Any, path: File) -> Iterator[Entry]:
    records = query_records(value)
    if is_keyed_by_id(value):
        yield from ((line, key, text) for key, text in value.items())
        return
    for record in [value] if records is None else records:
        known = _table.by_role(record) if isinstance(record, dict) else {"text": record}
        yield line, known.get("id"), known.get("text")
