"""Runs: the scored documents of each query, in TREC's six columns or a table with a header."""

from qpp_search.errors import InputError
from qpp_search.inputs import _table
from qpp_search.inputs._text import File, read_lines

MAX_RUN = 1_000_000_000  # characters

type Run = dict[str, dict[str, float]]


def read_run(path: File) -> Run:
    """Each document's score, by query id, in file order. As in trec_eval, ranks are ignored."""
    head, lines = _table.peek(read_lines(path, MAX_RUN), path)
    layout = _table.find_layout(head, "score", _positions)
    if layout is None:
        raise InputError(
            f"{path} is not a run: expected rows such as '301 Q0 doc-7 1 12.5 name', "
            f"or a header such as 'qid,docno,score', in its first {_table.HEAD} lines."
        )
    positions = (layout.columns[role] for role in ("id", "document", "score"))
    return _table.by_query(
        _table.rows(lines, layout, path), positions, _table.to_number, "score", path
    )


def _positions(cells: list[str]) -> dict[str, int] | None:
    if len(cells) in (5, 6) and all(map(_table.is_number, cells[3:5])):
        return {"id": 0, "document": 2, "score": 4}
    return None
