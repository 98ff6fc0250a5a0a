"""Reads the typed text out of search bodies that are not being sent."""

import json
import math
from typing import Any

from qpp_search._dsl import Json
from qpp_search._dsl.reasons import PASSING, Unavailable
from qpp_search._dsl.search import Search, SearchRequest
from qpp_search._fetch.caches import Caches
from qpp_search._fetch.dispatch import Dispatch
from qpp_search._fetch.layout import IndexLayout
from qpp_search._fetch.steps import Steps
from qpp_search._fetch.subject import SubjectFinder, subject_of_query
from qpp_search._fetch.survey import survey
from qpp_search._fetch.top_ranking import TopRanking
from qpp_search._sending.cluster import Cluster
from qpp_search._sending.drivers import Threads, run_now
from qpp_search._sending.run import Run
from qpp_search.errors import InputError
from qpp_search.predictors.definition import Needs

_TIMEOUT = 60.0


class TextFinder:
    """Asks the index what its fields are like, as `wrap` does, and sends none of the searches."""

    def __init__(self, client: Any, index: str) -> None:
        self.index = index
        self._cluster = Cluster(client, _TIMEOUT)
        self._driver = Threads(frozenset(node.address for node in self._cluster.sender.nodes()))
        self._known: IndexLayout | None = None

    def indices(self) -> list[str]:
        """The names of those that the alias or pattern stands for."""
        return list(self._layout().indices)

    def text(self, body: Json) -> str | None:
        """None if it has none, asks for no hits, or if the text may be a filter's value."""
        search = self._search(body)
        if search.skip:
            return None
        layout, told = self._layout(), search.ubi.get("user_query")
        if layout.problem:
            subject = subject_of_query(search.parsed, told)
        else:
            subject = SubjectFinder(layout, search.parsed, None).find(told)
            if subject.unsurveyed:
                self._run(survey(layout, subject.unsurveyed, labels=True))
                subject = SubjectFinder(layout, search.parsed, None).find(told)
        return subject.text if subject.is_sure else None

    def close(self) -> None:
        """Close our connections."""
        self._cluster.sender.close()
        self._driver.rest()

    def _search(self, body: Json) -> Search:
        return Search(SearchRequest(self.index, {}, json.dumps(body).encode(), multi=False))

    def _layout(self) -> IndexLayout:
        if self._known is None:
            top = TopRanking(self._search({}), Needs())
            layout, _ = self._run(Caches().layout(self._cluster.caller.identity, top, False))
            if layout.problem and layout.problem.code in PASSING:
                raise self._unreadable(layout.problem)
            self._known = layout
        return self._known

    def _run[T](self, steps: Steps[T]) -> T:
        results: list[T] = []

        def keeping() -> Steps[None]:
            results.append((yield from steps))

        caller = self._cluster.caller
        rounds = Dispatch(caller.identity, None, None, False, False).rounds(keeping())
        try:
            run = Run(rounds, caller, self._cluster.sender, self._driver, _TIMEOUT)
            run_now(run.finish(math.inf))
        except Unavailable as problem:
            raise self._unreadable(problem) from None
        return results[0]

    def _unreadable(self, problem: Unavailable) -> InputError:
        why = problem.as_reason()["message"]
        return InputError(f"the fields of {self.index!r} cannot be read. {why}")
