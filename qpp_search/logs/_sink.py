"""The protocol of a sink, and the simplest one."""

import logging
from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from qpp_search.errors import OptionError
from qpp_search.logs._record import Record, encode


@runtime_checkable
class Sink(Protocol):
    """Anything that stores log records."""

    def write(self, records: Sequence[Record]) -> None:
        """Store a batch. A process calls it from a background thread, one batch at a time.

        The records are the sink's own. If this raises, they count as dropped.
        """


class PartlyWrittenError(Exception):
    """A sink stored a batch except for `dropped` of its records."""

    def __init__(self, dropped: int, why: str) -> None:
        super().__init__(why)
        self.dropped = dropped


class LoggingSink:
    """Logs each record as one JSON message. Handlers find the dict in `record.qpp_record`."""

    def __init__(
        self, logger: logging.Logger | str = "qpp_search.queries", level: int = logging.INFO
    ) -> None:
        if not isinstance(logger, logging.Logger | str) or not isinstance(level, int):
            raise OptionError("LoggingSink takes a logger or its name, and a level as a number.")
        self._logger = logging.getLogger(logger) if isinstance(logger, str) else logger
        self._level = level
        self.destination = self._logger, level
        if logger == "qpp_search.queries" and self._logger.level == logging.NOTSET:
            self._logger.setLevel(level)  # the root's WARNING would discard every record

    def write(self, records: Sequence[Record]) -> None:
        """Log a message for each record."""
        for record in records:
            message = encode(record).decode()
            self._logger.log(self._level, "%s", message, extra={"qpp_record": record})
