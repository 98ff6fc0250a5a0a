"""What commands write: results on standard output, all else on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any

import click

from qpp_search._runtime.terminal import columns, plain

_SECONDS_BETWEEN_LINES = 5


def say(text: str = "") -> None:
    """One line of the result."""
    click.echo(_encodable(text, sys.stdout))


def note(text: str) -> None:
    """One line that is no part of the result."""
    click.echo(_encodable(text, sys.stderr), err=True)


def print_json(value: Any) -> None:
    """The result, as strict JSON."""
    import json

    click.echo(json.dumps(value, indent=2, allow_nan=False))


def print_table(rows: Sequence[Sequence[object]], right: Sequence[int] = ()) -> None:
    """The result, in columns. `right` holds the positions of the right-aligned ones."""
    for line in columns(rows, right):
        say(line)


def progress[T](items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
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


def _encodable(text: str, stream: Any) -> str:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return plain(text).encode(encoding, "backslashreplace").decode(encoding)
