"""A test collection in BEIR layout, and a temporary index to search it in."""

import json
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qpp_search.errors import InputError
from qpp_search.inputs._judgments import Judgments, read_judgments
from qpp_search.inputs._queries import read_queries
from qpp_search.inputs._table import to_text
from qpp_search.inputs._text import File, at_line, parse_json, quoted, read_lines

if TYPE_CHECKING:
    from opensearchpy import OpenSearch

FIELD = "text"
INDEX_PREFIX = "qpp-search-tmp-"
_BULK_CHARACTERS = 2_000_000


@dataclass
class Collection:
    """Each file is read when it is first needed."""

    folder: Path

    @cached_property
    def queries(self) -> dict[str, str]:
        """Each query's text by its id."""
        return read_queries(self._find("queries.jsonl", "queries.tsv"))

    @cached_property
    def judgments(self) -> Judgments:
        """Those of the test split, else of the development split."""
        return read_judgments(
            self._find("qrels.tsv", "qrels/test.tsv", "qrels/dev.tsv", "qrels.txt")
        )

    def records(self) -> Iterator[dict[str, str]]:
        """The `_id`, `title` and `text` of each document."""
        path = self._find("corpus.jsonl")
        for number, line in enumerate(read_lines(path, inf), 1):
            if not line.strip():
                continue
            record = parse_json(line, path, number)
            if not isinstance(record, dict) or not record.keys() & {"title", "text"}:
                raise at_line(path, number, 'a document needs "_id" and "text"')
            yield {
                "_id": to_text(record.get("_id", record.get("id")), "document's _id", path, number),
                **{key: str(record.get(key) or "") for key in ("title", "text")},
            }

    def documents(self) -> Iterator[dict[str, str]]:
        """Ready to index: the title and the text in the one field `text`."""
        for record in self.records():
            yield {"_id": record["_id"], FIELD: f"{record['title']} {record['text']}".strip()}

    def _find(self, *names: str) -> Path:
        for name in names:
            for path in (self.folder / name, self.folder / f"{name}.gz"):
                if path.exists():
                    return path
        raise InputError(f"{self.folder} has no {' or '.join(names)}, as a BEIR collection does.")


def read_collection(folder: File) -> Collection:
    """The BEIR collection in this folder."""
    if not Path(folder).is_dir():
        problem = "is not a folder" if Path(folder).exists() else "does not exist"
        raise InputError(f"{folder} {problem}.")
    return Collection(Path(folder))


@contextmanager
def temporary_index(
    client: OpenSearch,
    documents: Iterable[Mapping[str, Any]],
    *,
    settings: Mapping[str, Any] | None = None,
    mappings: Mapping[str, Any] | None = None,
    analyzer: str = "english",
) -> Iterator[str]:
    """Load documents that have an `_id` into a new index, and delete it when the block ends.

    It has one shard and BM25 on the field `text`. `settings` add to that; `mappings` replace it.
    """
    from opensearchpy import TransportError

    name = INDEX_PREFIX + uuid.uuid4().hex[:12]
    mappings = mappings or {"properties": {FIELD: {"type": "text", "analyzer": analyzer}}}
    may_exist = True
    try:
        try:
            create_index(client, name, settings, mappings)
        except TransportError as error:
            may_exist = error.status_code == "TIMEOUT"
            raise
        for batch in _bulk_bodies(documents):
            _check(_finish(client.bulk, index=name, body=batch, filter_path="items.*.error"))
        client.indices.refresh(index=name)
        yield name
    finally:
        if may_exist:
            _finish(client.indices.delete, index=name, ignore=404)


def create_index(
    client: OpenSearch, name: str, settings: Mapping[str, Any] | None, mappings: Mapping[str, Any]
) -> None:
    """It has one shard and no replica, unless `settings` say otherwise."""
    settings = {"number_of_shards": 1, "number_of_replicas": 0, **_unprefixed(settings or {})}
    _finish(client.indices.create, index=name, body={"settings": settings, "mappings": mappings})


def _unprefixed(settings: Mapping[str, Any]) -> dict[str, Any]:
    """One spelling for each setting, so that the caller's replace the defaults."""
    flat = {key.removeprefix("index."): value for key, value in settings.items() if key != "index"}
    return flat | dict(settings.get("index", {}))


def _finish(request: Callable[..., Any], **arguments: Any) -> Any:
    """Ctrl-C waits for this request: a write that outlived the deletion would make a new index."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(request, **arguments).result()


def _bulk_bodies(documents: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    lines: list[str] = []
    size = 0
    for document in documents:
        source = dict(document)
        lines += json.dumps({"create": {"_id": source.pop("_id")}}), json.dumps(source)
        size += len(lines[-2]) + len(lines[-1])
        if size >= _BULK_CHARACTERS:
            yield "\n".join(lines) + "\n"
            lines, size = [], 0
    if lines:
        yield "\n".join(lines) + "\n"


def _check(reply: Mapping[str, Any]) -> None:
    for item in reply.get("items", ()):
        error = item["create"]["error"]
        if error.get("type") == "version_conflict_engine_exception":
            raise InputError(f"two documents have the same id: {quoted(error.get('reason'))}.")
        raise InputError(f"the engine refused a document: {error.get('reason')}.")
