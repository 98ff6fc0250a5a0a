"""Queries: TREC topics, BEIR, Quepid, Search Relevance Workbench, tables and plain lists."""

import html
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from qpp_search.errors import InputError
from qpp_search.inputs import table
from qpp_search.inputs.text import File, at_line, json_values, quoted, read_lines

MAX_QUERY = 10_000  # characters

Entry = tuple[int, Any, Any]  # the line, the id if there is one, and the text

_TOPIC = re.compile(r"<top(?:ic)?(\s[^<>]*)?>", re.IGNORECASE)
_NUMBER = re.compile(r"""<num>\s*(?:number\s*:)?([^<]*)|\bnumber=["']([^"']*)""", re.IGNORECASE)
_TITLE = re.compile(r"<(?:title|query)>\s*(?:topic\s*:)?([^<]*)", re.IGNORECASE)
_ID = re.compile(r'"?[A-Za-z_-]*\d[\w-]*"?')
_QUERY_LISTS = ("querySetQueries", "judgmentRatings", "queries")


def read_queries(path: File) -> dict[str, str]:
    """Each query's text by its id, in file order. Where the file has no ids, a text is its id."""
    queries: dict[str, str] = {}
    for line, key, value in _entries(path):
        if key is None and value == "":
            continue
        text = table.to_text(value, "query's text", path, line)
        if len(text) > MAX_QUERY:
            raise at_line(path, line, f"the query is over {MAX_QUERY:,} characters long")
        key = text if key is None else table.to_text(key, "query's id", path, line)
        if queries.setdefault(key, text) != text:
            raise at_line(path, line, f"the id {quoted(key)} already stands for another query")
    if not queries:
        raise InputError(f"{path} holds no queries.")
    return queries


def query_records(value: Any) -> list[Any] | None:
    """The list of queries in an export, or None if this is not one."""
    if isinstance(value, dict):
        value = next((value[key] for key in _QUERY_LISTS if key in value), None)
    return value if isinstance(value, list) else None


def _entries(path: File) -> Iterator[Entry]:
    head, lines = table.peek(read_lines(path))
    if table.is_json(head):
        return (entry for item in json_values(lines, path) for entry in _from_json(*item, path))
    if any(_TOPIC.match(line.lstrip()) or line.startswith("<?xml") for line in head):
        return _from_topics("\n".join(lines))
    layout = _layout(head, path)
    if layout is None:
        return _from_list(lines, path)
    key, text = layout.columns.get("id"), layout.columns["text"]
    return (
        (line, None if key is None else cells[key], cells[text])
        for line, cells in table.rows(lines, layout, path)
    )


def _layout(head: list[str], path: File) -> table.Layout | None:
    """None for a plain list, in which commas and semicolons are text."""
    filled = [(at, line) for at, line in enumerate(head) if line.strip(' \t,;|"')]
    is_csv = ".csv" in Path(path).name.lower()
    for separator in table.SEPARATORS[:-1]:
        cut = [(at, table.split(line[:MAX_QUERY], separator)) for at, line in filled]
        while cut and len(cut[0][1]) < 2:
            del cut[0]  # a title
        if not cut:
            continue
        for at, cells in cut[:3]:
            named = table.roles(cells)
            if "text" in named and not _ID.fullmatch(cells[0]):
                # In a list of queries, "keyword, density" may be one of them.
                evenly = all(len(other) > 1 for below, other in cut if below > at)
                if is_csv or evenly or len(named) > 1:
                    width = max(len(cells), head[at].count(separator) + 1)
                    return table.Layout(separator, named, width, at + 1)
        have_ids = all(len(cells) > 1 and _ID.fullmatch(cells[0]) for _, cells in cut)
        mostly = len(cut) * 2 >= len(filled)
        if mostly and (separator == "\t" or (have_ids and (is_csv or len(cut) > 1))):
            return table.Layout(separator, {"id": 0, "text": 1}, 2, cut[0][0])
    if is_csv:
        first = filled[0][0] if filled else 0
        named_alone = bool(filled) and "text" in table.roles(table.split(filled[0][1][:99], ","))
        return table.Layout(",", {"text": 0}, 1, first + named_alone)
    starts = [re.match(r"\s*(\d+)[.:)]?\s+\S", line) for _, line in filled]
    if len(starts) > 2 and all(starts):
        raise InputError(
            f"{path}: each line starts with a number; put a tab after it if it is an id, "
            "or make 'query' the first line if it is part of the text."
        )
    return None


def _from_list(lines: Iterable[str], path: File) -> Iterator[Entry]:
    opening = True
    for number, line in enumerate(lines, 1):
        text = line.strip()
        if opening and (not text or text.startswith("# ")):
            continue
        if not (opening and text.lower() in ("query", "queries", "query_text", "user_query")):
            yield number, None, text
        opening = False


def _from_topics(text: str) -> Iterator[Entry]:
    line = 1
    opened = list(_TOPIC.finditer(text))
    for topic, following in zip(opened, [*opened[1:], None], strict=False):
        if topic is opened[0]:
            line += text.count("\n", 0, topic.start())
        block = text[topic.start() : following.start() if following else None]
        number, title = _NUMBER.search(block), _TITLE.search(block)
        words = html.unescape(title[1]).split() if title else []
        yield line, (number[1] or number[2] or "") if number else "", " ".join(words)
        line += block.count("\n")


def _from_json(line: int, value: Any, path: File) -> Iterator[Entry]:
    records = query_records(value)
    if (
        records is None
        and isinstance(value, dict)
        and not table.roles(value).keys() & {"id", "text"}
    ):
        yield from ((line, key, text) for key, text in value.items())
        return
    for record in [value] if records is None else records:
        known = table.by_role(record) if isinstance(record, dict) else {"text": record}
        yield line, known.get("id"), known.get("text")
