"""Queries: TREC topics, BEIR, Quepid, Search Relevance Workbench, tables and plain lists."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

from qpp_search.errors import InputError
from qpp_search.inputs import table
from qpp_search.inputs.text import File, at_line, json_values, quoted, read_lines

MAX_QUERY = 10_000  # characters

Entry = tuple[int, Any, Any]  # the line, the id if there is one, and the text

_TOPIC = re.compile(r"<top(?:ic)?(?=[\s>])", re.IGNORECASE)
_NUMBER = re.compile(r"""<num>\s*(?:number\s*:)?([^<]*)|\bnumber=["']([^"']*)""", re.IGNORECASE)
_TITLE = re.compile(r"<(?:title|query)>\s*(?:topic\s*:)?([^<]*)", re.IGNORECASE)
_ID = re.compile(r"[A-Za-z_-]*\d[\w-]*")
_NUMBERED = re.compile(r"\s*\d+[.:)]?\s+\S")
_QUERY_LISTS = ("querySetQueries", "judgmentRatings", "queries")


def read_queries(path: File) -> dict[str, str]:
    """Each query's text by its id, in file order. Where the file has no ids, a text is its id."""
    queries: dict[str, str] = {}
    for line, key, value in _entries(path):
        if key is None and value == "":
            continue
        text = table.single_spaced(table.to_text(value, "query's text", path, line))
        if len(text) > MAX_QUERY:
            raise at_line(path, line, f"the query is over {MAX_QUERY:,} characters long")
        key = (
            text
            if key is None
            else table.single_spaced(table.to_text(key, "query's id", path, line))
        )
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
    if table.is_json(head, path):
        return (entry for item in json_values(lines, path) for entry in _from_json(*item, path))
    if any(_TOPIC.match(line.lstrip()) or line.startswith("<?xml") for line in head):
        return _from_topics("\n".join(lines))
    layout = _layout(head, path)
    if layout is None:
        return _from_list(lines)
    key, text = layout.columns.get("id"), layout.columns["text"]
    return (
        (line, None if key is None else cells[key], cells[text])
        for line, cells in table.rows(lines, layout, path)
    )


def _layout(head: list[str], path: File) -> table.Layout | None:
    """None for a plain list, in which commas and semicolons are text."""
    filled = {at: line for at, line in enumerate(head) if line.strip(' \t,;|"')}
    is_csv = ".csv" in Path(path).name.lower()
    for separator in table.SEPARATORS[:-1]:
        if layout := _columns(filled, separator, is_csv, path):
            return layout
    if is_csv and filled:
        at, line = next(iter(filled.items()))
        return table.Layout(",", {"text": 0}, 1, at + ("text" in table.roles([line])))
    if len(filled) > 2 and all(map(_NUMBERED.match, filled.values())):
        raise InputError(
            f"{path}: each line starts with a number; put a tab after it if it is an id, "
            "or make 'query' the first line if it is part of the text."
        )
    return None


def _columns(
    filled: dict[int, str], separator: str, is_csv: bool, path: File
) -> table.Layout | None:
    """The layout, if the lines are a table with this separator."""
    cut = ((at, table.split(line, separator)) for at, line in filled.items())
    rows = dict(dropwhile(lambda row: len(row[1]) < 2, cut))  # titles have one cell
    for at, cells in islice(rows.items(), 3):
        named = table.roles(cells)
        # In a plain list, "keyword, density" may be one of the queries.
        is_even = all(len(other) > 1 for below, other in rows.items() if below > at)
        if (
            "text" in named
            and not _ID.fullmatch(cells[0])
            and (is_csv or is_even or len(named) > 1)
        ):
            width = max(len(cells), filled[at].count(separator) + 1)
            return table.Layout(separator, named, width, at + 1)
    if not rows or len(rows) * 2 < len(filled):
        return None
    ids_first, ids_last = (
        all(len(cells) > 1 and _ID.fullmatch(cells[side]) for cells in rows.values())
        for side in (0, -1)
    )
    if separator == "\t" and ids_last and not ids_first:
        raise InputError(
            f"{path}: the last column may be ids or counts; add a header that names 'query'."
        )
    if separator == "\t" or (ids_first and (is_csv or len(rows) > 1)):
        return table.Layout(separator, {"id": 0, "text": 1}, 2, min(rows))
    return None


def _from_list(lines: Iterable[str]) -> Iterator[Entry]:
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    for place, (number, line) in enumerate(filled):
        if place or line.strip().lower() not in ("query", "queries", "query_text", "user_query"):
            yield number, None, line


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
