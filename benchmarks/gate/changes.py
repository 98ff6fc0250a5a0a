"""The configurations that the gate's benchmark moves between, built on a real engine."""

import math
import random
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import uuid4

from opensearchpy.helpers import bulk

from qpp_search.inputs.template import Template

TEXT = "{{query}}"
NOISE = (5, 15, 30, 60)  # deviation of the log of a random boost, in hundredths
SIMILARITIES = {
    "b=0": {"type": "BM25", "b": 0},
    "k1=0": {"type": "BM25", "k1": 0},
    "k1=10,b=1": {"type": "BM25", "k1": 10, "b": 1},
    "k1=0.9,b=0.4": {"type": "BM25", "k1": 0.9, "b": 0.4},
    "k1=2": {"type": "BM25", "k1": 2},
    "b=1": {"type": "BM25", "b": 1},
    "dirichlet": {"type": "LMDirichlet", "mu": 500},
    "dfr": {"type": "DFR", "basic_model": "in", "after_effect": "b", "normalization": "h2"},
}
PHRASE = {"type": "phrase", "slop": 2}
FILTERS = {
    "unstemmed": ["lowercase", "stop"],
    "kstem": ["lowercase", "stop", "kstem"],
    "stop_words_kept": ["lowercase", "porter_stem"],
    "edges": ["lowercase", "edges"],
}


@dataclass(frozen=True)
class Setup:
    """An index and a query. `kind` is a kind of fault, "tuning", "no effect" or "semantic"."""

    kind: str
    index: str
    query: dict
    base: str = "plain"  # the setup that it is a change to

    @property
    def template(self):
        return Template({"query": self.query})


def match(field="plain", **options):
    return {"match": {field: {"query": TEXT, **options}}}


def multi_match(*fields, **options):
    return {"multi_match": {"query": TEXT, "fields": list(fields), **options}}


def _field(name):
    return "".join(letter if letter.isalnum() else "_" for letter in name)


@contextmanager
def setups(client, task, *, plain_only=False):
    """Every configuration of the task by name, on indices that are deleted afterwards."""
    prefix = f"regression-benchmark-{uuid4().hex[:8]}"
    created = []

    def build(suffix, documents, *, variants=False, shards=1, ids=True):
        name = f"{prefix}-{suffix}"
        client.indices.create(index=name, body=_definition(task.analyzer, variants, shards))
        created.append(name)
        rows = ({"_source": source, **({"_id": key} if ids else {})} for key, source in documents)
        bulk(client, rows, index=name, request_timeout=300)
        client.indices.refresh(index=name, request_timeout=300)
        return name

    try:
        documents = list(_with_numbers(task.documents))
        main = build("main", documents, variants=not plain_only)
        found = {"plain": Setup("plain", main, match())}
        if not plain_only:
            found |= _query_changes(main, task.analyzer)
            found |= _data_changes(client, main, documents, build)
            found |= _storefront_changes(main, found["25% missing"].index)
        yield found
    finally:
        for name in created:
            client.indices.delete(index=name)


def _with_numbers(documents):
    rng = random.Random(1)
    for key, source in documents.items():
        boosts = {f"noise{n}": math.exp(rng.gauss(0, n / 100)) for n in NOISE}
        yield key, {**source, **boosts, "lot": rng.random()}


def _definition(analyzer, variants, shards):
    fields = {"plain": {"analyzer": analyzer}}
    if variants:
        fields |= {_field(n): {"analyzer": analyzer, "similarity": _field(n)} for n in SIMILARITIES}
        fields |= {name: {"analyzer": name} for name in (*FILTERS, "whitespace")}
    source = {"type": "text", "analyzer": analyzer, "copy_to": list(fields), "index": variants}
    analyzers = {name: {"tokenizer": "standard", "filter": f} for name, f in FILTERS.items()}
    return {
        "settings": {
            "number_of_shards": shards,
            "number_of_replicas": 0,
            "refresh_interval": -1,
            "similarity": {_field(name): value for name, value in SIMILARITIES.items()},
            "analysis": {
                "analyzer": analyzers,
                "filter": {"edges": {"type": "edge_ngram", "min_gram": 2, "max_gram": 10}},
            },
        },
        "mappings": {
            "properties": {"title": source, "text": source}
            | {name: {"type": "text", **options} for name, options in fields.items()}
        },
    }


