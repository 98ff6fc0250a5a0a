"""Gets the vectors of a query and its hits, on threads of its own so that a search can move on."""

import atexit
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from dataclasses import dataclass, field
from enum import Enum, auto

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
PENDING = Unavailable("embedding_pending")
_QUICK_TEXTS = 2
_MOST_WAITING = 32  # searches, of those that nobody would wait for to the end
_STORED = np.float16  # half the memory, and it moves a cosine by under .001
_LOOKUPS = 3
_AT_EXIT = 5.0  # seconds


class Patience(Enum):
    """How long a search would wait for the vectors of new hits."""

    NONE = auto()
    TO_THE_DEADLINE = auto()
    ENDLESS = auto()


class _Workplace:
    """What all embedders of a process share."""

    def __init__(self) -> None:
        self.vectors: Cache[Floats] = Cache(MEGABYTES)
        # Apart, so that a search whose hits are cached never waits behind one whose hits are new.
        self.lookups, self.new_hits = Pool("embed", _LOOKUPS), Pool("embed-hits", 1)
        self.turns = threading.Semaphore(_LOOKUPS + 1)
        self.is_closed = False

    def close(self) -> None:
        """A thread that is inside a model when Python ends would abort the process."""
        self.is_closed = True
        all(self.turns.acquire(timeout=_AT_EXIT) for _ in range(_LOOKUPS + 1))


_here = per_process(_Workplace)
atexit.register(lambda: _here().close())


@dataclass
class _Job:
    """The vectors of one search."""

    texts: list[str]  # the query, and then its hits
    patience: Patience
    outcome: Future[Outcome] = field(default_factory=Future)
    keys: list[bytes] = field(default_factory=list)
    known: dict[bytes, Floats] = field(default_factory=dict)

    def tell(self, outcome: Outcome) -> None:
        """Only the first counts."""
        if not self.outcome.done():
            self.outcome.set_result(outcome)


class Embedding:
    """An embedder and its caches. They go by content, so all users can share them."""

    def __init__(self, embedder: Embedder, file: VectorFile | None) -> None:
        self._embedder, self._file = embedder, file
        self._owner = embedder, file and file.path  # of its vectors in memory

    def start(self, texts: list[str], patience: Patience) -> Future[Outcome]:
        """`texts` are the query and then its hits. The work goes on if the search stops waiting."""
        job = _Job(texts, patience)
        job.outcome.set_running_or_notify_cancel()
        self._queue(_here().lookups, self._look_up, job)
        return job.outcome

    def fill(self, texts: list[str]) -> int:
        """Put the hits' vectors in the file. Gives how many it lacked."""
        assert self._file
        wanted = {key_of(text): text for text in texts}
        held = self._file.get(list(wanted))
        new = self._embedded({key: text for key, text in wanted.items() if key not in held})
        self._file.put({key: vector.tobytes() for key, vector in new.items()})
        return len(new)

    def _queue(self, pool: Pool, work: Callable[[_Job], None], job: _Job) -> None:
        def run() -> None:
            with here.turns:
                try:
                    job.tell(PENDING) if here.is_closed else context.run(work, job)
                except Exception as error:
                    job.tell(Unavailable("embedder_failed", type(error).__name__))

        context, here = copy_context(), _here()
        has_room = job.patience is Patience.ENDLESS or pool.waiting < _MOST_WAITING
        if has_room and not here.is_closed:
            pool.submit(run)
        else:
            job.tell(PENDING)

    def _look_up(self, job: _Job) -> None:
        job.keys, slow = list(map(key_of, job.texts)), _here().new_hits
        self._recall(job)
        if self._file and (lacking := [key for key in job.keys[1:] if key not in job.known]):
            with self._file.tolerated():
                stored = on_real_thread(self._file.get, lacking)
                self._keep(job, {key: np.frombuffer(each, _STORED) for key, each in stored.items()})
        if len(set(job.keys)) - len(job.known) <= _QUICK_TEXTS:
            self._finish(job)
            return
        is_hopeless = job.patience is Patience.TO_THE_DEADLINE and slow.waiting
        if is_hopeless or job.patience is Patience.NONE:
            job.tell(PENDING)
        self._queue(slow, self._finish, job)

    def _finish(self, job: _Job) -> None:
        self._recall(job)  # another search may have embedded some while this one waited
        texts = zip(job.keys, job.texts, strict=True)
        new = self._embedded({key: text for key, text in texts if key not in job.known})
        self._keep(job, new)
        vectors = np.array([job.known[key] for key in job.keys], np.float32)
        meaning = on_real_thread(self._embedder.meaning, job.texts, vectors)
        if job.patience is not Patience.ENDLESS:
            job.tell(meaning)
        if self._file and (hits := {key: new[key].tobytes() for key in job.keys[1:] if key in new}):
            with self._file.tolerated():  # what users typed stays out of the file
                on_real_thread(self._file.put, hits)
        job.tell(meaning)

    def _recall(self, job: _Job) -> None:
        lacking = [key for key in job.keys if key not in job.known]
        found = _here().vectors.get_many((self._owner, key) for key in lacking)
        job.known |= {key: v for key, v in zip(lacking, found, strict=True) if v is not None}

    def _keep(self, job: _Job, vectors: dict[bytes, Floats]) -> None:
        job.known |= vectors
        for key, vector in vectors.items():
            _here().vectors.put((self._owner, key), vector)

    def _embedded(self, texts: dict[bytes, str]) -> dict[bytes, Floats]:
        vectors = on_real_thread(self._embedder.vectors, list(texts.values())) if texts else ()
        return {key: vector.astype(_STORED) for key, vector in zip(texts, vectors, strict=True)}
