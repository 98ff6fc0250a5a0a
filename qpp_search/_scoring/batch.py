"""The searches in some calls of one identity, which share their rounds of requests."""

import math
import time
from concurrent.futures import Future
from typing import Any

from msgspec import json

from qpp_search._dsl import Json
from qpp_search._dsl.call import AppCall
from qpp_search._dsl.endpoints import responses_in
from qpp_search._dsl.ranking import served_hits
from qpp_search._dsl.reasons import Unavailable, internal_error
from qpp_search._dsl.search import Search, snapshot, split_call
from qpp_search._fetch.caches import Caches
from qpp_search._fetch.steps import Steps, together
from qpp_search._model.features.meaning import EMBEDDED
from qpp_search._scoring.collector import EvidenceCollector
from qpp_search._scoring.embedding import Outcome, Patience
from qpp_search._scoring.options import Options
from qpp_search._scoring.result import ScoredSearch, empty_block
from qpp_search._scoring.scoring import score
from qpp_search._sending.run import Rounds

_GRACE = 0.03  # past the deadline, for the arithmetic on what has arrived
_QUICK_HITS = 200  # more take long enough to belong outside an event loop
_LATE = Unavailable("deadline", "whole")


class SearchBatch:
    """Runs each stage for all of its searches. A fault of ours in one search stays there."""

    def __init__(self, calls: list[AppCall], options: Options, caches: Caches) -> None:
        self.calls = calls
        self.identity = calls[0].caller.identity
        self.ends = math.inf  # when the deadline passes
        self._options = options
        self._caches = caches
        self._by_call = [
            [EvidenceCollector(search, call, options, caches) for search in _searches(call)]
            for call in calls
        ]
        # Each collector, and what has stopped it from outside.
        self._faults: dict[EvidenceCollector, list[Unavailable]] = {
            collector: [] for collectors in self._by_call for collector in collectors
        }
        self._unpaired: list[Json] = []

    @property
    def is_slow(self) -> bool:
        """Whether `score` may take more than a few milliseconds."""
        hits = sum(collector.top.hit_depth for collector in self._faults)
        return self._options.judge is not None or hits > _QUICK_HITS

    def serve(self, replies: list[object], ends: float) -> None:
        """Take the replies to the app's calls, and the time at which the deadline passes."""
        self._served, self._replies, self.ends = time.monotonic(), replies, ends
        for call, collectors, reply in zip(self.calls, self._by_call, replies, strict=True):
            responses = responses_in(reply, call.path)
            if len(responses) != len(collectors):  # `filter_path` can drop items: which is unknown
                self._unpaired += responses
                responses = [{"error": None} for _ in collectors]
            for collector, response in zip(collectors, responses, strict=True):
                collector.top.serve(response)

    def repeated(self, ends: float) -> "SearchBatch":
        """The same searches from the start. The replies are copied, as the app may change them."""
        again = SearchBatch(self.calls, self._options, self._caches)
        again.serve([json.decode(snapshot(reply)) for reply in self._replies], ends)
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

    def score(self) -> list[ScoredSearch]:
        """A result for each search, from what has been collected."""
        scored: list[ScoredSearch] = []
        for collector, faults in self._faults.items():
            # The first is always worked out: it is one search's arithmetic, on what is paid for.
            late = bool(scored) and not self._options.judge and self._is_overdue(collector)
            try:
                scored.append(score(collector, self._options, faults + [_LATE] * late, not late))
            except Exception as error:
                block = empty_block(self._options, internal_error(error))
                scored.append(ScoredSearch(block, collector.call.timestamp, collector.search.index))
        return scored

    def attach(self, scored: list[ScoredSearch]) -> None:
        """Put each block in its response."""
        took_ms = round((time.monotonic() - self._served) * 1000, 3)
        for collector, search in zip(self._faults, scored, strict=True):
            assert collector.top.response is not None
            search.block["took_ms"] = took_ms
            collector.top.response["qpp"] = search.block
        for response in self._unpaired:
            response["qpp"] = empty_block(self._options, Unavailable("no_ranking"))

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
        """A search with no hits never is: its verdict costs nothing."""
        late = time.monotonic() > self.ends + _GRACE
        return late and bool(served_hits(collector.top.response or {}))


def _searches(call: AppCall) -> list[Search]:
    try:
        return list(split_call(call.path, call.params, call.body))
    except (ValueError, AttributeError):
        return []  # an `_msearch` that the engine will refuse too
