"""Mappings and search bodies of kinds that applications write for themselves."""

from collections.abc import Callable
from itertools import pairwise

from benchmarks.shapes.shape import (
    BRANDS,
    INTEGER,
    KEYWORD,
    Item,
    Shape,
    chain,
    index_body,
    multi_match,
    text_field,
    whole_text,
)

ENGLISH = text_field("english")
CHUNK_WORDS = 60
# General words, with a few from science and money, so that many collections set some off.
SYNONYMS = [
    "us, usa, united states",
    "uk, united kingdom, britain",
    "heart attack, myocardial infarction",
    "high blood pressure, hypertension",
    "cancer, tumor, malignant neoplasm",
    "covid, coronavirus, sars cov 2",
    "etf, exchange traded fund",
    "mortgage, home loan",
    "stock, share, equity",
    "car, automobile, motor vehicle",
    "child, kid, young person",
    "buy, purchase",
    "increase, rise, go up",
    "decrease, reduce, cut down",
    "effect, impact",
    "use, utilize, make use of",
]


def pattern(
    name: str,
    index: dict,
    documents: Callable[[Item], list[dict]],
    query: Callable[[str], dict],
) -> Shape:
    return Shape(name, "common practice", index, documents, lambda text: {"query": query(text)})


def one_field(item: Item) -> list[dict]:
    return [{"_id": item.id, "text": whole_text(item)}]


def match_text(text: str) -> dict:
    return {"match": {"text": text}}


def storefront() -> Shape:
    searched = dict.fromkeys(("title", "text", "brand", "category"), ENGLISH)

    def documents(item: Item) -> list[dict]:
        fields = (*searched, "sku", "popularity")
        return [{"_id": item.id, **{field: getattr(item, field) for field in fields}}]

    def query(text: str) -> dict:
        prose = ["title^2", "text"]
        should = [
            multi_match(text, ["title^3", "text", "brand^2", "category"], type="cross_fields"),
            multi_match(text, prose, fuzziness="AUTO", prefix_length=2, boost=0.3),
            multi_match(text, prose, type="phrase", slop=2, boost=2),
            *({"match_phrase": {"text": f"{a} {b}"}} for a, b in pairwise(text.split())),
            {"term": {"sku": {"value": text.strip().upper(), "boost": 20}}},
        ]
        # log2p keeps the factor above zero for an item that nobody has bought.
        popular = {"field": "popularity", "modifier": "log2p", "missing": 0}
        matches = {"bool": {"should": should, "minimum_should_match": 1}}
        return {"function_score": {"query": matches, "field_value_factor": popular}}

    index = index_body({**searched, "sku": KEYWORD, "popularity": INTEGER})
    return pattern("storefront", index, documents, query)


def promoted_brands() -> Shape:
    promoted = " ".join(BRANDS[:2])
    return pattern(
        "promoted brands",
        index_body({"text": ENGLISH, "brand": text_field()}),
        lambda item: [{"_id": item.id, "text": whole_text(item), "brand": item.brand}],
        lambda text: {"bool": {"must": match_text(text), "should": {"match": {"brand": promoted}}}},
    )


def labels_in_must() -> Shape:
    """Filters written as scoring matches, whose words the person never typed."""
    labels = {"status": "published", "tenant": "northern-office"}
    checks = [{"match": {field: value}} for field, value in labels.items()]
    return pattern(
        "labels in must",
        index_body({"text": ENGLISH, **dict.fromkeys(labels, text_field())}),
        lambda item: [{"_id": item.id, "text": whole_text(item), **labels}],
        lambda text: {"bool": {"must": [match_text(text), *checks]}},
    )


def languages() -> Shape:
    subfields = {name: text_field(name) for name in ("english", "german", "french")}
    fields = ["text", *(f"text.{name}" for name in subfields)]
    return pattern(
        "language subfields",
        index_body({"text": text_field("standard", fields=subfields)}),
        one_field,
        lambda text: multi_match(text, fields, type="most_fields"),
    )


def synonyms() -> Shape:
    # No stop filter: it would leave holes in the graphs of multi-word synonyms.
    analysis = {
        "analyzer": {
            "stemmed": chain("lowercase", "porter_stem"),
            "expanded": chain("lowercase", "synonyms", "porter_stem"),
        },
        "filter": {"synonyms": {"type": "synonym_graph", "synonyms": SYNONYMS}},
    }
    index = index_body({"text": text_field("stemmed", search_analyzer="expanded")}, analysis)
    return pattern("search-time synonyms", index, one_field, match_text)


def joined(parent: str, child: str, **properties: dict) -> dict:
    relation = {"type": "join", "relations": {parent: child}}
    return index_body({"title": ENGLISH, "text": ENGLISH, "relation": relation, **properties})


def has_child() -> Shape:
    def documents(item: Item) -> list[dict]:
        words = item.text.split()
        child = {"_routing": item.id, "relation": {"name": "chunk", "parent": item.id}}
        chunks = [
            {"_id": f"{item.id}#{at}", "text": " ".join(words[at : at + CHUNK_WORDS]), **child}
            for at in range(0, len(words), CHUNK_WORDS)
        ]
        return [{"_id": item.id, "title": item.title, "relation": "article"}, *chunks]

    def query(text: str) -> dict:
        best = {"has_child": {"type": "chunk", "score_mode": "max", "query": match_text(text)}}
        return {"bool": {"should": [best, {"match": {"title": text}}]}}

    return pattern("has_child", joined("article", "chunk"), documents, query)


def has_parent() -> Shape:
    """The hits are offers, which hold none of the words that their products matched."""

    def documents(item: Item) -> list[dict]:
        parent = f"{item.id}#product"
        relation = {"name": "offer", "parent": parent}
        return [
            {"_id": parent, "title": item.title, "text": item.text, "relation": "product"},
            {"_id": item.id, "_routing": parent, "sku": item.sku, "relation": relation},
        ]

    def query(text: str) -> dict:
        match = multi_match(text, ["title", "text"], type="most_fields")
        return {"has_parent": {"parent_type": "product", "score": True, "query": match}}

    return pattern("has_parent", joined("product", "offer", sku=KEYWORD), documents, query)


def trigrams() -> Shape:
    grams = {"type": "ngram", "min_gram": 3, "max_gram": 3, "token_chars": ["letter", "digit"]}
    analysis = {
        "analyzer": {"trigrams": chain("lowercase", tokenizer="trigrams")},
        "tokenizer": {"trigrams": grams},
    }
    index = index_body({"text": text_field("trigrams")}, analysis)
    return pattern("trigrams", index, one_field, match_text)


def search_as_you_type() -> Shape:
    return pattern(
        "search_as_you_type",
        index_body({"text": {"type": "search_as_you_type"}}),
        one_field,
        lambda text: multi_match(text, ["text", "text._2gram", "text._3gram"], type="bool_prefix"),
    )


PATTERNS: list[Shape] = [
    storefront(),
    promoted_brands(),
    labels_in_must(),
    languages(),
    synonyms(),
    has_child(),
    has_parent(),
    trigrams(),
    search_as_you_type(),
]