def _query_changes(index, analyzer):
    def noisy(level):
        boost = {"field": f"noise{level}"}
        return {"function_score": {"query": match(), "field_value_factor": boost}}

    def similarities(*names):
        return {name: match(_field(name)) for name in names}

    kinds = {
        "stemming lost": {"unstemmed": match("unstemmed"), "whitespace": match("whitespace")},
        "analyzers mismatched": {
            "query unstemmed": match(analyzer="standard"),
            "index unstemmed": match("unstemmed", analyzer=analyzer),
        },
        "main field dropped": {"title only": match("title")},
        "operator and": {
            "and": match(operator="and"),
            "75% of terms": match(minimum_should_match="75%"),
            "50% of terms": match(minimum_should_match="50%"),
        },
        "noisy boost": {f"noise {level}": noisy(level) for level in NOISE},
        "bad BM25 settings": similarities("b=0", "k1=0", "k1=10,b=1"),
        "edge n-grams": {
            "edges": match("edges"),
            "edges in the index": match("edges", analyzer="standard"),
        },
        "tuning": {
            **similarities("k1=0.9,b=0.4", "k1=2", "b=1", "dirichlet", "dfr"),
            "title boost": {"bool": {"should": [match(), match("title", boost=0.3)]}},
            "best field": {"multi_match": {"query": TEXT, "fields": ["title", "text"]}},
            **{f"title^{n}": multi_match(f"title^{n}", "text") for n in (3, 10)},
            "most fields": multi_match("title", "text", type="most_fields"),
            "phrase boost": {"bool": {"should": [match(), multi_match("plain", **PHRASE)]}},
            "exact boost": {"bool": {"should": [match(), match("unstemmed", boost=0.5)]}},
        },
        "no effect": {"boost scaled": match(boost=7.3)},
    }
    if analyzer == "english":
        kinds["tuning"] |= {name: match(name) for name in ("kstem", "stop_words_kept")}
    return {
        name: Setup(kind, index, query)
        for kind, queries in kinds.items()
        for name, query in queries.items()
    }


def _storefront_changes(index, with_part_missing):
    """The same kinds of change, to a search of several clauses that is boosted by popularity."""

    def search(fields=("title^2", "text"), phrase=1, noise=5, **options):
        should = [multi_match(*fields, **{"type": "cross_fields", "tie_breaker": 0.3} | options)]
        should += [multi_match(*fields, **PHRASE, boost=phrase)] if phrase else []
        boost = {"field": f"noise{noise}"}
        return {
            "function_score": {"query": {"bool": {"should": should}}, "field_value_factor": boost}
        }

    changes = {
        "title^1": ("tuning", search(("title", "text"))),
        "title^10": ("tuning", search(("title^10", "text"))),
        "no phrase": ("tuning", search(phrase=0)),
        "phrase^3": ("tuning", search(phrase=3)),
        "best fields": ("tuning", search(type="best_fields")),
        "title only": ("main field dropped", search(("title^2",))),
        "query unstemmed": ("analyzers mismatched", search(analyzer="standard")),
        "75% of terms": ("operator and", search(minimum_should_match="75%")),
        "noise 30": ("noisy boost", search(noise=30)),
    }
    return {
        "storefront": Setup("tuning", index, search()),
        "storefront, 25% missing": Setup(
            "corpus missing", with_part_missing, search(), "storefront"
        ),
        **{
            f"storefront, {name}": Setup(kind, index, query, "storefront")
            for name, (kind, query) in changes.items()
        },
    }


def _data_changes(client, main, documents, build):
    def without(percent):
        # A filtered alias hides documents just as deleting them does before a merge.
        name = f"{main}-{percent}"
        kept = {"range": {"lot": {"gte": percent / 100}}}
        client.indices.put_alias(index=main, name=name, body={"filter": kept})
        return name

    def truncated(percent):
        cut = [
            (key, {**source, "text": source["text"][: len(source["text"]) * percent // 100]})
            for key, source in documents
        ]
        return build(f"cut{percent}", cut)

    fewer = [(key, source) for key, source in documents if source["lot"] >= 0.01]
    indices = {
        "corpus missing": {f"{n}% missing": without(n) for n in (10, 25, 50)},
        "truncated text": {f"cut to {n}%": truncated(n) for n in (60, 25)},
        "no effect": {
            "reindexed": build("reversed", documents[::-1], ids=False),
            "3 shards": build("shards", documents, shards=3),
            "1% fewer": build("fewer", fewer),
        },
    }
    return {
        name: Setup(kind, index, match())
        for kind, named in indices.items()
        for name, index in named.items()
    }
