"""Carries records from the searching threads to the sinks, each of which has its own queue."""

import inspect
import logging
import os
import time
from collections.abc import Hashable, Sequence
from weakref import WeakValueDictionary

import msgspec

from qpp_search._runtime.pool import Pool
from qpp_search._runtime.process import PATIENCE, per_process
from qpp_search._runtime.worker import Worker, flush_all
from qpp_search.errors import OptionError
from qpp_search.logs._file import FileSink
from qpp_search.logs._index import IndexSink
from qpp_search.logs._record import Record, encode
from qpp_search.logs._sink import LoggingSink, PartlyWrittenError, Sink
from qpp_search.logs._telemetry import OpenTelemetrySink

CAPACITY = 64 << 20  # bytes of records that wait for one sink
BATCH = 1_000
_BEHIND = CAPACITY // 16

# Files have threads of their own, which no number of stuck sinks of other kinds can take.
_file_pool = per_process(lambda: Pool("log", 8))
_pool = per_process(lambda: Pool("sink", 24))
_lanes = per_process(WeakValueDictionary[Hashable, "_Lane"])


def sinks_from(option: object) -> list[Sink]:
    """The sinks that `wrap`'s option `log` names."""
    if option is None:
        return []
    return [_sink(item) for item in (option if isinstance(option, list | tuple) else [option])]


def _sink(item: object) -> Sink:
    if isinstance(item, str | os.PathLike):
        return FileSink(item)
    if isinstance(item, logging.Logger):
        return LoggingSink(item)
    if isinstance(item, type):
        raise OptionError(f"`log` needs an instance of {item.__name__}, not the class.")
    # An open file has a `write` too, but not one that takes records.
    if not isinstance(item, Sink) or hasattr(item, "fileno"):
        raise OptionError(
            "`log` must be a path, a sink with a write(records) method, or a list of them, "
            f"not {type(item).__name__}. For a callable, use `on_prediction`."
        )
    if inspect.iscoroutinefunction(item.write):
        raise OptionError("A `log` sink's write() runs in a thread, so it cannot be async.")
    return item


class Log:
    """One client's way to its sinks. Make a new one after a fork; the sinks can be the same."""

    def __init__(self, sinks: Sequence[Sink]) -> None:
        self._lanes = [_lanes().setdefault(_destination(sink), _Lane(sink)) for sink in sinks]
        self._dropped_before = sum(lane.dropped for lane in self._lanes)

    @property
    def dropped(self) -> int:
        """Records that its sinks have lost since it was made, counted once for each sink."""
        return sum(lane.dropped for lane in self._lanes) - self._dropped_before

    def add(self, record: Record) -> None:
        """Never waits for a sink, and never raises."""
        for lane in self._lanes:
            lane.add(record)

    def close(self, timeout: float = PATIENCE) -> None:
        """Write out what is pending. More can be added afterwards."""
        flush_all(self._lanes, timeout)


def _destination(sink: Sink) -> Hashable:
    """Clients that write to the same place share a queue, so a stuck sink holds only one thread."""
    ours = FileSink, IndexSink, LoggingSink
    return sink.destination if isinstance(sink, ours) and type(sink) in ours else id(sink)


class _Lane(Worker[bytes]):
    """Queues records as JSON: that is small, and out of reach of whoever else holds the dict."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._file = sink if type(sink) is FileSink else None
        # Each system call hands the interpreter to a busy thread for 5 ms. To keep up with
        # one, a file takes all that is waiting at once.
        batch = CAPACITY if self._file else BATCH
        pool = _file_pool() if self._file else _pool()
        super().__init__(f"log's {type(sink).__name__}", self._write, pool, CAPACITY, batch)

    def add(self, record: Record) -> None:
        try:
            if isinstance(self._sink, OpenTelemetrySink):
                self._sink.write([record])
            else:
                line = encode(record)
                self.put(line, len(line))
            if self._file and _BEHIND < self.pending < CAPACITY * 0.9:
                time.sleep(0)  # a loop that does no I/O would keep the interpreter from the writer
        except Exception as error:
            self.drop(1, f"{type(error).__name__}: {error}")

    def _write(self, lines: list[bytes]) -> None:
        try:
            if self._file:
                self._file.append(lines)
            else:
                self._sink.write([msgspec.json.decode(line) for line in lines])
        except PartlyWrittenError as error:
            self.drop(error.dropped, str(error))
