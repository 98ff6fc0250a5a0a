"""Times the plain search, the textbook pipeline and the wrapper, taking turns on each query.

    python -m benchmarks.speed DATA [--queries 200] [--only PATTERN]

DATA holds collections/bulk-arxiv, cranfield and covidqa-long in BEIR layout. It prints the tables
of the README beside it. Each query serves one row only.
"""

import asyncio
import gc
import inspect
import random
import re
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from elastic_transport import AiohttpHttpNode, Urllib3HttpNode
from elasticsearch import AsyncElasticsearch, Elasticsearch
from opensearchpy import AsyncOpenSearch, OpenSearch
from sklearn.feature_extraction.text import TfidfVectorizer

import qpp_search
from benchmarks.speed.bench import INDICES, bench_for, done, match, parser, storefront
from benchmarks.speed.relay import relay
from benchmarks.speed.textbook import textbook_barcode, textbook_search
from qpp_search.predictors import phm1

BATCH = 10
FITS = 4000  # vectors that are sure to stay cached from one pass to the next
PACE = 0.02
KINDS = ("repeated", "cached", "new")


@dataclass
class Row:
    label: str
    index: str = "arxiv"
    documents: str = "cached"  # or "repeated", "new" or "cold": see the README
    library: str = "opensearch"
    options: dict = field(default_factory=dict)
    body: dict = field(default_factory=dict)
    query: Callable = match
    delay: float = 0
    vectors: int = 10
    batch: int = 0
    paced: bool = False


def rows(log):
    deep = {"predictors": ["sigma@100", "sigma_max@100", "phm1@100", "phmvar@100"]}
    background = {"options": {"mode": "background", "log": log}, "documents": "new", "paced": True}
    no_text = {"_source": False}
    return [
        *(Row("Default", documents=kind) for kind in (*KINDS, "cold")),
        *(Row("Async", documents=kind, library="opensearch-async") for kind in KINDS),
        *(Row("A storefront's", "arxiv as a shop", kind, query=storefront) for kind in KINDS),
        Row("Background, 50 a second", **background),
        Row("Async background, 50 a second", library="opensearch-async", **background),
        Row("With a log", documents="repeated", options={"log": log}),
        Row("With a log", options={"log": log}),
        Row("5 ms added to each round trip", delay=0.005),
        Row("5 ms added to each round trip", delay=0.005, documents="new"),
        Row("100 vectors", options=deep, vectors=100),
        Row("elasticsearch-py", library="elasticsearch"),
        Row("elasticsearch-py, async", library="elasticsearch-async"),
        Row(f"`msearch` of {BATCH}", batch=BATCH),
        Row(f"`msearch` of {BATCH}", batch=BATCH, documents="new"),
        Row("`_source: false`", body=no_text),
        Row("`_source: false`", body=no_text, documents="new"),
        Row("Default", "arxiv, `html_strip`"),
        Row("Default", "arxiv, `html_strip`", "new"),
        Row("Default", "arxiv, 20 shards", "new"),
        Row("Default", "cranfield"),
        Row("Default", "covidqa-long"),
        Row("Default", "covidqa-long", "cold"),
    ]


def as_opensearch(node):
    """A node class that lets the Elasticsearch client talk to OpenSearch."""

    def vouched(reply):
        reply.meta.headers["x-elastic-product"] = "Elasticsearch"
        return reply

    def send(self, method, target, headers=None, **rest):
        plain = dict(headers) | {"accept": "application/json", "content-type": "application/json"}
        return node.perform_request(self, method, target, headers=type(headers)(plain), **rest)

    async def send_async(self, *given, **rest):
        return vouched(await send(self, *given, **rest))

    is_async = inspect.iscoroutinefunction(node.perform_request)
    method = send_async if is_async else lambda *given, **rest: vouched(send(*given, **rest))
    return type(node.__name__, (node,), {"perform_request": method})


LIBRARIES = {
    "opensearch": OpenSearch,
    "opensearch-async": AsyncOpenSearch,
    "elasticsearch": partial(Elasticsearch, node_class=as_opensearch(Urllib3HttpNode)),
    "elasticsearch-async": partial(AsyncElasticsearch, node_class=as_opensearch(AiohttpHttpNode)),
}


class Sides:
    """The three ways to run one row's searches."""

    def __init__(self, row, url, index):
        self.row, self.index = row, index
        self.client = LIBRARIES[row.library](url)
        self.wrapped = self.wrap()
        self.blocking = OpenSearch(url)
        self.statuses = []

    def wrap(self):
        # The node class that passes for Elasticsearch is ours, and chooses no user.
        single_user = self.row.library.startswith("elasticsearch")
        is_heavy = self.row.vectors > 10 or "long" in self.row.index
        options = {"deadline": 1.0} | self.row.options if is_heavy else self.row.options
        return qpp_search.wrap(self.client, single_user=single_user, **options)

    def body(self, text, **rest):
        return self.row.query(text, **self.row.body, **rest)

    async def plain(self, texts, client=None, **rest):
        client, bodies = client or self.client, [self.body(text, **rest) for text in texts]
        if not self.row.batch:
            return [await done(client.search(index=self.index, body=bodies[0]))]
        lines = [line for body in bodies for line in ({}, body)]
        return (await done(client.msearch(index=self.index, body=lines)))["responses"]

    async def ours(self, texts, **rest):
        responses = await self.plain(texts, self.wrapped, **rest)
        self.statuses += [each["qpp"]["status"] for each in responses if "qpp" in each]

    async def textbook(self, texts):
        for text in texts:
            textbook_search(self.blocking, self.index, self.body(text), self.row.vectors)

    async def prepare(self, texts):
        if self.row.documents == "cold":
            await done(self.wrapped.close())
            self.wrapped = self.wrap()
            for _ in range(2):  # connections and the layout, but no document
                await self.ours(["zzqq"])
        if self.row.documents == "cached":
            await self.ours(texts, explain=False)  # another body, so that it is not remembered
        else:
            await (self.ours if self.row.documents == "repeated" else self.plain)(texts)

    async def close(self):
        for client in (self.wrapped, self.client, self.blocking):
            await done(client.close())


