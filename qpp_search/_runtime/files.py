"""Writes a file whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from qpp_search.errors import InputError, OptionError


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
    exists = target.exists()
    if exists and not os.access(target, os.W_OK):
        raise InputError(f"{path} cannot be written: it is read-only.")
    temporary = target.with_name(f".{os.urandom(6).hex()}{target.suffix}")
    try:
        temporary.touch(0o600 if exists else 0o666, exist_ok=False)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    try:
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    """Refuse to write over a file that the command reads, or to write one file twice."""
    taken = {path.resolve(): "an input" for path in inputs if path}
    for path in outputs:
        if what := taken.get(path.resolve()):
            raise OptionError(f"writing {path} would overwrite {what}.")
        taken[path.resolve()] = "another output"


def make_folder(path: Path) -> None:
    """Make it and its parents, unless it is there."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file, but a folder is needed here.")
    path.mkdir(parents=True, exist_ok=True)
