"""Searches of one identity, which share their rounds of requests."""

import math
import time
from concurrent.futures import Future
from typing import Any

from msgspec import json

from qpp_search._dsl.ranking import served_hits
from qpp_search._dsl.reasons import Unavailable, internal_error
from qpp_search._dsl.search import snapshot
from qpp_search._fetch.caches import Caches
from qpp_search._fetch.steps import Steps, together
from qpp_search._model.features.meaning import EMBEDDED
from qpp_search._scoring.app_search import AppSearch
from qpp_search._scoring.collector import EvidenceCollector
from qpp_search._scoring.embedding import Outcome, Patience
from qpp_search._scoring.options import Options
from qpp_search._scoring.result import ScoredSearch, empty_block
from qpp_search._scoring.scoring import score
from qpp_search._sending.run import Rounds

_GRACE = 0.03  # past the deadline, for the arithmetic on what has arrived
_QUICK_HITS = 100  # more take long enough to belong outside an event loop
_LATE = Unavailable("deadline", "whole")


class SearchBatch:
    """Runs each stage for all of its searches. A fault of ours in one search stays there."""

    def __init__(
        self,
        searches: list[AppSearch],
        options: Options,
        caches: Caches,
        hold: Unavailable | None = None,
    ) -> None:
        """With `hold`, no request is sent, for that reason."""
        self.searches = searches
        self.hold = hold
        self.ends = math.inf  # when the deadline passes
        self._options = options
        self.caches = caches
        shed = hold if hold and hold.code == "shed" else None
        # Each collector, and what has stopped it from outside.
        self._faults: dict[EvidenceCollector, list[Unavailable]] = {
            EvidenceCollector(search, options, caches, shed): [] for search in searches
        }
        self.serve(math.inf)  # if they have come, no request asks for what a page holds

    @property
    def collectors(self) -> list[EvidenceCollector]:
        """One for each search."""
        return list(self._faults)

    @property
    def is_slow(self) -> bool:
        """Whether `score` may take more than a few milliseconds."""
        hits = sum(collector.top.hit_depth for collector in self._faults if not collector.skip)
        return hits > (0 if self._options.judge else _QUICK_HITS)

    def serve(self, ends: float) -> None:
        """Hand over the app's responses. `ends` is the time at which the deadline passes."""
        self.ends = ends
        for collector in self._faults:
            collector.top.response = collector.sent.response

    def repeated(self, ends: float) -> SearchBatch:
        """The same searches from the start. Responses are copied, as the app may change them."""
        again = SearchBatch(self.searches, self._options, self.caches)
        again.ends = ends
        for collector in again._faults:
            collector.top.response = json.decode(snapshot(collector.sent.response))
        return again

    def collect(self) -> Steps[Any]:
        """The steps of all collectors, side by side."""
        return together(map(self._collect_one, self._faults))

    def contained(self, rounds: Rounds) -> Rounds:
        """The same rounds. If our own code fails in them, every search says so."""
        try:
            yield from rounds
        except Exception as error:
            for faults in self._faults.values():
                faults.append(internal_error(error))

    def embed(self) -> list[Future[Outcome]]:
        """Start the embedder on each search that has its texts, and can use their meaning."""
        options, jobs = self._options, []
        patience = Patience.ENDLESS if self.ends == math.inf else Patience.TO_THE_DEADLINE
        if options.background and options.deadline == "auto":  # the next searches would expire
            patience = Patience.NONE
        for found in (collector.found for collector in self._faults):
            text, embedding = found.subject.text, options.embedding
            if embedding and text and found.hit_texts and found.repeatable:
                texts = [text, *found.hit_texts[:EMBEDDED]]
                found.meaning = embedding.start(texts, patience)
                jobs.append(found.meaning)
        return jobs

    def score(self) -> None:
        """Give each search its result, from what has been collected."""
        for number, (collector, faults) in enumerate(self._faults.items()):
            # The first is always worked out: it is one search's arithmetic, on what is paid for.
            late = number > 0 and not self._options.judge and self._is_overdue(collector)
            sent = collector.sent
            try:
                sent.scored = score(collector, self._options, faults + [_LATE] * late, not late)
            except Exception as error:
                block = empty_block(self._options, internal_error(error))
                sent.scored = ScoredSearch(block, sent.call.timestamp, sent.index)

    def _collect_one(self, collector: EvidenceCollector) -> Steps[None]:
        steps, replies = collector.collect(), None
        try:
            while not (
                replies is not None and len(self._faults) > 1 and self._is_overdue(collector)
            ):
                replies = yield steps.send(replies)  # type: ignore[arg-type]
            self._faults[collector].append(_LATE)
        except StopIteration:
            pass
        except Exception as error:
            self._faults[collector].append(internal_error(error))

    def _is_overdue(self, collector: EvidenceCollector) -> bool:
        """One that is skipped, or has no hits, never is: its block costs nothing."""
        late = time.monotonic() > self.ends + _GRACE and not (self.hold or collector.skip)
        return late and bool(served_hits(collector.top.response or {}))
