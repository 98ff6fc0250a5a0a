"""A throwaway index, from documents and settings as a test writes them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from opensearchpy import OpenSearch
from opensearchpy.helpers import bulk

from qpp_search.inputs._collection import temporary_index


@contextmanager
def throwaway_index(
    client: OpenSearch,
    documents: Iterable[Mapping[str, Any]],
    mappings: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Iterator[str]:
    """Yield the name of a new index that is ready to search, and then delete it."""
    with temporary_index(
        client, [], mappings=mappings or {"properties": {}}, settings=settings
    ) as name:
        bulk(client, map(_action, enumerate(documents, 1)), index=name)
        client.indices.refresh(index=name)
        yield name


def _action(numbered: tuple[int, Mapping[str, Any]]) -> dict[str, Any]:
    # Under `_source`, or the bulk helper would take fields named `version` or `parent` for its own.
    position, source = numbered[0], dict(numbered[1])
    address: dict[str, Any] = {key: source.pop(key) for key in ("_id", "_routing") if key in source}
    return {"_id": str(position), **address, "_source": source}
