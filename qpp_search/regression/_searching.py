"""The gate's requests. All are searches, so the right to search is all that it needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from qpp_search._dsl import Json
from qpp_search._dsl.ranking import is_incomplete
from qpp_search.errors import InputError
from qpp_search.regression._documents import Strings, strings

DEPTH = 10
SAMPLE = 500
MOST_HITS = 1000  # behind an alias, several indices may hold the same id


@dataclass(frozen=True)
class IndexReader:
    """Reads hits, with their whole `_source`, from one index."""

    client: Any
    index: str

    def sample(self) -> list[Strings]:
        """The text of some documents, chosen by a fixed seed."""
        query = {"function_score": {"random_score": {"seed": 1, "field": "_seq_no"}}}
        sources = [strings(hit) for hit in self.hits({"query": query, "size": SAMPLE})]
        if sources and not any(sources):
            raise InputError(
                f"the documents of {self.index!r} have no text in _source, "
                "which is what the gate reads."
            )
        return sources

    def by_ids(self, ids: Sequence[str]) -> list[Json]:
        """Those of them that the index holds."""
        return (
            self.hits({"query": {"ids": {"values": list(ids)}}, "size": MOST_HITS}) if ids else []
        )

    def hits(self, body: Json, **options: str) -> list[Json]:
        """Those of a search."""
        reply = self.client.search(index=self.index, body={**body, "_source": True}, **options)
        self.check(reply)
        hits: list[Json] = reply["hits"]["hits"]
        return hits

    def check(self, reply: Json) -> None:
        """A search that timed out or lost a shard would pass for a worse one."""
        if is_incomplete(reply):
            failures = reply.get("_shards", {}).get("failures", ())
            causes = [failure["reason"].get("reason") for failure in failures]
            cause = causes[0] if causes else "it timed out or lost a shard"
            raise InputError(f"a search on {self.index!r} gave only part of its results: {cause}.")
