"""A shape is one application's way to map, index and search a collection.

Shapes set no page size and no shard count: those are the benchmark's to choose.
"""

from collections.abc import Callable
from dataclasses import dataclass

BRANDS = (
    "Norvapeak",
    "Quillon Works",
    "Brindlemoor",
    "Ostrel Lane",
    "Tessaly",
    "Kelvaro",
    "Marrow Finch",
    "Zundara",
    "Halvern",
    "Pellucid Oak",
    "Corvexa",
    "Wrenlow",
)
CATEGORIES = ("Garden", "Kitchen", "Office", "Outdoor", "Health", "Travel", "Toys", "Electronics")


@dataclass(frozen=True)
class Item:
    """One document of a collection. Its title or its text may be empty."""

    id: str
    title: str
    text: str  # does not repeat the title
    # The benchmark makes up the rest.
    brand: str  # one of BRANDS
    category: str  # one of CATEGORIES
    sku: str  # like "NP100123"
    popularity: int


@dataclass(frozen=True)
class Shape:
    name: str  # a short label for a table row
    source: str  # where the mapping and the query can be checked
    index: dict  # the body that creates the index
    # Bulk actions without `_index`. The hit that stands for the item has the item's id.
    documents: Callable[[Item], list[dict]]
    body: Callable[[str], dict]  # the search body for the text that a person typed


KEYWORD = {"type": "keyword"}
INTEGER = {"type": "integer"}


def text_field(analyzer: str | None = None, **options) -> dict:
    return {"type": "text", **({"analyzer": analyzer} if analyzer else {}), **options}


def chain(*filters: str, tokenizer: str = "standard", **options) -> dict:
    """A custom analyzer."""
    return {"type": "custom", "tokenizer": tokenizer, "filter": list(filters), **options}


def index_body(properties: dict, analysis: dict | None = None, **mappings) -> dict:
    return {
        "settings": {"analysis": analysis or {}},
        "mappings": {"properties": properties, **mappings},
    }


def multi_match(text: str, fields: list[str], **options) -> dict:
    return {"multi_match": {"query": text, "fields": fields, **options}}


def whole_text(item: Item) -> str:
    return f"{item.title}\n{item.text}".strip()