async def latencies(sides, groups, seed):
    order = [sides.plain, sides.ours, *([] if sides.row.paced else [sides.textbook])]
    taken, rng = {side.__name__: [] for side in order}, random.Random(seed)
    for texts in groups:
        await sides.prepare(texts)
        for side in rng.sample(order, len(order)):
            if sides.row.paced:
                await asyncio.sleep(PACE)
            started = time.perf_counter()
            await side(texts)
            taken[side.__name__].append(time.perf_counter() - started)
        if sides.row.paced:
            await asyncio.sleep(PACE)
    return {name: np.percentile(times, [50, 99]) for name, times in taken.items()}


async def load_added(sides, groups, counts, admin):
    """Requests, bytes, and seconds of the engine's and the client's CPU: plain, and added."""

    def reading():
        time.sleep(1.05)  # the engine keeps this figure for a second
        (node,) = admin.nodes.stats(metric="process")["nodes"].values()
        engine_cpu = node["process"]["cpu"]["total_in_millis"] / 1000
        return np.array([*counts, engine_cpu, time.process_time()])

    async def cost(*steps):
        before = reading()
        for texts in groups:
            for step in steps:
                await step(texts)
        await done(sides.wrapped.close())
        return reading() - before

    if sides.row.documents == "cold":
        ours = await cost(sides.prepare, sides.ours) - await cost(sides.prepare)
    else:
        await cost(sides.prepare)
        ours = await cost(sides.ours)
    plain, count = await cost(sides.plain), sum(map(len, groups))
    return plain / count, (ours - plain) / count


async def measure(row, url, index, texts, count):
    def groups(number):
        return [list(islice(texts, row.batch or 1)) for _ in range(number // (row.batch or 1))]

    async def warmed(address):
        sides = Sides(row, address, index)
        for each in groups(count if row.documents == "new" else 20):
            await sides.ours(each)
        sides.statuses.clear()
        return sides

    with relay(url, row.delay) as (relay_url, counts):
        sides = await warmed(relay_url if row.delay else url)
        gc.collect()
        times = await latencies(sides, groups(count * (3 if row.batch else 1)), row.label)
        await sides.close()
        # A search that gave up at its deadline would flatter us.
        assert sides.statuses.count("ok") >= 0.99 * len(sides.statuses), sides.statuses
        sides = await warmed(relay_url)
        bare, added = await load_added(
            sides, groups(min(count, FITS // row.vectors)), counts, OpenSearch(url)
        )
        await sides.close()
    plain, ours, theirs = (times.get(name) for name in ("plain", "ours", "textbook"))
    cells = [row.label, row.index, row.documents, f"{plain[0] * 1000:.2f}"]
    cells.append("{:.2f} / {:.1f}".format(*ours / plain))
    cells.append("" if theirs is None else "{:.1f} / {:.1f}".format(*theirs / ours))
    cells += [f"{added[0]:.1f}", f"{max(added[1], 0) / 1000:.0f}"]
    cells += [f"{bare[n] * 1000:.1f} + {max(added[n], 0) * 1000:.1f}" for n in (2, 3)]
    print("|", " | ".join(cells), "|", flush=True)


def pure_predictors(collection):
    texts = [document["text"] for document in islice(collection.documents(), 20_000)]
    matrix = TfidfVectorizer(stop_words="english").fit_transform(texts)
    print("\n| k | `phm1`, ms | scikit-learn and ripser over ours |\n|---|---|---|")
    for k in (10, 100, 1000):
        times = {phm1: [], textbook_barcode: []}
        for start in islice(range(0, len(texts), k), 200):
            vectors = matrix[start : start + k]
            for function, taken in times.items():
                started = time.perf_counter()
                function(vectors)
                taken.append(time.perf_counter() - started)
        ours, theirs = map(np.median, times.values())
        print(f"| {k} | {ours * 1000:.2f} | {theirs / ours:.1f} |")


def main():
    options = parser(__doc__)
    options.add_argument("--queries", type=int, default=200)
    arguments = options.parse_args()
    with bench_for(arguments) as bench, tempfile.TemporaryDirectory() as folder:
        print(
            "| Search | Index | Hits | Plain, ms | Ours over plain | Textbook over ours "
            "| Requests added | kB added | Engine ms | Client ms |\n" + "|---" * 10 + "|"
        )
        for row in rows(Path(folder, "log.jsonl")):
            if re.search(arguments.only, f"{row.label}, {row.index}, {row.documents}"):
                index, texts = bench.index(row.index), bench.queries(INDICES[row.index][0])
                asyncio.run(measure(row, bench.url, index, texts, arguments.queries))
        if re.search(arguments.only, "pure"):
            pure_predictors(bench.collection("bulk-arxiv"))


if __name__ == "__main__":
    main()
