"""What users did with their results: UBI events, or a table of query id, document and position."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import product, takewhile
from typing import Any, NamedTuple

from qpp_search.errors import InputError
from qpp_search.inputs import _table
from qpp_search.inputs._query_rows import query_records
from qpp_search.inputs._text import File, at_line, json_values, parse_json, quoted, read_lines

MAX_POSITION = 1_000_000

# As in `_table`: in lower case and without punctuation, likeliest first.
_NAMES = {
    "query_id": ("queryid", "qid", "searchid", "requestid"),
    "document": (
        *("objectid", "docid", "documentid", "hitid", "resultid", "productid", "itemid", "sku"),
        *("clickeddocid", "clickedid", "document", "doc", "docno", "product", "item"),
    ),
    "position": ("ordinal", "position", "rank", "pos", "clickposition", "clickrank"),
    "action": ("actionname", "action", "eventname", "eventtype", "event"),
    "clicked": ("clicked", "isclicked", "isclick", "click", "clicks"),
}
_PLAIN_COLUMNS = ("query_id", "document_id", "position")  # of a table without a header
_NESTED = ("_source", "event_attributes", "object", "position", "ordinal")
_ABSENT = {"", "-", "null", "none", "nan", "n/a", "\\n", "undefined"}
_TRUTH = {"true": 1, "yes": 1, "y": 1, "false": 0, "no": 0, "n": 0}
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d\d")  # what a spreadsheet makes of a long number


class UserEvent(NamedTuple):
    """One event. Any part of it may be unknown."""

    query_id: str | None
    action: str | None  # None if the file holds only clicks
    document: str | None
    position: int | None  # as written, so it may count from 0 or from 1


def read_events(path: File) -> Iterator[UserEvent]:
    """Streams a file of any length. JSON may be lines, a list, a bulk file or a search's reply."""
    head, lines = _table.peek(read_lines(path, limit=math.inf), path)
    is_json = _table.is_json(head, path)
    records = _from_json(lines, path) if is_json else _from_table(head, lines, path)
    is_empty = True
    for line, record in records:
        values = _flattened(record, path, line)
        if columns := _roles(tuple(values)):  # the action lines of a bulk file have none
            cells = tuple(values.values())
            is_empty = False
            yield _event({role: cells[at] for role, at in columns.items()}, path, line)
    if is_empty:
        raise InputError(
            f"{path} holds no events: expected UBI events with action_name and query_id, "
            "or rows of query id, document id and position."
        )


def _from_json(lines: Iterator[str], path: File) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, value in json_values(lines, path):
        records = query_records(value)
        for record in [value] if records is None else records:
            if not isinstance(record, dict):
                raise at_line(path, line, f"{quoted(record)} is not an event")
            yield line, record


def _from_table(
    head: list[str], lines: Iterator[str], path: File
) -> Iterator[tuple[int, dict[str, str]]]:
    layout = _under_header(head, path) or _without_header(head, path)
    for line, cells in _table.rows(lines, layout, path):
        if tuple(cells[: len(layout.names)]) != layout.names:  # exports that were joined repeat it
            yield line, dict(zip(layout.names, cells, strict=False))


def _under_header(head: list[str], path: File) -> _table.TableLayout | None:
    incomplete = None
    for at, separator in product(range(len(head)), _table.SEPARATORS):
        names = tuple(_table.split(head[at], separator))
        known = _roles(names).keys()
        has_hit = known & {"document", "position"} or "event_attributes" in names
        if "query_id" in known and has_hit:
            width = max(len(names), head[at].count(separator) + 1)
            return _table.TableLayout(separator, {}, width, at + 1, names=names)
        if separator != " " and len(names) > 1 and known & {"query_id", "document", "position"}:
            lacking = "document_id or position" if "query_id" in known else "query_id"
            incomplete = incomplete or at_line(path, at + 1, f"no column is named {lacking}")
    if incomplete:
        raise incomplete
    return None


def _without_header(head: list[str], path: File) -> _table.TableLayout:
    def positions(cells: list[str]) -> dict[str, int] | None:
        is_row = len(cells) == len(_PLAIN_COLUMNS) and _table.is_number(cells[-1])
        return {"query_id": 0} if is_row else None

    layout = _table.find_layout(head, "position", positions)
    if layout is None:
        raise InputError(
            f"{path} holds no clicks: expected UBI events, or a header such as "
            f"'{','.join(_PLAIN_COLUMNS)}' in its first {_table.HEAD} lines."
        )
    # The first rows may lack their positions.
    above = (_table.split(line, layout.separator) for line in reversed(head[: layout.start]))
    if layout.separator != " ":
        layout.start -= len(list(takewhile(lambda cells: len(cells) == 2, above)))
    layout.names = _PLAIN_COLUMNS
    return layout


@lru_cache(maxsize=256)
def _roles(names: tuple[str, ...]) -> dict[str, int]:
    """An export may name a column by its whole path, as in event_attributes.object.object_id."""
    paths = (name.removesuffix(".keyword") for name in names)
    return _table.roles((path.rpartition(".")[2] for path in paths), _NAMES)


def _flattened(record: Mapping[str, Any], path: File, line: int) -> dict[str, Any]:
    flat = dict(record)
    for key in _NESTED:
        inner = flat.get(key)
        if key == "event_attributes" and isinstance(inner, str) and inner.startswith("{"):
            inner = parse_json(inner, path, line)
        if isinstance(inner, dict):
            del flat[key]
            # Early versions of UBI hold the number one level further down.
            flat = ({key: inner.get("index")} if key == "ordinal" else inner) | flat
    return flat


def _event(values: dict[str, Any], path: File, line: int) -> UserEvent:
    action = None
    if "action" in values:
        action = _text(values["action"], "action", path, line) or "(unnamed)"
    if "clicked" in values:
        clicked = _text(values["clicked"], "click", path, line)
        action = action if clicked and _is_clicked(clicked, path, line) else "impression"
    position = _text(values.get("position"), "position", path, line)
    return UserEvent(
        _id(values.get("query_id"), "query's id", path, line),
        action,
        _id(values.get("document"), "document's id", path, line),
        None if position is None else _position(position, path, line),
    )


def _text(value: object, what: str, path: File, line: int) -> str | None:
    if value is None or (isinstance(value, str) and value.strip().lower() in _ABSENT):
        return None
    return _table.to_text(str(value) if isinstance(value, bool) else value, what, path, line)


def _id(value: object, what: str, path: File, line: int) -> str | None:
    found = _text(value, what, path, line)
    if found and _ROUNDED.fullmatch(found):
        problem = f"a spreadsheet has rounded the {what} to {found}; save that column as text"
        raise at_line(path, line, problem)
    return found


def _is_clicked(cell: str, path: File, line: int) -> bool:
    count = _TRUTH.get(cell.lower(), _table.to_number(cell))
    if count is None:
        raise at_line(path, line, f"{quoted(cell)} does not say if it was clicked; write 1 or 0")
    return count > 0


def _position(cell: str, path: File, line: int) -> int | None:
    """Trackers write -1 for a position that they do not know."""
    number = _table.to_number(cell)
    if number is None or not number.is_integer() or number > MAX_POSITION:
        problem = f"the position {quoted(cell)} is not a whole number of at most {MAX_POSITION:,}"
        raise at_line(path, line, problem)
    return int(number) if number >= 0 else None
