"""Times the plain search, the textbook pipeline and the wrapper, taking turns on each query.

    python -m benchmarks.speed DATA [--queries 200] [--only TEXT]

DATA holds collections/bulk-arxiv, cranfield and covidqa-long in BEIR layout. It prints the tables
of the README beside it. A query is the first 2 to 6 words of a title, and serves one row only.
"""

import argparse
import asyncio
import gc
import inspect
import random
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from elastic_transport import AiohttpHttpNode, Urllib3HttpNode
from elasticsearch import AsyncElasticsearch, Elasticsearch
from opensearchpy import AsyncOpenSearch, OpenSearch
from sklearn.feature_extraction.text import TfidfVectorizer

import qpp_search
from benchmarks.speed.relay import relay
from benchmarks.speed.textbook import textbook_barcode, textbook_search
from qpp_search.inputs._collection import read_collection, temporary_index
from qpp_search.launcher import start_node
from qpp_search.predictors import phm1

ENGLISH = {"type": "text", "analyzer": "english"}
STORED = {"properties": {"text": ENGLISH | {"term_vector": "with_positions"}}}
INDICES = {  # collection, most documents, shards, mappings
    "arxiv": ("bulk-arxiv", None, 2, None),
    "arxiv, 1 shard": ("bulk-arxiv", None, 1, None),
    "arxiv, 20 shards": ("bulk-arxiv", None, 20, None),
    "arxiv, a tenth": ("bulk-arxiv", 7_473, 2, None),
    "arxiv, stored vectors": ("bulk-arxiv", None, 2, STORED),
    "cranfield": ("cranfield", None, 1, None),
    "covidqa-long": ("covidqa-long", None, 1, None),
    "covidqa-long, stored vectors": ("covidqa-long", None, 1, STORED),
}
WARM_UP = 3000  # searches, for the engine's compiler
BATCH = 10
FITS = 6000  # vectors that are sure to stay cached from one pass to the next
PACE = 0.02


@dataclass
class Row:
    label: str
    index: str = "arxiv"
    documents: str = "cached"  # or "new" to a running client, or "cold": nothing is cached
    library: str = "opensearch"
    options: dict = field(default_factory=dict)
    body: dict = field(default_factory=dict)
    delay: float = 0
    vectors: int = 10
    batch: int = 0
    paced: bool = False


