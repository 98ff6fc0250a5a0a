"""Rows of cells, with whatever separator, header and title lines the file came with."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice, product
from operator import eq, itemgetter
from typing import Any

from qpp_search.errors import InputError
from qpp_search.inputs._text import File, at_line, quoted

SEPARATORS = ("\t", ",", ";", "|", " ")  # a space stands for any run of white space
MAX_PREAMBLE = 1000  # comments and empty lines at the top
HEAD = 30  # the header or the first row is among this many lines after those
_SNIFFED = 10_000  # characters of each

# What other tools call each column, in lower case and without punctuation, likeliest first.
_NAMES = {
    "id": ("queryid", "qid", "topicid", "id", "topic", "number", "num"),
    "text": (
        *("querytext", "userquery", "query", "text", "queries", "question", "searchterm"),
        *("searchterms", "searchquery", "searchqueries", "topqueries", "keyword", "keywords"),
        "title",
    ),
    "document": ("docid", "corpusid", "documentid", "docno", "productid", "pid", "document", "doc"),
    "grade": ("rating", "relevance", "grade", "rel", "label", "judgment", "judgement", "score"),
    "score": ("score", "similarity", "sim"),
}
_FENCE = "```"
# A spreadsheet pads or quotes a comment, and Excel reads the separator from sep=.
_PREAMBLE = re.compile(rf'"?# |"?#["\s,;]*$|// |{_FENCE}|"?sep=."?\s*$')
_JSON_START = re.compile(r'\s*(\[\s*)?(\{\s*("|\}|$)|\[\s*("|\]|$))')
_EXPORTED_CELL = re.compile(r'"[^"]*(""[^"]*)+"')
_NOT_FINITE = re.compile(r"[-+]?(inf(inity)?|nan|\d+(\.\d*)?(e\+?\d+)?)", re.IGNORECASE)
_SECOND = itemgetter(1)


@dataclass
class TableLayout:
    """How a file's lines are cut into cells, and what each column holds."""

    separator: str
    columns: dict[str, int]  # a position for each role, such as "id"
    width: int
    start: int  # how many lines come before the first row
    has_header: bool = False
    names: tuple[str, ...] = ()  # the header's cells, where a reader needs them


def peek(lines: Iterator[str], path: File) -> tuple[list[str], Iterator[str]]:
    """The first lines, and all of them. Comments at the top and code fences become empty lines."""
    head: list[str] = []
    fenced = False
    for line in lines:
        if line.strip() and not _PREAMBLE.match(line):
            lines = chain([line], lines)
            break
        if len(head) == MAX_PREAMBLE:
            raise InputError(f"{path} starts with over {MAX_PREAMBLE:,} comments and empty lines.")
        fenced |= line.startswith(_FENCE)
        head.append("")
    if fenced:
        lines = ("" if line.strip() == _FENCE else line for line in lines)
    head += islice(lines, HEAD)
    return head, chain(head, lines)


def is_json(head: list[str], path: File) -> bool:
    """By the file's name, or by its first filled line."""
    named = re.search(r"\.(nd)?jsonl?(\.gz)?$", str(path), re.IGNORECASE)
    return bool(named or _JSON_START.match(next(filter(str.strip, head), "")))


def roles(names: Iterable[str], known: Mapping[str, tuple[str, ...]] = _NAMES) -> dict[str, int]:
    """The position of each column that is known by its name."""
    bare = [re.sub(r"[\W_]", "", name).lower() for name in names]
    found = {role: [name for name in usual if name in bare] for role, usual in known.items()}
    return {role: bare.index(present[0]) for role, present in found.items() if present}


def by_role(record: Mapping[str, Any]) -> dict[str, Any]:
    """A JSON object's values, under the same roles as a table's columns."""
    values = list(record.values())
    return {role: values[at] for role, at in roles(record).items()}


def find_layout(
    head: list[str], value: str, positions: Callable[[list[str]], dict[str, int] | None]
) -> TableLayout | None:
    """Of a table of query, document and `value`: by its header, else by `positions` of a row."""
    cut = {mark: [split(line, mark) for line in head] for mark in SEPARATORS}
    for at, separator in product(range(len(head)), SEPARATORS):
        cells = cut[separator][at]
        named = roles(cells)
        if "id" not in named and "text" in named:
            named["id"] = named["text"]
        if {"id", "document", value} <= named.keys():
            return TableLayout(separator, named, len(cells), at + 1, has_header=True)
    fitting = [
        (at, separator, columns)
        for at, separator in product(range(len(head)), SEPARATORS)
        if (columns := positions(cut[separator][at]))
    ]
    if not fitting:
        return None
    # A title may pass for a row, so the shape that most lines have wins.
    shapes = Counter((separator, len(cut[separator][at])) for at, separator, _ in fitting)
    separator, width = max(shapes, key=lambda shape: (shapes[shape], shape[1]))
    lines = cut[separator]
    at, _, columns = next(
        fit for fit in fitting if (fit[1], len(lines[fit[0]])) == (separator, width)
    )
    # A line above that shares a cell with the first row is a broken row, and no title.
    start = next(
        above for above in range(at + 1) if any(map(eq, lines[above], lines[at], strict=False))
    )
    return TableLayout(separator, columns, width, start)


