"""The hardest queries, as files to judge them with."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence

from qpp_search.reporting._advice import advise
from qpp_search.reporting._queries import QuerySummary

# A cell also starts after a semicolon, for a spreadsheet that splits on those.
_FORMULA = re.compile(r"(^|;)(?=[ \"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_WORKBENCH_ACCEPTS = re.compile(r'[^"\\<>]+')
_WORKBENCH_MAX_BYTES = 2 * 2_000  # it counts UTF-16 units


def spreadsheet(queries: Sequence[QuerySummary]) -> str:
    """CSV with each query's counts, signals, missing words and what to do."""
    header = "query searches hard zero_result difficulty priority signals missing_terms indices"
    rows = (
        (
            *(query.text, query.searches, query.hard, query.zero_result),
            *(query.difficulty, query.priority),
            " ".join(query.signals),
            " ".join(query.missing_terms),
            " ".join(filter(None, query.indices)),
            advise(query).action,
        )
        for query in queries
    )
    # Without the mark, Excel does not read UTF-8.
    return "\ufeff" + _csv([*header.split(), "action"], rows)


def quepid(queries: Sequence[QuerySummary]) -> str:
    """Quepid's import of ratings makes a query of each row that has no rating."""
    return _csv(["query", "docid", "rating"], ((query.text, "", "") for query in queries))


def workbench(queries: Sequence[QuerySummary]) -> str:
    """The body for `PUT /_plugins/_search_relevance/query_sets`."""
    texts = [_one_line(query.text) for query in queries if workbench_accepts(query)]
    body = {
        "name": "Hardest queries",
        "description": "The hardest queries of a qpp_search log",
        "sampling": "manual",
        "querySetQueries": [{"queryText": text} for text in texts],
    }
    return json.dumps(body, indent=2, ensure_ascii=False) + "\n"


def workbench_accepts(query: QuerySummary) -> bool:
    """One query that it does not accept would make it refuse the whole set."""
    short = len(query.text.encode("utf-16-le")) <= _WORKBENCH_MAX_BYTES
    return short and bool(_WORKBENCH_ACCEPTS.fullmatch(query.text))


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(header)
    for row in rows:
        writer.writerow(_as_text(cell) if isinstance(cell, str) else cell for cell in row)
    return out.getvalue()


def _as_text(cell: str) -> str:
    return _FORMULA.sub(r"\1'", _one_line(cell))


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f]", " ", text).split())
