"""Embeddings by the content of their text, in a file that processes share."""

import hashlib
import logging
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from qpp_search._model.embedder import READABLE
from qpp_search.errors import OptionError

MAX_VECTORS = 1_000_000  # in a file: about 1 GB at 384 dimensions
_APPLICATION = 0x71707076  # marks the file as ours
_BUSY_SECONDS = 5.0


def key_of(text: str) -> bytes:
    """The same for all texts that embed alike."""
    return hashlib.blake2b(text[:READABLE].encode(errors="replace"), digest_size=16).digest()


class VectorFile:
    """An SQLite file. When it is full, it drops what was added longest ago."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path).absolute()
        try:
            if not self._path.exists():  # a vector gives away much of its text
                self._path.touch(0o600)
            with self._connected() as store:
                (mark,) = store.execute("pragma application_id").fetchone()
                if mark != _APPLICATION:
                    self._claim(store)
        except (OSError, sqlite3.Error) as error:
            raise OptionError(f"embedding_cache: {path} cannot be used: {error}.") from None

    def get(self, model: bytes, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Those of the keys' vectors that it holds."""
        with self._connected() as store:
            rows = (
                store.execute("select vector from vectors where key = ?", (model + key,)).fetchone()
                for key in keys
            )
            return {key: row[0] for key, row in zip(keys, rows, strict=True) if row}

    def put(self, model: bytes, vectors: dict[bytes, bytes]) -> None:
        """Add these."""
        with self._connected() as store, store:
            rows = [(model + key, vector) for key, vector in vectors.items()]
            store.executemany("insert or ignore into vectors (key, vector) values (?, ?)", rows)
            oldest = "delete from vectors where rowid <= (select max(rowid) from vectors) - ?"
            store.execute(oldest, (MAX_VECTORS,))

    @contextmanager
    def tolerated(self) -> Iterator[None]:
        """A file that is locked, full or read-only costs time, and no verdict."""
        try:
            yield
        except sqlite3.Error as error:
            _warn_once(self._path, str(error))

    def _claim(self, store: sqlite3.Connection) -> None:
        with store:
            store.execute("begin immediate")  # other workers may be starting too
            (mark,) = store.execute("pragma application_id").fetchone()
            if mark != _APPLICATION and store.execute("select 1 from sqlite_master").fetchone():
                raise sqlite3.DatabaseError("it is the database of another program")
            store.execute("create table if not exists vectors (key blob unique, vector blob)")
            store.execute(f"pragma application_id = {_APPLICATION}")

    def _connected(self) -> closing[sqlite3.Connection]:
        """A connection for each use, so that none is shared by threads or crosses a fork."""
        return closing(sqlite3.connect(f"{self._path.as_uri()}?mode=rw", _BUSY_SECONDS, uri=True))


@cache
def _warn_once(path: Path, cause: str) -> None:
    logging.getLogger("qpp_search").warning("The embedding cache %s failed: %s.", path, cause)
