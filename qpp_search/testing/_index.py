"""Makes and deletes a test's indices, from documents and settings as it writes them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from opensearchpy import OpenSearch, TransportError
from opensearchpy.helpers import bulk

from qpp_search.inputs._collection import temporary_index

NO_FIELDS: dict[str, Any] = {"properties": {}}


@contextmanager
def throwaway_index(
    client: OpenSearch,
    documents: Iterable[Mapping[str, Any]],
    mappings: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Iterator[str]:
    """Yield the name of a new index that is ready to search, and then delete it."""
    with temporary_index(client, [], mappings=mappings or NO_FIELDS, settings=settings) as name:
        fill(client, name, documents)
        yield name


def fill(client: OpenSearch, index: str, documents: Iterable[Mapping[str, Any]]) -> None:
    """Index them, and make them searchable."""
    bulk(client, map(_action, enumerate(documents, 1)), index=index)
    client.indices.refresh(index=index)


def delete_indices(client: OpenSearch, prefix: str) -> None:
    """An application may keep several behind an alias. Some engines delete none by a pattern."""
    for name in client.indices.get_alias(index=f"{prefix}*"):
        if name.startswith(prefix):
            client.indices.delete(index=name, ignore=404)


def delete_corpora(url: str, indices: Iterable[str]) -> None:
    """At the end of a run, when the engine may already be gone."""
    with suppress(TransportError), OpenSearch(url, timeout=60) as client:
        for index in indices:
            delete_indices(client, index)


def _action(numbered: tuple[int, Mapping[str, Any]]) -> dict[str, Any]:
    # Under `_source`, or the bulk helper would take fields named `version` or `parent` for its own.
    position, source = numbered[0], dict(numbered[1])
    address: dict[str, Any] = {key: source.pop(key) for key in ("_id", "_routing") if key in source}
    return {"_id": str(position), **address, "_source": source}
