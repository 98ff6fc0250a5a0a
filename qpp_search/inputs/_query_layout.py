"""Tells a table of queries from a plain list, and a title or a header from a query."""

import re
from itertools import dropwhile, islice
from pathlib import Path

from qpp_search.errors import InputError
from qpp_search.inputs import _table
from qpp_search.inputs._query_columns import query_roles
from qpp_search.inputs._text import File, at_line, quoted

_ID = re.compile(r"[A-Za-z_-]*\d[\w-]*")
_COUNT = re.compile(r"\d[\d,. ]*%?")
_NUMBERED = re.compile(r"\s*\d+(?:[.:)]?\s+\S|:\D)")
_LIST = re.compile(r"""\[['"].*['"]\]""")
_UNDERLINE = re.compile(r"\s*[-=]{3,}\s*")
_NEVER_SPLIT = "\x1f"
_EVERYDAY_WORDS = ("text", "title", "question")  # headers in a CSV, but queries in a plain list
_TOP = 3  # a header is among this many filled lines

Lines = dict[int, str]  # the filled ones, by position
Rows = dict[int, list[str]]  # their cells


def find_layout(head: list[str], path: File) -> _table.TableLayout:
    """A plain list has no separator: commas, semicolons and quotes are text in it."""
    filled = {
        at: line
        for at, line in enumerate(head)
        if line.strip(' \t,;|"') and not _UNDERLINE.fullmatch(line)
    }
    is_csv = ".csv" in Path(path).name.lower()
    tables = {separator: _rows(filled, separator) for separator in _table.SEPARATORS[:-1]}
    for separator, rows in tables.items():
        if layout := _under_header(filled, rows, separator, is_csv):
            return layout
    if _has_tabs_in_cells(filled, tables, is_csv):
        del tables["\t"]
    for separator, rows in tables.items():
        if layout := _without_header(filled, rows, separator, is_csv, path):
            return layout
    header = _lone_header(filled, is_csv, path)
    if header is None:
        _refuse_ambiguous_list(filled, path)
        return _table.TableLayout("," if is_csv else "", {"text": 0}, 1, 0)
    # Under a header of one column a comma is text, though a spreadsheet may not have quoted it.
    padding = head[header].rstrip()[-1]
    separator = "" if not is_csv else padding if padding in ",;" else _NEVER_SPLIT
    underlined = any(map(_UNDERLINE.fullmatch, head[header + 1 : header + 2]))
    return _table.TableLayout(separator, {"text": 0}, 1, header + 1 + underlined)


def _rows(filled: Lines, separator: str) -> Rows:
    cut = ((at, _table.split(line, separator)) for at, line in filled.items())
    return dict(dropwhile(lambda row: len(row[1]) < 2, cut))  # titles have one cell


def _under_header(
    filled: Lines, rows: Rows, separator: str, is_csv: bool
) -> _table.TableLayout | None:
    for at, cells in islice(rows.items(), _TOP):
        named = query_roles(tuple(cells))
        # In a plain list, "keyword, density" may be one of the queries.
        is_even = all(len(other) > 1 for below, other in rows.items() if below > at)
        if (
            "text" in named
            and not _ID.fullmatch(cells[0])
            and (is_csv or is_even or len(_table.roles(cells)) > 1)
        ):
            width = max(len(cells), filled[at].count(separator) + 1)
            return _table.TableLayout(separator, named, width, at + 1, names=tuple(cells))
    return None


def _has_tabs_in_cells(filled: Lines, tables: dict[str, Rows], is_csv: bool) -> bool:
    """Whether the tabs are text. A file named .csv may also be separated by them."""
    tabbed = tables["\t"]
    if not tabbed or all(_ID.fullmatch(row[0]) for row in tabbed.values()):
        return False
    if any(
        rows and min(rows) <= min(tabbed) and all(_ID.fullmatch(row[0]) for row in rows.values())
        for rows in tables.values()
    ):
        return True
    is_quoted = all(
        re.fullmatch(r'"(?:[^"]|"")*"', filled[at]) for at in tabbed if "\t" in filled[at]
    )
    is_uneven = any(len(row) < 2 for row in tabbed.values())
    return is_csv and (is_quoted or is_uneven or "text" in _table.roles([filled[min(filled)]]))


def _without_header(
    filled: Lines, rows: Rows, separator: str, is_csv: bool, path: File
) -> _table.TableLayout | None:
    """The layout, if the lines are a table with this separator."""
    if not rows or len(rows) * 2 < len(filled):
        return None

    first, *rest = rows.values()

    def fits(pattern: re.Pattern[str], side: int, some: list[list[str]]) -> bool:
        return bool(some) and all(len(row) > 1 and pattern.fullmatch(row[side]) for row in some)

    is_tabbed, ids_first = separator == "\t", fits(_ID, 0, [first, *rest])
    if not (is_tabbed or ids_first) and "text" in _table.roles([filled[min(filled)]]):
        return None  # the header says that there is one column
    if not ids_first and len(rest) > 1 and fits(_ID, 0, rest):
        raise at_line(
            path,
            min(rows) + 1,
            f"{quoted(filled[min(rows)])} may be a header; make that line name 'id' and 'query', "
            "or add such a line above it",
        )
    last_may_be_text = not fits(_COUNT, -1, rest) and not (
        is_tabbed and fits(_ID, -1, rest or [first])
    )
    if not ids_first and not last_may_be_text and (is_tabbed or len(rest) > 1):
        raise InputError(
            f"{path}: the last column may be ids or counts; add a header that names 'query'."
        )
    if is_tabbed and not ids_first and _may_end_in_answers([first, *rest]):
        raise InputError(
            f"{path}: the first column may be the queries; add a header that names 'query'."
        )
    if is_tabbed or (ids_first and (is_csv or rest)):
        return _table.TableLayout(separator, {"id": 0, "text": 1}, 2, min(rows))
    return None


def _may_end_in_answers(rows: list[list[str]]) -> bool:
    """As sets of questions do. An id is seldom several words, and more than its query has."""
    return all(_LIST.fullmatch(row[-1]) for row in rows) or all(
        len(row[0].split()) > max(1, len(row[-1].split())) for row in rows
    )


def _lone_header(filled: Lines, is_csv: bool, path: File) -> int | None:
    """The position of a line such as "Search term" above a single column."""
    for place, (at, line) in enumerate(islice(filled.items(), _TOP)):
        is_everyday = line.strip().lower() in _EVERYDAY_WORDS
        if "text" not in _table.roles([line]) or (is_everyday and not is_csv):
            continue
        if not place or at - 1 not in filled:
            return at
        if not is_everyday:
            raise at_line(
                path,
                at + 1,
                f"{quoted(line.strip())} may be a header; remove the lines above it, "
                "or make 'query' the first line if they are queries",
            )
    return None


def _refuse_ambiguous_list(filled: Lines, path: File) -> None:
    if len(filled) < 3:
        return
    (at, first), *rest = filled.items()
    if all(_NUMBERED.match(line) for _, line in rest) and (len(rest) > 2 or _NUMBERED.match(first)):
        raise InputError(
            f"{path}: each line starts with a number; put a tab after it if it is an id, "
            "or make 'query' the first line if it is part of the text."
        )
    stands_apart = at + 1 not in filled and rest[0][0] + 1 in filled
    if stands_apart or first.rstrip().endswith(":") or "id" in _table.roles([first]):
        raise at_line(
            path,
            at + 1,
            f"{quoted(first.strip())} may be a title; remove it, "
            "or put a line 'query' above it if it is a query",
        )
