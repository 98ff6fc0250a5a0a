"""Gives fixes to the searches of a batch, as far as there is time and room."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from qpp_search._dsl.reasons import PASSING, Unavailable, internal_error
from qpp_search._fetch.steps import Steps, together
from qpp_search._scoring.batch import SearchBatch
from qpp_search._scoring.fixes.repair import Repair
from qpp_search._scoring.fixes.trial import Trials
from qpp_search._scoring.options import Options
from qpp_search._scoring.result import ScoredSearch

_AT_ONCE = 4  # searches of one client; more would hold up the verdicts of others
_LEAST_TIME = 0.01  # seconds


class Fixer:
    """One client's. A search whose fixes were cut short keeps its verdict, and says why."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._for_trials = options.for_trials()
        self._room = threading.Semaphore(_AT_ONCE)

    @contextmanager
    def working_on(self, batch: SearchBatch, ends: float) -> Iterator[Steps[Any] | None]:
        """The steps to send in the `with` block, or None if no search needs any."""
        started: list[Repair] = []
        taken = 0
        try:
            for repair in self._wanted(batch):
                if ends - time.monotonic() < _LEAST_TIME:
                    _cut_short(repair.scored, Unavailable("deadline", "fix"))
                elif ends == math.inf:  # whoever sets no deadline would rather wait
                    started.append(repair)
                elif self._room.acquire(blocking=False):
                    taken += 1
                    started.append(repair)
                else:
                    _cut_short(repair.scored, Unavailable("fixes_shed"))
            yield together(map(_contained, started)) if started else None
        finally:
            if taken:
                self._room.release(taken)

    def _wanted(self, batch: SearchBatch) -> Iterator[Repair]:
        for collector in batch.collectors:
            scored = collector.sent.scored
            # A search that calls a model is never repeated, so no fix of it can be tried.
            if not (scored and collector.layout and collector.found.repeatable):
                continue
            if scored.block["difficulty"] is None:
                continue
            try:
                trials = Trials(collector, self._for_trials, batch.caches)
                if (repair := Repair(trials, scored, self._options.relax)).is_needed:
                    yield repair
            except Exception as error:
                _cut_short(scored, internal_error(error))


def _contained(repair: Repair) -> Steps[None]:
    try:
        if problem := (yield from repair.steps()):
            _cut_short(repair.scored, problem)
    except Exception as error:
        _cut_short(repair.scored, internal_error(error))


def _cut_short(scored: ScoredSearch, problem: Unavailable) -> None:
    block = scored.block
    if block["reason"] is None:
        block["status"], block["reason"] = "partial", problem.as_reason()
    if problem.code in {*PASSING, "internal_error"}:
        scored.lease = None  # so that the next such search tries again
