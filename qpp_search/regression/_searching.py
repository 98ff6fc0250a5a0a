"""The gate's requests. All are searches, so the right to search is all that it needs."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from qpp_search._dsl import Json
from qpp_search._dsl.ranking import is_incomplete
from qpp_search._dsl.relations import Relations
from qpp_search._dsl.typed_text import Wording
from qpp_search.errors import InputError
from qpp_search.inputs.template import Template
from qpp_search.regression._documents import HitText, Strings, strings, text_of

DEPTH = 10
SAMPLE = 500

_UNUSED = ("aggs", "aggregations", "explain", "highlight", "profile", "stored_fields", "suggest")
_MOST_HITS = 1000  # behind an alias, several indices may hold the same id
_SAME_SCORE = 1e-6  # scaling a boost can move a score by its last bit


@dataclass(frozen=True)
class RankingReader:
    """Reads rankings and documents from one index."""

    client: Any
    index: str
    template: Template

    @cached_property
    def is_repeatable(self) -> bool:
        """Whether the search is sure to rank alike when asked in another way."""
        return self.template.as_search().is_repeatable

    @cached_property
    def _has_relatives(self) -> bool:
        return any(clause.place.relations for clause in self.template.typed_clauses())

    def sample(self) -> list[Strings]:
        """The text of some documents, chosen by a fixed seed."""
        query = {"function_score": {"random_score": {"seed": 1, "field": "_seq_no"}}}
        sources = [strings(hit) for hit in self._hits({"query": query, "size": SAMPLE})]
        if sources and not any(sources):
            raise InputError(
                f"the documents of {self.index!r} have no text in _source, "
                "which is what the gate reads."
            )
        return sources

    def ranking(self, query: str, fields: Collection[str], size: int = DEPTH) -> list[HitText]:
        """The hits. Ties are put in an order that does not depend on how the index was built."""
        body = self.template.body(query, size)
        body = {key: value for key, value in body.items() if key not in _UNUSED}
        # With index-wide statistics the shard count moves no score. Hybrid queries refuse them.
        options = {"search_type": "dfs_query_then_fetch"} if self.is_repeatable else {}
        hits = self._with_relatives(self._hits(body, **options)[:size], query, fields)
        groups: list[list[HitText]] = []
        for above, hit in zip([None, *hits], hits, strict=False):
            if not (above and _is_tie(above, hit)):
                groups.append([])
            groups[-1].append(_document(hit, fields))
        for group in groups:
            if len(group) > 1:
                group.sort(key=lambda document: (document.digest, document.id))
                group[1:] = [replace(document, tied=True) for document in group[1:]]
        return [document for group in groups for document in group]

    def documents(self, ids: Sequence[str], query: str, fields: Collection[str]) -> list[HitText]:
        """Those of these ids that the index still holds, read as hits of `query` would be."""
        body = {"query": {"ids": {"values": list(ids)}}, "size": _MOST_HITS}
        hits = self._with_relatives(self._hits(body), query, fields) if ids else []
        return [_document(hit, fields) for hit in hits]

    def _with_relatives(self, hits: list[Json], query: str, fields: Collection[str]) -> list[Json]:
        """The same hits. Each `_source` gains the text of the relatives that `query` finds."""
        if not (hits and self._has_relatives):
            return hits
        clauses = Template(self.template.body(query)).as_search().parsed.clauses
        wording = Wording(query)
        typed = (c for c in clauses if c.may_be_typed and wording.is_in(c))
        relations = Relations((c.place.relations, fields) for c in typed if c.place.relations)
        body = {"query": relations.query(hit["_id"] for hit in hits), "size": _MOST_HITS}
        texts = {_address(hit): relations.texts(hit, query) for hit in self._hits(body)}
        return [hit | {"_source": [hit.get("_source"), texts.get(_address(hit))]} for hit in hits]

    def _hits(self, body: Json, **options: str) -> list[Json]:
        reply = self.client.search(index=self.index, body={**body, "_source": True}, **options)
        if is_incomplete(reply):
            failures = reply["_shards"].get("failures", ())
            causes = [failure["reason"].get("reason") for failure in failures]
            cause = causes[0] if causes else "it timed out or lost a shard"
            raise InputError(f"a search on {self.index!r} gave only part of its results: {cause}.")
        hits: list[Json] = reply["hits"]["hits"]
        return hits


def _address(hit: Json) -> tuple[str, str]:
    return hit["_index"], hit["_id"]


def _document(hit: Json, fields: Collection[str]) -> HitText:
    return HitText(hit["_id"], text_of(strings(hit), fields))


def _is_tie(above: Json, hit: Json) -> bool:
    if "sort" in hit:
        return bool(hit["sort"] == above["sort"])
    scores = above.get("_score"), hit.get("_score")
    return None not in scores and math.isclose(above["_score"], hit["_score"], rel_tol=_SAME_SCORE)
