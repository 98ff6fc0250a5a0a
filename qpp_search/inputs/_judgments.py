"""Judgments: TREC qrels, BEIR, Quepid, Search Relevance Workbench and tables."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from qpp_search.errors import InputError
from qpp_search.inputs import _table
from qpp_search.inputs._query_rows import is_keyed_by_id, query_records
from qpp_search.inputs._text import File, at_line, json_values, quoted, read_lines

MAX_GRADE = 1000

type Judgments = dict[str, dict[str, float]]


def read_judgments(path: File) -> Judgments:
    """Each document's grade, by the query's id or, where the file has no ids, by its text.

    Whole grades are ints. A document that is listed but not rated yet is left out.
    """
    head, lines = _table.peek(read_lines(path), path)
    entries: Iterator[tuple[int, list[Any]]]
    if _table.is_json(head, path):
        entries = (row for item in json_values(lines, path) for row in _from_json(*item, path))
        positions = [0, 1, 2]
    else:
        layout = _table.find_layout(head, "grade", _unless_title)
        layout = layout or _table.find_layout(head, "grade", _positions)
        if layout is None:
            raise InputError(
                f"{path} holds no judgments: expected rows such as '301 0 doc-7 1', "
                f"or a header such as 'query,docid,rating', in its first {_table.HEAD} lines."
            )
        entries = _table.rows(lines, layout, path)
        positions = [layout.columns[role] for role in ("id", "document", "grade")]
        # Without a header, a row that ends early may have lost any of its cells.
        if layout.has_header:
            entries = (entry for entry in entries if entry[1][positions[2]])
    return _table.by_query(
        entries, positions, _grade, "grade", path, f"a number within ±{MAX_GRADE}"
    )


@lru_cache(maxsize=256)
def _grade(cell: str) -> float | None:
    grade = _table.to_number(cell)
    if grade is None or abs(grade) > MAX_GRADE:
        return None
    return int(grade) if grade.is_integer() else grade


def _positions(cells: list[str]) -> dict[str, int] | None:
    is_trec = len(cells) == 4 and (
        cells[1].upper() == "Q0" or _table.to_number(cells[1]) is not None
    )
    if (is_trec or len(cells) == 3) and _table.is_number(cells[-1]):
        return {"id": 0, "document": len(cells) - 2, "grade": len(cells) - 1}
    return None


def _unless_title(cells: list[str]) -> dict[str, int] | None:
    """A line such as "Judgments of 2024" is no row with too high a grade."""
    is_prose = all(cell.isalpha() for cell in cells[:-1])
    return None if cells and is_prose and _grade(cells[-1]) is None else _positions(cells)


def _from_json(line: int, value: Any, path: File) -> Iterator[tuple[int, list[str]]]:
    records = query_records(value)
    if is_keyed_by_id(value):
        records = [{"id": query, "ratings": ratings} for query, ratings in value.items()]
    for record in [value] if records is None else records:
        if not isinstance(record, dict):
            raise at_line(path, line, f"{quoted(record)} is not a query with its ratings")
        known = _table.by_role(record)
        query = _table.to_text(known.get("id", known.get("text")), "query", path, line)
        ratings = record.get("ratings", [record] if "document" in known else [])
        if isinstance(ratings, dict):
            ratings = [{"docid": key, "rating": grade} for key, grade in ratings.items()]
        if not isinstance(ratings, list) or not all(isinstance(item, dict) for item in ratings):
            raise at_line(path, line, f"the ratings of {quoted(query)} are not a list or a mapping")
        for rating in map(_table.by_role, ratings):
            if rating.get("grade", "") is not None:
                document = _table.to_text(rating.get("document"), "document's id", path, line)
                yield (
                    line,
                    [query, document, _table.to_text(rating.get("grade"), "grade", path, line)],
                )