def split(line: str, separator: str) -> list[str]:
    """One line's cells, without empty ones at the end."""
    return next((cells for _, cells in _cells([line[:_SNIFFED]], separator, "", strict=False)), [])


def rows(
    lines: Iterable[str],
    layout: TableLayout,
    path: File,
    may_be_wider: Callable[[list[str]], bool] = lambda cells: False,
) -> Iterator[tuple[int, list[str]]]:
    """Each row that has a cell, with its line number, padded to the layout's width."""
    width = layout.width
    for number, cells in _cells(
        islice(lines, layout.start, None), layout.separator, path, layout.start
    ):
        if len(cells) != width:
            if len(cells) > width and not may_be_wider(cells):
                raise at_line(path, number, f"there are {len(cells)} columns, not {width}")
            cells += [""] * (width - len(cells))
        yield number, cells


def by_query(
    entries: Iterable[tuple[int, list[str]]],
    positions: Iterable[int],
    parse: Callable[[str], float | None],
    what: str,
    path: File,
    valid: str = "a finite number",
) -> dict[str, dict[str, float]]:
    """Each document's number by query. `positions` are those of query, document and number."""
    query_at, document_at, value_at = positions
    found: dict[str, dict[str, float]] = {}
    for line, cells in entries:
        query, document, value = cells[query_at], cells[document_at], parse(cells[value_at])
        if value is None or not query or not document:
            to_text(query, "query", path, line)
            to_text(document, "document's id", path, line)
            shown = quoted(to_text(cells[value_at], what, path, line))
            raise at_line(path, line, f"the {what} {shown} is not {valid}")
        values = found.get(query) or found.setdefault(single_spaced(query), {})
        if values.setdefault(document, value) != value:
            problem = f"{quoted(document)} already has another {what} for {quoted(query)}"
            raise at_line(path, line, problem)
    if not found:
        raise InputError(f"{path} has no rows with a {what}.")
    return found


def to_number(cell: str) -> float | None:
    """A finite number, with a decimal point or comma, or None."""
    try:
        value = float(cell)
    except ValueError:
        plainer = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")
        return to_number(plainer) if plainer != cell else None
    return value if math.isfinite(value) and "_" not in cell else None


def is_number(cell: str) -> bool:
    """Whether it is written as one. A row is known by this, so that a bad value is named."""
    return to_number(cell) is not None or bool(_NOT_FINITE.fullmatch(cell))


def to_text(value: object, what: str, path: File, line: int) -> str:
    """An id or a query. Ids stay text: 007 is not 7."""
    if not isinstance(value, str) or not value.strip():
        problem = "is missing" if not value or isinstance(value, str) else f"is {quoted(value)}"
        raise at_line(path, line, f"the {what} {problem}")
    return value.strip().encode(errors="replace").decode()  # JSON can spell half a character


def single_spaced(text: str) -> str:
    """So that a query typed in two files is the same query."""
    return " ".join(text.split())


def _cells(
    lines: Iterable[str], separator: str, path: File, skipped: int = 0, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    if separator == " ":
        return filter(_SECOND, enumerate(map(str.split, lines), skipped + 1))
    if separator == "\t":
        parsed = enumerate(map(_tab_cells, lines), skipped + 1)
        return filter(_SECOND, ((number, _trimmed(cells)) for number, cells in parsed))
    return filter(_SECOND, _csv_cells(lines, separator, path, skipped, strict))


def _tab_cells(line: str) -> list[str]:
    """Quotes are text here, unless a spreadsheet put them around the cell."""
    cells = line.split("\t")
    if '"' not in line:
        return cells
    all_quoted = len(cells) > 1 and all(cell[:1] == cell[-1:] == '"' for cell in cells if cell)
    return [
        cell[1:-1].replace('""', '"') if all_quoted or _EXPORTED_CELL.fullmatch(cell) else cell
        for cell in cells
    ]


def _csv_cells(
    lines: Iterable[str], separator: str, path: File, skipped: int, strict: bool
) -> Iterator[tuple[int, list[str]]]:
    ended = (line.rstrip() + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)
    number = skipped + 1
    try:
        for cells in reader:
            yield number, _trimmed(cells)
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise at_line(
            path, number, f"a quote is open or stray, or a cell is huge ({error})"
        ) from None


def _trimmed(cells: list[str]) -> list[str]:
    cells = list(map(str.strip, cells))
    while cells and not cells[-1]:
        cells.pop()
    return cells
