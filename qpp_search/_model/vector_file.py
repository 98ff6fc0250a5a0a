"""Embeddings by the content of their text, in a file that processes share."""

import hashlib
import logging
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import numpy as np

from qpp_search._model.embedder import READABLE, Embedder
from qpp_search.errors import OptionError
from qpp_search.predictors._geometry import Floats

MAX_VECTORS = 1_000_000  # in a file: about 1 GB at 384 dimensions
_APPLICATION = 0x71707076  # marks the file as ours
_SAME_MODEL = 0.995  # a cosine: another processor moves a quantised model's vectors a little


def key_of(text: str) -> bytes:
    """The same for all texts that embed alike."""
    return hashlib.blake2b(text[:READABLE].encode(errors="replace"), digest_size=16).digest()


class VectorFile:
    """One embedder's part of an SQLite file. When full, it drops what was added longest ago."""

    def __init__(self, path: str | os.PathLike[str], embedder: Embedder, patience: float) -> None:
        """`patience` is the most seconds to wait while another process has the file locked."""
        self.path, self._embedder, self._patience = Path(path).absolute(), embedder, patience
        self._prefix: bytes | None = None
        try:
            if not self.path.exists():  # a vector gives away much of its text
                self.path.touch(0o600)
            with self._connected() as store:
                self._claim(store)
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                raise OptionError(f"embedding_cache: {path} cannot be used: {error}.") from None

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Those of the keys' vectors that it holds."""
        with self._connected() as store:
            model = self._model(store)
            rows = (
                store.execute("select vector from vectors where key = ?", (model + key,)).fetchone()
                for key in keys
            )
            return {key: row[0] for key, row in zip(keys, rows, strict=True) if row}

    def put(self, vectors: dict[bytes, bytes]) -> None:
        """Add these."""
        with self._connected() as store, store:
            model = self._model(store)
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
            _warn_once(self.path, str(error))

    def _model(self, store: sqlite3.Connection) -> bytes:
        """What its keys start with. It is that of the first model with the same vectors."""
        if self._prefix is None:
            self._claim(store)
            ours = self._embedder.trial.sample
            while (sample := _alike(store, ours)) is None:
                with store:
                    store.execute("insert into models values (?)", (ours.tobytes(),))
            self._prefix = hashlib.blake2b(sample, digest_size=8).digest()
        return self._prefix

    def _claim(self, store: sqlite3.Connection) -> None:
        if _is_ours(store):
            return
        with store:
            store.execute("begin immediate")  # other workers may be starting too
            if not _is_ours(store) and store.execute("select 1 from sqlite_master").fetchone():
                raise sqlite3.DatabaseError("it is the database of another program")
            store.execute("create table if not exists models (sample blob)")
            store.execute("create table if not exists vectors (key blob unique, vector blob)")
            store.execute(f"pragma application_id = {_APPLICATION}")

    def _connected(self) -> closing[sqlite3.Connection]:
        """A connection for each use, so that none is shared by threads or crosses a fork."""
        address = f"{self.path.as_uri()}?mode=rw"
        return closing(sqlite3.connect(address, timeout=self._patience, uri=True))


def _is_ours(store: sqlite3.Connection) -> bool:
    return bool(store.execute("pragma application_id").fetchone()[0] == _APPLICATION)


def _alike(store: sqlite3.Connection, ours: Floats) -> bytes | None:
    """The first model's sample that is as good as ours."""
    for (sample,) in store.execute("select sample from models order by rowid").fetchall():
        theirs = np.frombuffer(sample, np.float32)
        if len(theirs) == len(ours) and np.linalg.norm(theirs - ours) ** 2 <= 2 - 2 * _SAME_MODEL:
            return bytes(sample)
    return None


@cache
def _warn_once(path: Path, cause: str) -> None:
    logging.getLogger("qpp_search").warning("The embedding cache %s failed: %s.", path, cause)
