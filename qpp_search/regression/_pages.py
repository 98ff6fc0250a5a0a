"""What a user gets for one query: the hits of a body that we send, or the application's own."""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise, starmap
from typing import Any

from qpp_search._dsl import Json
from qpp_search._dsl.relations import Relations
from qpp_search._dsl.search import Search, SearchRequest
from qpp_search._dsl.typed_text import Wording
from qpp_search.regression._documents import HitText, strings, text_of
from qpp_search.regression._searching import DEPTH, MOST_HITS, IndexReader

_UNUSED = ("aggs", "aggregations", "explain", "highlight", "profile", "stored_fields", "suggest")
_SAME_SCORE = 1e-6  # scaling a boost can move a score by its last bit


class Page:
    """The application's own results. Their text is read from the index."""

    by_meaning = False  # as far as we can see

    def __init__(self, reader: IndexReader, fields: Collection[str]) -> None:
        self._reader, self._fields = reader, fields
        self.ranking: list[HitText] = []

    @classmethod
    def of_results(
        cls, reader: IndexReader, fields: Collection[str], results: Sequence[Mapping[str, Any]]
    ) -> Page:
        """A repeat fills no place, and an id that the index lacks has no text."""
        first = {(hit.get("_index"), hit["_id"]): hit for hit in reversed(results)}
        shown = [hit for hit in results if first.pop((hit.get("_index"), hit["_id"]), None)][:DEPTH]
        sources: dict[tuple[str | None, str], Any] = {}
        for hit in sorted(reader.by_ids([hit["_id"] for hit in shown]), key=_address, reverse=True):
            sources[_address(hit)] = sources[None, hit["_id"]] = hit.get("_source")
        page = cls(reader, fields)
        hits = [
            {**hit, "_source": sources.get(_address(hit), sources.get((None, hit["_id"])))}
            for hit in shown
        ]
        # If the engine scored them all alike, as under a filter, the order is the application's.
        is_unranked = all(starmap(_is_tie, pairwise(hits)))
        page.ranking = list(map(page._document, hits)) if is_unranked else page._in_order(hits)
        return page

    def deeper(self, size: int) -> list[HitText] | None:
        """The same ranking, further down. None if it has ended, or cannot be had."""
        return None

    def documents(self, ids: Sequence[str]) -> list[HitText]:
        """Those of these ids that the index still holds, read as this page's hits are."""
        return list(map(self._document, self._whole(self._reader.by_ids(ids))))

    def _whole(self, hits: list[Json]) -> list[Json]:
        return hits

    def _in_order(self, hits: list[Json]) -> list[HitText]:
        """Ties are put in an order that does not depend on how the index was built."""
        groups: list[list[HitText]] = []
        for above, hit in zip([None, *hits], hits, strict=False):
            if not (above and _is_tie(above, hit)):
                groups.append([])
            groups[-1].append(self._document(hit))
        for group in groups:
            if len(group) > 1:
                group.sort(key=lambda document: (document.digest, document.id))
                group[1:] = [replace(document, tied=True) for document in group[1:]]
        return [document for group in groups for document in group]

    def _document(self, hit: Json) -> HitText:
        return HitText(hit["_id"], text_of(strings(hit), self._fields))


class SearchedPage(Page):
    """The hits of a search body, from its own `from`, and down to its own `size` or to ten."""

    def __init__(
        self, reader: IndexReader, fields: Collection[str], query: str, body: Json
    ) -> None:
        super().__init__(reader, fields)
        self._query = query
        self._body = {key: value for key, value in body.items() if key not in _UNUSED}
        raw = json.dumps(self._body, default=str).encode()
        self._search = search = Search(SearchRequest("", {}, raw, multi=False))
        self.by_meaning = search.parsed.by_meaning
        self._size = search.size
        # The size of a hybrid or reranked search changes its order, so that one keeps its own.
        self.ranking = self._ranked(min(self._size, DEPTH) if search.is_repeatable else self._size)
        del self.ranking[DEPTH:]

    def deeper(self, size: int) -> list[HitText] | None:
        is_full = len(self.ranking) >= min(self._size, DEPTH)
        return self._ranked(size) if is_full and self._search.is_repeatable else None

    def _ranked(self, size: int) -> list[HitText]:
        # With index-wide statistics the shard count moves no score. Hybrid queries refuse them.
        options = {"search_type": "dfs_query_then_fetch"} if self._search.is_repeatable else {}
        hits = self._reader.hits(self._body | {"size": size}, **options)
        return self._in_order(self._whole(hits[:size]))

    def _whole(self, hits: list[Json]) -> list[Json]:
        """Each `_source` gains the text of the relatives that the query finds."""
        wording = Wording(self._query)
        joined = (c for c in self._search.parsed.clauses if c.place.relations and c.may_be_typed)
        chains = [(c.place.relations, self._fields) for c in joined if wording.is_in(c)]
        if not (hits and chains):
            return hits
        relations = Relations(chains)
        body = {"query": relations.query(hit["_id"] for hit in hits), "size": MOST_HITS}
        texts = {
            _address(hit): relations.texts(hit, self._query) for hit in self._reader.hits(body)
        }
        return [hit | {"_source": [hit.get("_source"), texts.get(_address(hit))]} for hit in hits]


def _address(hit: Mapping[str, Any]) -> tuple[str, str]:
    return hit.get("_index") or "", hit["_id"]


def _is_tie(above: Json, hit: Json) -> bool:
    if "sort" in hit:
        return bool(hit["sort"] == above.get("sort"))
    scores = above.get("_score"), hit.get("_score")
    return None not in scores and math.isclose(above["_score"], hit["_score"], rel_tol=_SAME_SCORE)