def rows(log):
    deep = {"predictors": ["sigma@100", "sigma_max@100", "phm1@100", "phmvar@100"]}
    no_text = {"_source": False}
    return [
        Row("Default"),
        Row("Default", documents="new"),
        Row("Default", documents="cold"),
        Row("5 ms added to each round trip", delay=0.005),
        Row("5 ms added to each round trip", delay=0.005, documents="new"),
        Row("100 vectors", options=deep, vectors=100),
        Row("With a log", options={"log": log}),
        Row(
            "Background, 50 a second",
            options={"mode": "background", "log": log},
            documents="new",
            paced=True,
        ),
        Row("Async", library="opensearch-async"),
        Row("elasticsearch-py", library="elasticsearch"),
        Row("elasticsearch-py, async", library="elasticsearch-async"),
        Row(f"`msearch` of {BATCH}", batch=BATCH),
        Row(f"`msearch` of {BATCH}", batch=BATCH, documents="new"),
        Row("`_source: false`", body=no_text),
        Row("`_source: false`", body=no_text, documents="new"),
        Row("`_source: false`", "arxiv, stored vectors", body=no_text, documents="new"),
        Row("`_source: false`", "covidqa-long", body=no_text, documents="cold"),
        Row("`_source: false`", "covidqa-long, stored vectors", body=no_text, documents="cold"),
        *(
            Row("Default", name, documents)
            for name in INDICES
            if name != "arxiv" and not INDICES[name][3]
            for documents in (
                "cached",
                "new" if INDICES[name][:2] == ("bulk-arxiv", None) else "cold",
            )
        ),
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


async def done(result):
    return await result if inspect.isawaitable(result) else result


def match(text, **rest):
    return {"query": {"match": {"text": text}}, **rest}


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
        is_heavy = self.row.vectors > 10 or self.row.batch or "long" in self.row.index
        options = {"deadline": 1.0} | self.row.options if is_heavy else self.row.options
        return qpp_search.wrap(self.client, single_user=single_user, **options)

    async def plain(self, texts, client=None):
        client, bodies = client or self.client, [match(t, **self.row.body) for t in texts]
        if not self.row.batch:
            return [await done(client.search(index=self.index, body=bodies[0]))]
        lines = [line for body in bodies for line in ({}, body)]
        return (await done(client.msearch(index=self.index, body=lines)))["responses"]

    async def ours(self, texts):
        responses = await self.plain(texts, self.wrapped)
        self.statuses += [each["qpp"]["status"] for each in responses if "qpp" in each]

    async def textbook(self, texts):
        for text in texts:
            textbook_search(
                self.blocking, self.index, match(text, **self.row.body), self.row.vectors
            )

    async def prepare(self, texts):
        if self.row.documents == "cold":
            await done(self.wrapped.close())
            self.wrapped = self.wrap()
            for _ in range(2):  # connections and the layout, but no document
                await self.ours(["zzqq"])
        await (self.ours if self.row.documents == "cached" else self.plain)(texts)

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
    """Requests, bytes and seconds of the engine's CPU that one search adds."""

    def reading():
        time.sleep(1.05)  # the engine keeps this figure for a second
        (node,) = admin.nodes.stats(metric="process")["nodes"].values()
        return np.array([*counts, node["process"]["cpu"]["total_in_millis"] / 1000])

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
    return (ours - await cost(sides.plain)) / sum(map(len, groups))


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
        requests, size, cpu = await load_added(
            sides, groups(min(count, FITS // row.vectors)), counts, OpenSearch(url)
        )
        await sides.close()
    plain, ours, theirs = (times.get(name) for name in ("plain", "ours", "textbook"))
    cells = [row.label, row.index, row.documents, f"{plain[0] * 1000:.2f}"]
    cells.append("{:.2f} / {:.1f}".format(*ours / plain))
    cells.append("" if theirs is None else "{:.1f} / {:.1f}".format(*theirs / ours))
    cells += [f"{requests:.1f}", f"{size / 1000:.0f}", f"{cpu * 1000:.1f}"]
    print("|", " | ".join(cells), "|", flush=True)


def replay(url, index, texts, searches=20_000):
    """Zipf traffic: the query of rank r is asked in proportion to 1 / r."""
    distinct = list(islice(texts, searches))
    weights = 1 / np.arange(1, len(distinct) + 1)
    with qpp_search.wrap(OpenSearch(url)) as client:
        asked = random.Random(0).choices(distinct, weights, k=searches)
        for text in asked:
            client.search(index=index, body=match(text))
        seen = qpp_search.counters(client)
    rate = seen["cache_hits"] / (seen["cache_hits"] + seen["cache_misses"])
    print(
        f"\nZipf replay of {searches} searches, {len(set(asked))} distinct: "
        f"{rate:.0%} of vectors cached, {seen['cache_bytes'] / 2**20:.0f} MB of cache."
    )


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
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1, help="picks the queries")
    parser.add_argument("--only", default="", help="rows whose description holds this")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        url = stack.enter_context(start_node(jvm_options=["-Xms2g", "-Xmx2g"])).url
        admin = OpenSearch(url, timeout=600)
        log = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "log.jsonl"

        @cache
        def collection(name):
            return read_collection(arguments.data / "collections" / name)

        @cache
        def queries(name):
            rng = random.Random(arguments.seed)
            records = list(collection(name).records())
            # A collection with few titles lends the openings of its sentences too.
            lines = [record["title"] for record in records]
            if len(records) < 10_000:
                lines += [line for record in records for line in record["text"].split(". ")]
            texts = sorted({" ".join(line.split()[: rng.randint(2, 6)]) for line in lines} - {""})
            rng.shuffle(texts)
            return cycle(texts)

        @cache
        def index(label):
            name, most, shards, mappings = INDICES[label]
            documents = islice(collection(name).documents(), most)
            settings = {"number_of_shards": shards}
            made = stack.enter_context(
                temporary_index(admin, documents, settings=settings, mappings=mappings)
            )
            admin.indices.forcemerge(index=made, max_num_segments=1)
            admin.indices.refresh(index=made)
            return made

        with qpp_search.wrap(admin, deadline=None) as client:
            for text in islice(queries("bulk-arxiv"), WARM_UP):
                client.search(index=index("arxiv"), body=match(text))
                textbook_search(admin, index("arxiv"), match(text))
        print(
            "| Search | Index | Documents | Plain, ms | Ours over plain | Textbook over ours "
            "| Requests added | kB added | Engine ms added |\n" + "|---" * 9 + "|"
        )
        for row in rows(log):
            if arguments.only in f"{row.label}, {row.index}, {row.documents}":
                texts = queries(INDICES[row.index][0])
                asyncio.run(measure(row, url, index(row.index), texts, arguments.queries))
        if arguments.only in "replay":
            replay(url, index("arxiv"), queries("bulk-arxiv"))
        if arguments.only in "pure":
            pure_predictors(collection("bulk-arxiv"))


if __name__ == "__main__":
    main()
