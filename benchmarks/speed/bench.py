"""The engine, the indices and the queries that the speed benchmarks share."""

import argparse
import inspect
import random
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import cycle, islice
from pathlib import Path

from opensearchpy import OpenSearch

import qpp_search
from benchmarks.shapes.shape import BRANDS, CATEGORIES, KEYWORD, multi_match
from benchmarks.speed.textbook import textbook_search
from qpp_search.inputs._collection import read_collection, temporary_index
from qpp_search.launcher import start_node

ENGLISH = {"type": "text", "analyzer": "english"}
# A character filter may join words, so the wrapper cannot read this field word by word.
WHOLE_TEXTS = {
    "number_of_shards": 2,
    "analysis.analyzer.default": {
        "char_filter": ["html_strip"],
        "tokenizer": "standard",
        "filter": ["lowercase", "stop", "porter_stem"],
    },
}
SHOP = {"title": ENGLISH, "text": ENGLISH, **dict.fromkeys(("brand", "category", "sku"), KEYWORD)}
INDICES = {  # collection, settings, fields
    "arxiv": ("bulk-arxiv", {"number_of_shards": 2}, {"text": ENGLISH}),
    "arxiv as a shop": ("bulk-arxiv", {"number_of_shards": 2}, SHOP),
    "arxiv, `html_strip`": ("bulk-arxiv", WHOLE_TEXTS, {"text": {"type": "text"}}),
    "arxiv, 20 shards": ("bulk-arxiv", {"number_of_shards": 20}, {"text": ENGLISH}),
    "cranfield": ("cranfield", {}, {"text": ENGLISH}),
    "covidqa-long": ("covidqa-long", {}, {"text": ENGLISH}),
}
WARM_UP = 3000  # searches, for the engine's compiler


def match(text, **rest):
    return {"query": {"match": {"text": text}}, **rest}


def storefront(text, **rest):
    """Several clauses, a filter, a boost by sales, facets and highlighting."""
    should = [
        multi_match(text, ["title^3", "text"], type="cross_fields", minimum_should_match="2<70%"),
        multi_match(text, ["title"], fuzziness="AUTO", prefix_length=2, operator="and", boost=0.3),
        multi_match(text, ["title^2", "text"], type="phrase", slop=2, boost=2),
        {"term": {"sku": {"value": text.upper(), "boost": 20}}},
    ]
    in_stock = {"range": {"stock": {"gt": 0}}}
    matches = {"bool": {"should": should, "minimum_should_match": 1, "filter": in_stock}}
    popular = {"field": "sales", "modifier": "log2p"}
    return {
        "query": {"function_score": {"query": matches, "field_value_factor": popular}},
        "aggs": {name: {"terms": {"field": name}} for name in ("brand", "category")},
        "highlight": {"fields": {"title": {}, "text": {}}},
        **rest,
    }


async def done(result):
    return await result if inspect.isawaitable(result) else result


def parser(description):
    options = argparse.ArgumentParser(description=description.splitlines()[0])
    options.add_argument("data", type=Path)
    options.add_argument("--seed", type=int, default=1, help="picks the queries")
    options.add_argument("--only", default="", help="the parts whose name matches this pattern")
    options.add_argument("--url", help="an engine that nothing else uses; by default, a new one")
    return options


@contextmanager
def bench_for(arguments):
    with ExitStack() as stack:
        heap = ["-Xms2g", "-Xmx2g"]
        url = arguments.url or stack.enter_context(start_node(jvm_options=heap)).url
        bench = Bench(arguments.data, arguments.seed, url, stack)
        with qpp_search.wrap(bench.admin, deadline=None) as client:
            for text in islice(bench.queries("bulk-arxiv"), WARM_UP):
                client.search(index=bench.index("arxiv"), body=match(text))
                textbook_search(bench.admin, bench.index("arxiv"), match(text))
        yield bench


class Bench:
    def __init__(self, data, seed, url, stack):
        self.data, self.seed, self.url, self._stack = data, seed, url, stack
        self.admin = OpenSearch(url, timeout=600)
        self.collection = cache(lambda name: read_collection(data / "collections" / name))
        self.queries, self.index = cache(self._queries), cache(self._index)

    def indexed(self, documents, settings, fields):
        mappings = {"properties": fields}
        made = temporary_index(self.admin, documents, settings=settings, mappings=mappings)
        return self._stack.enter_context(made)

    def requests(self):
        """All that the engine has been sent, this one included."""
        (node,) = self.admin.nodes.usage()["nodes"].values()
        return sum(node["rest_actions"].values())

    def _queries(self, name):
        """The first 2 to 6 words of titles. Each comes again only after all the others."""
        rng = random.Random(self.seed)
        records = list(self.collection(name).records())
        lines = [record["title"] for record in records]
        if len(records) < 10_000:  # it lends the openings of its sentences too
            lines += [line for record in records for line in record["text"].split(". ")]
        texts = sorted({" ".join(line.split()[: rng.randint(2, 6)]) for line in lines} - {""})
        rng.shuffle(texts)
        return cycle(texts)

    def _index(self, label):
        name, settings, fields = INDICES[label]
        collection = self.collection(name)
        documents = _products(collection.records()) if fields is SHOP else collection.documents()
        made = self.indexed(documents, settings, fields)
        self.admin.indices.forcemerge(index=made, max_num_segments=1)
        self.admin.indices.refresh(index=made)
        return made


def _products(records):
    draw = random.Random(0)
    for number, record in enumerate(records):
        yield {
            **{key: record[key] for key in ("_id", "title", "text")},
            **{"brand": draw.choice(BRANDS), "category": draw.choice(CATEGORIES)},
            **{"sku": f"NP{number}", "stock": number % 10, "sales": int(draw.paretovariate(1))},
        }
