"""Streams a log back, from files or from an index."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from io import BufferedIOBase
from itertools import repeat
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import msgspec

from qpp_search._sending.cluster import Cluster
from qpp_search.errors import InputError
from qpp_search.logs._record import FORMAT, MAX_SEARCHES, YEARS
from qpp_search.logs._scrolling import scroll

MAX_LINE = 1 << 20  # bytes; a longer line is damaged
_CHUNK = 1 << 16
_TIMEOUT = 60.0
_PADDING = b"\xef\xbb\xbf\x00"  # an editor's byte-order mark; zeros left by a power cut


class LoggedReason(msgspec.Struct, frozen=True, gc=False):
    """A record's `qpp.reason`."""

    code: str
    message: str = ""


class LoggedFix(msgspec.Struct, frozen=True, gc=False):
    """One of a record's `qpp.fixes`."""

    kind: str
    text: str | None = None
    field: str | None = None
    difficulty: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None


class LoggedPrediction(msgspec.Struct, gc=False):
    """What we read of a record's `qpp`. It is apart from `Prediction`, as old logs must open."""

    status: str
    reason: LoggedReason | None = None
    difficulty: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    hard: bool | None = None
    signals: tuple[str, ...] = ()
    profile: str | None = None
    took_ms: Annotated[float, msgspec.Meta(ge=0, le=1e9)] | None = None
    fixes: tuple[LoggedFix, ...] | None = None


class LoggedSearch(msgspec.Struct, gc=False):
    """The parts of a record that we read back, with their types checked."""

    timestamp: Annotated[datetime, msgspec.Meta(tz=True)]
    qpp: LoggedPrediction
    format: int = 1
    query_id: str | None = None
    user_query: str | None = None
    replayed: bool = False  # the verdict is of a later day than the search
    index: str | None = None
    query_response_hit_ids: tuple[str, ...] = ()
    scores: tuple[Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)], ...] = ()
    barcode: tuple[Annotated[float, msgspec.Meta(ge=-1, le=3)], ...] = ()
    missing_terms: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()
    total_hits: Annotated[int, msgspec.Meta(ge=0, le=1 << 62)] | None = None
    # The rest are set only in replayed records.
    replayed_at: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    replayed_hit_ids: tuple[str, ...] = ()
    undated: bool = False  # its source gave no time, so `timestamp` is that of the replay
    count: Annotated[int, msgspec.Meta(ge=1, le=MAX_SEARCHES)] = 1  # searches that it stands for

    @property
    def judged_hit_ids(self) -> tuple[str, ...]:
        """The hits that the verdict and the scores are about."""
        return self.replayed_hit_ids if self.replayed_at else self.query_response_hit_ids


class _RecordFormat(msgspec.Struct):
    """What is read of a record that a later version may have written."""

    format: int


class LogReader:
    """Iterate over it once, for a `LoggedSearch` of each search. Afterwards it has the counts.

    A record with a `count` is given that many times.
    Raises InputError at the end if there was no record to read.
    """

    def __init__(self, name: str, batches: Iterable[list[bytes]]) -> None:
        self.name = name
        self.damaged = 0
        self.newer = 0  # records in a later format than this version knows
        self._batches = batches
        # Not strict, as a log shipper may turn 1 into 1.0 or "1".
        self._decode = msgspec.json.Decoder(LoggedSearch, strict=False).decode

    def __iter__(self) -> Iterator[LoggedSearch]:
        decode, empty = self._decode, True
        for lines in self._batches:
            for line in lines:
                entry: LoggedSearch | None
                try:
                    entry = decode(line)
                except ValueError, RecursionError, msgspec.DecodeError:
                    entry = self._salvage(line)
                if entry is None:
                    continue
                if entry.format > FORMAT:
                    self.newer += 1
                elif entry.timestamp.year not in YEARS:
                    self.damaged += 1
                else:
                    empty = False
                    yield entry
                    if entry.count > 1:
                        yield from repeat(entry, entry.count - 1)
        if empty:
            raise InputError(self._why_empty())

    def _salvage(self, line: bytes) -> LoggedSearch | None:
        line = line.lstrip(_PADDING)
        if not line.strip():
            return None
        with suppress(ValueError, RecursionError, msgspec.DecodeError):
            if msgspec.json.decode(line, type=_RecordFormat).format > FORMAT:
                self.newer += 1
                return None
        with suppress(ValueError, RecursionError, msgspec.DecodeError):
            return self._decode(line)
        self.damaged += 1
        return None

    def _why_empty(self) -> str:
        if self.newer:
            return f"{self.name} was written by a later version of qpp_search: upgrade to read it."
        if self.damaged:
            return (
                f"{self.name} holds no log records, only {self.damaged:,} damaged line(s): "
                "give the JSON Lines, in UTF-8, that wrap(client, log=...) writes, with lines of "
                f"at most {MAX_LINE >> 20} MiB that are dated from {YEARS[0]} to {YEARS[-1]}."
            )
        return f"{self.name} is empty: no searches have been logged with wrap(client, log=...) yet."


def read_files(paths: Iterable[str | PathLike[str]]) -> LogReader:
    """Plain or gzipped files. A file that is named twice is read once."""
    files = list({Path(path).resolve(): Path(path) for path in paths}.values())
    for path in files:
        if path.is_dir():
            raise InputError(f"{path} is a folder: name the log files in it.")
        if not path.exists():
            raise InputError(f"The log {path} does not exist.")
    name = f"The log {files[0]}" if len(files) == 1 else f"The log in {len(files)} files"
    return LogReader(name, (lines for path in files for lines in _file_lines(path)))


def is_log(path: Path) -> bool:
    """Whether the file starts like one. A pipe cannot be looked into, so it does not."""
    lines = next(filter(None, _file_lines(path)), []) if path.is_file() else []
    return any(line.lstrip(_PADDING).startswith(b"{") and b'"qpp"' in line for line in lines)


def read_index(client: Any, index: str) -> LogReader:
    """An index that `IndexSink` wrote, or a pattern for several, through either sync client."""
    name, records = f"The log index {index}", {"query": {"exists": {"field": "qpp.status"}}}
    return LogReader(name, scroll(Cluster(client, _TIMEOUT), index, records, name))


def _file_lines(path: Path) -> Iterator[list[bytes]]:
    try:
        with path.open("rb") as file:
            zipped = file.peek(2).startswith(b"\x1f\x8b")
            yield from _split(gzip.GzipFile(fileobj=file) if zipped else file)
    except EOFError, gzip.BadGzipFile, zlib.error:
        yield [b"the rest of a broken archive"]  # counted as one damaged line
    except OSError as error:
        raise InputError(f"The log {path} cannot be read: {error.strerror}.") from None


def _split(file: BufferedIOBase) -> Iterator[list[bytes]]:
    start = b""
    while chunk := file.read1(_CHUNK):
        *lines, start = (start + chunk).split(b"\n")
        if len(start) > MAX_LINE:
            start = start.lstrip(b"\x00")
        if len(start) > MAX_LINE:
            start = b"too long"  # with whatever follows, one damaged line
        yield lines
    yield [start]
