"""The top hits, and what they hold of their documents: in the hit itself, or fetched."""

from dataclasses import dataclass

import numpy as np

from qpp_search._dsl import Json
from qpp_search._dsl.mapping import Field, address
from qpp_search._dsl.reasons import Unavailable, from_error
from qpp_search._dsl.source import SourceFilter, texts_at, values_at
from qpp_search._fetch.steps import Call, Steps, ask
from qpp_search._fetch.text_fields import TextField
from qpp_search.predictors._geometry import Floats


@dataclass
class TopHits:
    """The best hits, in rank order."""

    hits: list[Json]
    kept: SourceFilter  # what the search let them keep of `_source`

    def __getitem__(self, ranks: slice) -> TopHits:
        return TopHits(self.hits[ranks], self.kept)

    def through(self, alias: str | None) -> TopHits:
        """The same hits, whose documents are asked for by that name."""
        return TopHits([hit | {"_alias": alias} for hit in self.hits], self.kept) if alias else self


def holds(kept: SourceFilter, field: Field) -> bool:
    """Whether hits under this filter hold all of the field's text."""
    return field.in_source and all(map(kept.keeps, field.sources))


def is_current(hit: Json, found: bool | None, version: int | None) -> bool:
    """Whether a document fetched by id is still the one that was ranked."""
    return bool(found) and hit.get("_version") in (None, version)


def fetch_sources(hits: list[Json], paths: list[str]) -> Steps[list[Json | None]]:
    """Part of each hit's `_source`, or None for a document that has changed since."""
    if not hits:
        return []
    if any("_id" not in hit or "_index" not in hit for hit in hits):
        raise Unavailable("no_ranking")
    body = {"docs": [{**address(hit), "_source": paths} for hit in hits]}
    reply = yield from ask(
        Call("document", hits[0]["_index"], "/_mget", {"realtime": "false"}, body)
    )
    sources = []
    for hit, doc in zip(hits, reply["docs"], strict=True):
        if "error" in doc:
            raise from_error(doc["error"], "document")
        sources.append(
            doc.get("_source", {}) if is_current(hit, doc["found"], doc.get("_version")) else None
        )
    return sources


def read_sources(top: TopHits, paths: list[str], needed: bool = False) -> Steps[list[Json]]:
    """Each hit's `_source` with `paths` in it. If `needed`, a hit without them is asked again."""
    kept = all(map(top.kept.keeps, paths))

    def lacks(hit: Json) -> bool:
        held = kept and "_source" in hit
        return not held or (needed and not any(values_at(hit["_source"], p) for p in paths))

    fetched = yield from fetch_sources(list(filter(lacks, top.hits)), paths)
    if None in fetched:
        raise Unavailable("documents_changed")
    late = (source or {} for source in fetched)
    return [next(late) if lacks(hit) else hit["_source"] for hit in top.hits]


def read_texts(top: TopHits, targets: list[TextField]) -> Steps[list[str]]:
    """Each hit's text, for a judge or an embedder."""
    if not (paths := text_paths(targets)):
        raise Unavailable("no_term_vectors", targets[0].name)
    return [whole_text(source, paths) for source in (yield from read_sources(top, paths))]


def text_paths(targets: list[TextField]) -> list[str]:
    """Where `_source` has the text of these fields."""
    fields = [field for target in targets for field, _ in target.places.values()]
    return sorted({path for field in fields if field.in_source for path in field.sources})


def whole_text(source: Json, paths: list[str]) -> str:
    """Shortest part first: a title belongs before a body that a model may cut off."""
    parts = (" ".join(texts_at(source, (path,))) for path in paths)
    return " ".join(sorted(filter(None, parts), key=len))


def read_embeddings(top: TopHits, path: str) -> Steps[Floats]:
    """A row for each hit, of zeros if it has no vector."""
    # Elasticsearch may leave vectors out of a hit's `_source` unless they are asked for.
    vectors = [values_at(source, path) for source in (yield from read_sources(top, [path], True))]
    width = max(map(len, vectors), default=0)
    try:
        matrix = np.array([vector or [0] * width for vector in vectors], dtype=np.float64)
    except ValueError, TypeError:
        raise Unavailable("no_embeddings", path) from None
    if not width or not np.isfinite(matrix).all():
        raise Unavailable("no_embeddings", path)
    return matrix


def read_values(top: TopHits, paths: list[str]) -> Steps[list[tuple[str, ...]]]:
    """Each hit's whole values at these paths, of which `_id` may be one."""
    stored = [path for path in paths if path != "_id"]
    sources = (yield from read_sources(top, stored)) if stored else [{} for _ in top.hits]
    return [
        texts_at(source | {"_id": hit.get("_id")}, tuple(paths))
        for hit, source in zip(top.hits, sources, strict=True)
    ]
