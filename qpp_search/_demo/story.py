"""Two weeks in the life of a search box, with a fix and a regression. Each is a real change."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qpp_search import wrap
from qpp_search._demo import corpus
from qpp_search._demo.log import DemoSink
from qpp_search._demo.traffic import SimulatedSearch, simulated_searches
from qpp_search.inputs.template import Template
from qpp_search.reporting._wording import date

if TYPE_CHECKING:
    from opensearchpy import OpenSearch

DAYS = 14
FIX_DAY = 4  # from then on, a hit need not hold every word
REGRESSION_DAY = 10  # from then on, the index lacks these modules
LOST_MODULES = ("csv", "json")

TEMPLATE = Template.for_fields(["title", "text"])
MAPPINGS = {"properties": corpus.MAPPINGS["properties"] | {"module": {"type": "keyword"}}}


def with_modules(documents: Iterable[Mapping[str, str]]) -> list[dict[str, str]]:
    """Each document with its top-level module, to filter on."""
    return [{**document, "module": document["_id"].partition(".")[0]} for document in documents]


class Story:
    """It ends at the last midnight, in UTC."""

    def __init__(self, documents: Sequence[Mapping[str, str]], count: int) -> None:
        midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        start = midnight - timedelta(DAYS)
        self.fixed = start + timedelta(FIX_DAY)
        self.regressed = start + timedelta(REGRESSION_DAY)
        self.seconds_regressed = (midnight - self.regressed).total_seconds()
        self.searches = simulated_searches(documents, count, start, DAYS)

    def description(self) -> str:
        """For the report."""
        return (
            "The searches and verdicts are real, but their times and mix are made up. "
            f"On {date(self.fixed)} the query stopped requiring every word, and on "
            f"{date(self.regressed)} the index lost the modules for CSV and JSON."
        )

    def play(
        self,
        engine: OpenSearch,
        index: str,
        log: Path,
        watch: Callable[[Sequence[SimulatedSearch]], Iterable[SimulatedSearch]] = iter,
    ) -> None:
        """Make and log the searches. `TEMPLATE` and the index are left as on the last day."""
        sink = DemoSink(log, (search.time for search in self.searches))
        parts = groupby(watch(self.searches), lambda search: search.time >= self.regressed)
        for has_regressed, searches in parts:
            if has_regressed:
                _lose_modules(engine, index)
            # A new client has no statistics from before the change. It has no deadline, since an
            # engine that has only just started is slow.
            with wrap(engine, log=sink, deadline=None) as client:
                for search in searches:
                    client.search(index=index, body=self._body(search))

    def _body(self, search: SimulatedSearch) -> dict[str, Any]:
        body = TEMPLATE.body(search.text)
        if search.time < self.fixed:
            body["query"]["multi_match"]["operator"] = "and"
        if search.module:
            only = {"term": {"module": search.module}}
            body["query"] = {"bool": {"must": body["query"], "filter": only}}
        return body


def _lose_modules(engine: OpenSearch, index: str) -> None:
    lost = {"query": {"terms": {"module": LOST_MODULES}}}
    engine.delete_by_query(index=index, body=lost, refresh=True)
    # Deleted documents count in the statistics until they are merged away.
    engine.indices.forcemerge(index=index, max_num_segments=1)
    engine.indices.refresh(index=index)
