"""Gets the vectors of a query and its hits, on threads of its own so that a search can move on."""

from concurrent.futures import Future
from contextvars import copy_context
from functools import partial

import numpy as np

from qpp_search._dsl.reasons import Unavailable
from qpp_search._fetch.lru import Cache
from qpp_search._model.embedder import Embedder
from qpp_search._model.vector_file import VectorFile, key_of
from qpp_search._runtime.pool import Pool
from qpp_search._runtime.process import on_real_thread, per_process
from qpp_search.predictors._evidence import Meaning
from qpp_search.predictors._geometry import Floats

Outcome = Meaning | Unavailable

MEGABYTES = 64
_QUICK_TEXTS = 2
_MOST_WAITING = 32  # searches, of those that nobody would wait for to the end
_STORED = np.float16  # half the memory, and it moves a cosine by under .001


class _Workplace:
    """What one process has of an embedder."""

    def __init__(self) -> None:
        self.vectors: Cache[Floats] = Cache(MEGABYTES)
        # Apart, so that a search whose hits are cached never waits behind one whose hits are new.
        self.lookups, self.new_hits = Pool("embed", 2), Pool("embed-hits", 1)


class Embedding:
    """An embedder and its caches. They go by content, so all users can share them."""

    def __init__(self, embedder: Embedder, file: VectorFile | None) -> None:
        self._embedder, self._file = embedder, file
        self._here = per_process(_Workplace)

    def start(self, texts: list[str], waits: bool) -> Future[Outcome]:
        """`texts` are the query and then its hits. Unless the caller `waits`, it may be refused."""
        future = Future[Outcome]()
        future.set_running_or_notify_cancel()  # it goes on when its search has stopped waiting
        self._queue(
            self._here().lookups, partial(self._look_up, texts, future, waits), future, waits
        )
        return future

    def fill(self, texts: list[str]) -> int:
        """Put the hits' vectors in the file. Gives how many it lacked."""
        assert self._file
        wanted, model = {key_of(text): text for text in texts}, self._embedder.identity
        held = self._file.get(model, list(wanted))
        new = self._embedded({key: text for key, text in wanted.items() if key not in held})
        self._file.put(model, {key: vector.tobytes() for key, vector in new.items()})
        return len(new)

    def _queue(self, pool: Pool, work: partial[None], future: Future[Outcome], waits: bool) -> None:
        def run() -> None:
            try:
                context.run(work)
            except Exception as error:
                future.set_result(Unavailable("embedder_failed", type(error).__name__))

        context = copy_context()
        if waits or pool.waiting < _MOST_WAITING:
            pool.submit(run)
        else:
            future.set_result(Unavailable("embedding_pending"))

    def _look_up(self, texts: list[str], future: Future[Outcome], waits: bool) -> None:
        keys = list(map(key_of, texts))
        known = self._known(keys, {})
        finish = partial(self._finish, texts, keys, known, future)
        if len(set(keys)) - len(known) <= _QUICK_TEXTS:
            finish()
        else:
            self._queue(self._here().new_hits, finish, future, waits)

    def _finish(
        self,
        texts: list[str],
        keys: list[bytes],
        known: dict[bytes, Floats],
        future: Future[Outcome],
    ) -> None:
        # Another search may have embedded some while this one waited.
        known = self._known(keys, known, from_file=False)
        new = self._embedded({k: t for k, t in zip(keys, texts, strict=True) if k not in known})
        for key, vector in new.items():
            self._here().vectors.put(key, vector)
        vectors = np.array([new[key] if key in new else known[key] for key in keys], np.float32)
        meaning = on_real_thread(self._embedder.meaning, texts, vectors)
        if self._file and (hits := {key: new[key].tobytes() for key in keys[1:] if key in new}):
            with self._file.tolerated():  # what users typed stays out of the file
                on_real_thread(self._file.put, self._embedder.identity, hits)
        future.set_result(meaning)

    def _known(
        self, keys: list[bytes], before: dict[bytes, Floats], from_file: bool = True
    ) -> dict[bytes, Floats]:
        memory = self._here().vectors
        found = zip(keys, memory.get_many(keys), strict=True)
        known = before | {key: vector for key, vector in found if vector is not None}
        if self._file and from_file and (lacking := [key for key in keys[1:] if key not in known]):
            with self._file.tolerated():
                stored = on_real_thread(self._file.get, self._embedder.identity, lacking)
                for key, vector in stored.items():
                    known[key] = np.frombuffer(vector, _STORED)
                    memory.put(key, known[key])
        return known

    def _embedded(self, texts: dict[bytes, str]) -> dict[bytes, Floats]:
        vectors = on_real_thread(self._embedder.vectors, list(texts.values())) if texts else ()
        return {key: vector.astype(_STORED) for key, vector in zip(texts, vectors, strict=True)}
