"""Elasticsearch's ways to combine searches, as the one query that finds the same documents."""

from typing import Any

from qpp_search._dsl import Json
from qpp_search._dsl.source import as_list

RANKERS = ("knn", "retriever", "rank", "sub_searches")
_SETTINGS = ("sort", "terminate_after", "search_after")
_REORDERING = ("rescorer", "pinned", "diversify", "text_similarity_reranker")


class Retrieval:
    """The query is only read, and never sent."""

    def __init__(self, query: Any, body: Json) -> None:
        self.rescorers: list[Json] = [*as_list(body.get("rescore"))]
        self.reranked: list[Any] = []  # the text that each reranker is given
        # Those of the search that a retriever has taken over.
        lone = (body.get("retriever") or {}).get("standard", {})
        self.settings = {key: lone[key] for key in _SETTINGS if key in lone}
        sides = [
            *as_list(query),
            *({"knn": each} for each in as_list(body.get("knn"))),
            *(each.get("query") for each in as_list(body.get("sub_searches"))),
            *map(self._retriever, as_list(body.get("retriever"))),
        ]
        self.query = _fused(sides) if len(sides) > 1 else next(iter(sides), None)

    def _retriever(self, retriever: Json) -> Json:
        ((kind, spec),) = retriever.items()
        self.settings |= {"min_score": spec["min_score"]} if "min_score" in spec else {}
        if kind == "knn":
            return retriever
        self.rescorers += as_list(spec.get("rescore"))
        if kind == "text_similarity_reranker":
            self.reranked.append(spec.get("inference_text"))
        # An entry with a weight holds its retriever under a key.
        listed = (each.get("retriever", each) for each in as_list(spec.get("retrievers")))
        inner = list(map(self._retriever, [*listed, *as_list(spec.get("retriever"))]))
        if kind == "standard":
            inner = [spec.get("query") or {"match_all": {}}]
        elif kind == "rule":
            rules = {key: spec.get(key) for key in ("ruleset_ids", "match_criteria")}
            inner = [{"rule": rules | {"organic": _fused(inner)}}]
        elif kind in ("rrf", "linear") and "query" in spec:
            words = {key: spec[key] for key in ("query", "fields") if key in spec}
            inner = [{"multi_match": words}, {"semantic": {"field": "*", "query": spec["query"]}}]
        elif kind not in ("rrf", "linear", *_REORDERING):
            inner = [{"bool": {"must": [_fused(inner), {"unknown_retriever": {}}]}}]
        return {"bool": {"must": _fused(inner), "filter": as_list(spec.get("filter"))}}


def _fused(sides: list[Json]) -> Json:
    return sides[0] if len(sides) == 1 else {"hybrid": {"queries": sides}}
