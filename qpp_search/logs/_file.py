"""A JSON Lines file that many threads and processes can share."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from io import FileIO
from pathlib import Path

from qpp_search._runtime.process import on_real_thread
from qpp_search.errors import OptionError
from qpp_search.logs._record import Record, encode
from qpp_search.logs._sink import PartlyWrittenError

_SUFFIXES = (".jsonl", ".ndjson", ".log")


class FileSink:
    """Appends to `path`. It is opened anew for each batch, which survives forks and rotation."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = self.destination = Path(path).expanduser().absolute()
        if self.path.suffix.lower() not in _SUFFIXES and self.path.parent != Path("/dev"):
            raise OptionError(f"`log` is plain JSON Lines, so {self.path} must end in .jsonl.")
        try:
            self._open().close()
        except FileNotFoundError:
            raise OptionError(
                f"`log` is in a folder that does not exist: {self.path.parent}."
            ) from None
        except (OSError, ValueError) as error:
            why = getattr(error, "strerror", None) or error
            raise OptionError(f"`log` cannot be written to {self.path}: {why}.") from None

    def write(self, records: Sequence[Record]) -> None:
        """Append a line for each record."""
        self.append([encode(record) for record in records])

    def append(self, lines: Sequence[bytes]) -> None:
        """Append records that are encoded already."""
        on_real_thread(self._append, lines)

    def _open(self) -> FileIO:
        # A new file is its owner's alone, since it holds what people have typed.
        return FileIO(self.path, "a+", opener=partial(os.open, mode=0o600))

    def _append(self, lines: Sequence[bytes]) -> None:
        data = b"\n".join([*lines, b""])
        with self._open() as file, _locked(file):
            if _ends_in_torn_line(file):
                file.write(b"\n")
            written = 0
            try:
                while written < len(data):
                    written += os.write(file.fileno(), memoryview(data)[written:])
            except OSError as error:
                whole = data.count(b"\n", 0, written + 1) if written else 0
                raise PartlyWrittenError(len(lines) - whole, f"{self.path}: {error}") from error


def _ends_in_torn_line(file: FileIO) -> bool:
    """Whether a writer crashed, or the disk filled, in the middle of a record."""
    status = os.fstat(file.fileno())
    if not stat.S_ISREG(status.st_mode) or not status.st_size:
        return False
    file.seek(status.st_size - 1)
    return file.read(1) not in (b"\n", b"")


@contextmanager
def _locked(file: FileIO) -> Iterator[None]:
    """Keeps other writers out, so that their half-written batch does not look like a torn line."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    with suppress(OSError):  # some network file systems have no locks
        fcntl.flock(file, fcntl.LOCK_EX)
    try:
        yield
    finally:
        with suppress(OSError):  # closing is not enough if a fork has copied the descriptor
            fcntl.flock(file, fcntl.LOCK_UN)
