"""Queries: topics, BEIR, Quepid, Search Relevance Workbench, exports, tables and plain lists."""

from qpp_search.errors import InputError
from qpp_search.inputs import _table
from qpp_search.inputs._query_rows import QueryRow, query_rows
from qpp_search.inputs._text import File, at_line, quoted, read_lines

MAX_QUERY = 10_000  # characters


def read_queries(path: File) -> dict[str, str]:
    """Each query's text by its id, in file order. Where the file has no ids, a text is its id."""
    queries: dict[str, str] = {}
    for row in query_rows(*_table.peek(read_lines(path), path), path):
        if not (text := text_of(row, path)):
            continue
        if len(text) > MAX_QUERY:
            raise too_long(row, path)
        key = row.values.get("id")
        key = text if key is None else _table.to_text(key, "query's id", path, row.line)
        key = _table.single_spaced(key)
        if queries.setdefault(key, text) != text:
            raise at_line(path, row.line, f"the id {quoted(key)} already stands for another query")
    if not queries:
        raise InputError(f"{path} holds no queries.")
    return queries


def text_of(row: QueryRow, path: File) -> str:
    """With single spaces. It is empty if the row holds no query and need not."""
    values = row.values
    text = values.get("text")
    if "action" in values:  # a UBI event may repeat the text of its search
        return ""
    if row.is_logged and (text is None or (isinstance(text, str) and not text.strip())):
        return ""
    if text == "" and values.get("id") is None:
        return ""
    return _table.single_spaced(_table.to_text(text, "query's text", path, row.line))


def too_long(row: QueryRow, path: File) -> InputError:
    """The error for a text of over `MAX_QUERY` characters."""
    return at_line(path, row.line, f"the query is over {MAX_QUERY:,} characters long")
