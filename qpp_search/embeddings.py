"""Fills an embedding cache ahead of time, so that no search waits for a document's vector."""

import sqlite3
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, NamedTuple

from opensearchpy.helpers import scan

from qpp_search._evaluation.runner import QueryRunner
from qpp_search._fetch.hits import text_paths, whole_text
from qpp_search._model.embedder import EmbedderSource, load_embedder
from qpp_search._model.vector_file import MAX_VECTORS, VectorFile
from qpp_search._scoring.embedding import Embedding
from qpp_search.errors import InputError
from qpp_search.inputs._text import File
from qpp_search.inputs.template import Template

__all__ = ["Filled", "fill_cache"]

_BATCH = 200  # documents. Each batch is saved, so a run that is stopped loses little.


class Filled(NamedTuple):
    """What `fill_cache` did."""

    documents: int  # read from the index
    added: int  # vectors that the file lacked


def fill_cache(
    client: Any,
    index: str,
    template: Template,
    *,
    embedder: EmbedderSource,
    embedding_cache: File,
    progress: Callable[[Iterable[Any]], Iterable[Any]] = iter,
) -> Filled:
    """Embed each document as a search by `template` would read it.

    `client` is a plain `OpenSearch` client, which serves for either engine.
    """
    model = load_embedder(embedder)
    embedding = Embedding(model, VectorFile(embedding_cache, model, patience=30))
    paths = _paths(client, index, template.rendered(client))
    if (count := client.count(index=index)["count"]) > MAX_VECTORS:
        raise InputError(
            f"{index!r} has {count:,} documents, and a cache holds {MAX_VECTORS:,}; "
            "fill it through a filtered alias of those that are searched most."
        )
    hits = scan(client, {"_source": paths}, "30m", size=_BATCH, index=index)
    texts = (whole_text(hit.get("_source", {}), paths) for hit in progress(hits))
    documents = added = 0
    try:
        while batch := list(islice(texts, _BATCH)):
            documents, added = documents + len(batch), added + embedding.fill(batch)
    except sqlite3.Error as error:
        raise InputError(f"{embedding_cache} cannot be written: {error}.") from None
    return Filled(documents, added)


def _paths(client: Any, index: str, template: Template) -> list[str]:
    """One search shows which fields are read."""
    ((_, search),) = QueryRunner(client, index, template).run({"trial": "any text"}, 1)
    if not (paths := text_paths(search.targets)):
        raise InputError(f"the search reads no text that {index!r} keeps in `_source`.")
    return paths
