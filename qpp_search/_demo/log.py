"""The demo's log. It names the corpus in place of the throwaway index, and has made-up times."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

from qpp_search.logs._file import FileSink
from qpp_search.logs._record import Record, timestamp

INDEX_NAME = "python-docs"


class DemoSink:
    """Gives each record the next of `times`. The searches must be made one at a time."""

    def __init__(self, path: Path, times: Iterable[datetime]) -> None:
        self._file, self._times = FileSink(path), iter(times)

    def write(self, records: Sequence[Record]) -> None:
        """Append the records to the file."""
        self._file.write([self._restamped(record) for record in records])

    def _restamped(self, record: Record) -> Record:
        return {**record, "index": INDEX_NAME, "timestamp": timestamp(next(self._times))}
