"""The demo's log, which names the corpus in place of the throwaway index that held it."""

from collections.abc import Sequence

from qpp_search.logs._file import FileSink
from qpp_search.logs._record import Record

INDEX_NAME = "python-docs"


class DemoSink(FileSink):
    """A log file whose records all name `INDEX_NAME`."""

    def write(self, records: Sequence[Record]) -> None:
        super().write([{**record, "index": INDEX_NAME} for record in records])
