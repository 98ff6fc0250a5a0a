"""The rows of any file of queries, each with its values under their roles."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from qpp_search.errors import InputError
from qpp_search.inputs import _table
from qpp_search.inputs._query_columns import query_roles
from qpp_search.inputs._query_layout import find_layout
from qpp_search.inputs._slow_log import is_slow_log
from qpp_search.inputs._text import File, at_line, json_values
from qpp_search.inputs._topics import is_markup, read_topics

_QUERY_LISTS = ("querySetQueries", "judgmentRatings", "queries", "reportData")
_BULK_ACTIONS = ("index", "create")
_PERIOD = re.compile(r"\d{4}(-\d\d){0,2}(,[\d-]{10})?")
_NO_QUERY = ("(not set)", "(other)", "(not provided)", "grand total", "report total")
_TOTALS = ("total", "totals", "sum")
_WHOLE = re.compile(r"(\d{1,3}(?:[,.'\u2019\s]\d{3})+|\d{1,15})(?:[.,]0{1,2})?")


class QueryRow(NamedTuple):
    """`values` has the roles of `query_roles`. `names` are the row's columns, if it has any."""

    line: int
    values: dict[str, Any]
    names: tuple[str, ...] = ()

    @property
    def is_logged(self) -> bool:
        """Whether a program recorded it, so that having no text is no mistake."""
        return not self.values.keys().isdisjoint(("typed", "count", "action")) or self.is_ubi

    @property
    def is_ubi(self) -> bool:
        """By the keys that it has even if it lacks `user_query`."""
        return "query_id" in self.values and ("time" in self.values or "hit_ids" in self.values)


def query_rows(head: list[str], lines: Iterator[str], path: File) -> Iterator[QueryRow]:
    """`head` and `lines` are those of `_table.peek`. A row such as a total has no text."""
    rows: Iterator[QueryRow]
    if is_slow_log(head):
        raise InputError(f"{path} is an engine's log; `qpp-search replay` can read a slow log.")
    if _table.is_json(head, path):
        rows = _from_json_file(lines, path)
    elif is_markup(head):
        topics = read_topics(lines, path)
        rows = (QueryRow(line, {"id": key, "text": text}) for line, key, text in topics)
    else:
        rows = _from_table(head, lines, path)
    return _with_only_typed_texts(rows)


def query_records(value: Any) -> list[Any] | None:
    """The list of queries in an export, or None if this is not one."""
    if isinstance(value, dict):
        if isinstance(hits := value.get("hits"), dict):  # a saved reply to a search
            return query_records(hits.get("hits"))
        value = next((value[key] for key in _QUERY_LISTS if key in value), None)
    return value if isinstance(value, list) else None


def is_keyed_by_id(value: Any) -> bool:
    """Whether a JSON value maps ids to something, and is neither an export nor one record."""
    return (
        isinstance(value, dict)
        and query_records(value) is None
        and not query_roles(tuple(value)).keys() & {"id", "text"}
    )


def from_json(line: int, value: Any) -> Iterator[QueryRow]:
    """The rows of one JSON value."""
    if isinstance(value, dict) and "user_query" in value:
        yield _from_record(line, value)
    elif _is_bulk_action(value):
        return
    elif _is_keyed_by_period(value):
        for period, records in value.items():
            yield from (_from_record(line, record, date=period) for record in records)
    elif is_keyed_by_id(value) and not value.keys() & {"_source", "action_name"}:
        yield from (QueryRow(line, {"id": key, "text": text}) for key, text in value.items())
    else:
        records = query_records(value)
        yield from (_from_record(line, each) for each in ([value] if records is None else records))


def whole_number(cell: object) -> int | None:
    """A count has no fraction, so 1,200 and 1.200 are the same."""
    found = _WHOLE.fullmatch(str(cell).strip())
    return int(re.sub(r"\D", "", found[1])) if found and len(found[1]) < 20 else None


def _from_json_file(lines: Iterator[str], path: File) -> Iterator[QueryRow]:
    """Records with unknown keys would each pass for an object from ids to texts."""
    lines_of_ids: dict[str, int] = {}
    for line, value in json_values(lines, path):
        for row in from_json(line, value):
            is_keyed = "id" in row.values and not row.names
            if is_keyed and lines_of_ids.setdefault(row.values["id"], line) != line:
                raise at_line(path, line, "no key names the query; call it 'query' or 'user_query'")
            yield row


def _is_bulk_action(value: Any) -> bool:
    is_single = isinstance(value, dict) and len(value) == 1
    return is_single and any(isinstance(value.get(action), dict) for action in _BULK_ACTIONS)


def _is_keyed_by_period(value: Any) -> bool:
    """As Matomo's report on several days is."""
    return isinstance(value, dict) and all(
        _PERIOD.fullmatch(key) and isinstance(rows, list) for key, rows in value.items()
    )


def _from_record(line: int, record: Any, **more: str) -> QueryRow:
    if not isinstance(record, dict):
        return QueryRow(line, {"text": record})
    if isinstance(record.get("_source"), dict):
        record = record["_source"]
    record = record | more if more else record
    names, cells = tuple(record), tuple(record.values())
    return QueryRow(line, {role: cells[at] for role, at in query_roles(names).items()}, names)


def _from_table(head: list[str], lines: Iterator[str], path: File) -> Iterator[QueryRow]:
    layout = find_layout(head, path)
    if not layout.separator:
        for number, line in islice(enumerate(lines, 1), layout.start, None):
            if line.strip():
                yield QueryRow(number, {"text": line})
        return
    columns = layout.columns

    def is_total(cells: list[str]) -> bool:
        """GA4 names its total in one more cell than the header has."""
        return "count" in columns and not cells[columns["text"]]

    for number, cells in _table.rows(lines, layout, path, may_be_wider=is_total):
        if "count" in columns and cells[0].startswith("# ") and not any(cells[1:]):
            raise at_line(path, number, "a second table starts here; keep only that of the queries")
        yield QueryRow(number, {role: cells[at] for role, at in columns.items()}, layout.names)


def _with_only_typed_texts(rows: Iterable[QueryRow]) -> Iterator[QueryRow]:
    counted = searches = 0
    for row in rows:
        values = row.values
        if "typed" not in values and row.is_ubi and str(values.get("text")).startswith("{"):
            values["text"] = ""  # `query` is the request, which holds the values of its filters
        elif "count" in values and "typed" not in values:
            text, count = str(values.get("text")).strip(), whole_number(values["count"]) or 0
            is_total = text.lower() in _TOTALS and counted > 1 and count >= searches
            is_rest = "matomo_label" in values and text == "Others"
            if is_total or is_rest or text.lower() in _NO_QUERY:
                values["text"] = ""
            elif text:
                counted, searches = counted + 1, searches + count
        yield row
