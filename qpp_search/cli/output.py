"""What commands write: results on standard output, all else on standard error, files whole."""

import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click

from qpp_search.errors import InputError

T = TypeVar("T")

_SECONDS_BETWEEN_LINES = 5


def plain(text: object, width: int | None = None) -> str:
    """One line that cannot steer a terminal: control characters become spaces."""
    line = "".join(char if char.isprintable() else " " for char in str(text))
    return line if width is None or len(line) <= width else line[: width - 3] + "..."


def say(text: str = "") -> None:
    """One line of the result."""
    click.echo(_encodable(text, sys.stdout))


def note(text: str) -> None:
    """One line that is no part of the result."""
    click.echo(_encodable(text, sys.stderr), err=True)


def print_json(value: Any) -> None:
    import json

    click.echo(json.dumps(value, indent=2, allow_nan=False))


def print_table(rows: Sequence[Sequence[object]], right: Sequence[int] = ()) -> None:
    """Columns in line. `right` holds the positions of those that are right-aligned."""
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = [
            cell.rjust(widths[at]) if at in right else cell.ljust(widths[at])
            for at, cell in enumerate(row)
        ]
        say("  ".join(padded).rstrip())


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Pass `items` on, with a bar on a terminal and a line every few seconds elsewhere."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            yield from bar.track(items, total, description=escape(plain(label)))
        return
    due = time.monotonic() + 1
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() >= due:
            note(f"{label}: {done:,}" + (f" of {total:,}" if total else ""))
            due = time.monotonic() + _SECONDS_BETWEEN_LINES


@contextmanager
def atomic_output(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary file beside `path`, which takes its place if the block succeeds.

    Enter it before the long work, so that a path that cannot be written fails at once.
    """
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder, so it cannot be written as a file.")
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # a pipe or a device is written to, never replaced
        return
    target = Path(path).resolve()
    temporary = target.with_name(f".{os.urandom(6).hex()}{target.suffix}")
    try:
        temporary.touch(target.stat().st_mode if target.exists() else 0o666, exist_ok=False)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    try:
        yield temporary
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _encodable(text: str, stream: Any) -> str:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return plain(text).encode(encoding, "backslashreplace").decode(encoding)
