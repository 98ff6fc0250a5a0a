"""From a query log to a report: tally, summary, then the page or an export."""

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING

from qpp_search._runtime.files import atomic_output

if TYPE_CHECKING:
    from qpp_search.reporting._summary import Summary


def write_report(logs: Iterable[str | PathLike[str]], output: str | PathLike[str]) -> Summary:
    """Write the HTML report on some log files, and return its figures."""
    from qpp_search.logs._reading import read_files
    from qpp_search.reporting._page import render_page
    from qpp_search.reporting._summary import summarize

    with atomic_output(output) as draft:
        summary = summarize(read_files(logs))
        draft.write_text(render_page(summary), encoding="utf-8")
    return summary
