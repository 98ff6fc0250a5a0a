"""A test collection as the items of an application, with the queries to try."""

import random
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from opensearchpy import helpers

from benchmarks.shapes.shape import BRANDS, CATEGORIES, Item
from qpp_search.inputs._collection import read_collection

ITEMS = 3000  # all that are judged for the queries, and others at random
QUERIES = 200
OFF_TOPIC = 100
LONGEST_QUERY = 25  # words; with more, a fuzzy query passes the engine's limit on clauses
LONGEST_TEXT = 200  # words


@dataclass
class Collection:
    name: str
    items: list[Item]
    queries: dict[str, str]
    judgments: dict[str, dict[str, float]]
    off_topic: list[tuple[str, str]]  # each text, and the collection that it comes from


def load(data: Path, name: str, others: list[str]) -> Collection:
    """The off-topic queries are those of the `others`."""
    draw = random.Random(name)
    found = read_collection(data / "collections" / name)
    queries = _some(found.queries, QUERIES, draw)
    judged = {key for query in queries for key in found.judgments[query]}
    records = list(found.records())
    draw.shuffle(records)
    records.sort(key=lambda record: record["_id"] not in judged)
    records = records[: max(ITEMS, len(judged))]
    draw.shuffle(records)
    items = [
        Item(
            record["_id"],
            record["title"],
            " ".join(record["text"].split()[:LONGEST_TEXT]),
            draw.choice(BRANDS),
            draw.choice(CATEGORIES),
            f"NP{100_000 + number}",
            int(draw.paretovariate(1)),
        )
        for number, record in enumerate(records)
    ]
    off_topic = [
        (text, other)
        for other in others
        for text in _some(
            read_collection(data / "collections" / other).queries, OFF_TOPIC // len(others), draw
        ).values()
    ]
    return Collection(name, items, queries, found.judgments, off_topic)


def _some(queries: dict[str, str], count: int, draw: random.Random) -> dict[str, str]:
    short = sorted(item for item in queries.items() if 0 < len(item[1].split()) <= LONGEST_QUERY)
    return dict(draw.sample(short, min(count, len(short))))


@contextmanager
def indexed(client, shape, collection):
    name = f"qpp-search-shapes-{uuid.uuid4().hex[:8]}"
    settings = shape.index["settings"] | {"number_of_shards": 1, "number_of_replicas": 0}
    client.indices.create(index=name, body=shape.index | {"settings": settings})
    try:
        actions = (action for item in collection.items for action in shape.documents(item))
        helpers.bulk(client, actions, index=name)
        client.indices.refresh(index=name)
        yield name
    finally:
        client.indices.delete(index=name)
