"""What the wrapper costs under real load: traffic that repeats, many shards, writes and overload.

    python -m benchmarks.speed.load DATA [--only PATTERN]

DATA holds collections/bulk-arxiv, cranfield, scifact and covidqa-long in BEIR layout.
"""

import asyncio
import random
import re
import time
from collections import Counter
from itertools import islice
from unittest.mock import patch

import numpy as np
from opensearchpy import AsyncOpenSearch, OpenSearch, helpers
from scipy.stats import kendalltau

import qpp_search
from benchmarks.speed.bench import ENGLISH, bench_for, done, match, parser
from benchmarks.speed.relay import relay
from qpp_search._evaluation.metrics import metric_values
from qpp_search._fetch.vectors import LONGEST_TEXT

DISTINCT, WARM, TIMED, TURN = 20_000, (20_000, 60_000), 4000, 200
TASKS = 200
TEXT = {"text": ENGLISH}


def traffic(bench):
    """The query of rank r is asked in proportion to 1 / r."""
    distinct, index = list(islice(bench.queries("bulk-arxiv"), DISTINCT)), bench.index("arxiv")
    weights = 1 / np.arange(1, DISTINCT + 1)
    texts = random.Random(bench.seed).choices(distinct, weights, k=max(WARM) + TIMED)

    async def cost(client, some):
        before, took = (bench.requests(), time.process_time()), []
        for text in some:
            started = time.perf_counter()
            await done(client.search(index=index, body=match(text)))
            took.append(time.perf_counter() - started)
        cpu = time.process_time() - before[1]
        return bench.requests() - before[0] - 1, cpu, took

    async def compare(plain, wrapped, start):
        reused, turns = qpp_search.counters(wrapped)["predictions_reused"], {plain: [], wrapped: []}
        for first in range(start, start + TIMED, TURN):
            for client, costs in turns.items():
                costs.append(await cost(client, texts[first : first + TURN]))
        seen = qpp_search.counters(wrapped)
        (_, bare_cpu, bare), (requests, cpu, took) = (
            (sum(c[0] for c in costs), sum(c[1] for c in costs), [t for c in costs for t in c[2]])
            for costs in turns.values()
        )
        _row(
            *(type(plain).__name__, f"{start:,}"),
            f"{(seen['predictions_reused'] - reused) / TIMED:.0%}",
            *(f"{requests / TIMED - 1:.2f}", f"{bare_cpu / cpu:.0%}"),
            " / ".join(f"{of(took) / of(bare):.2f}" for of in (np.median, np.mean)),
            f"{seen['cache_bytes'] / 2**20:.0f}",
        )

    async def replay(library):
        plain, sent = library(bench.url), 0
        wrapped = qpp_search.wrap(plain)
        for start in WARM:
            await cost(wrapped, texts[sent:start])
            await compare(plain, wrapped, start)
            sent = start + TIMED
        for client in (wrapped, plain):
            await done(client.close())

    _head(
        *("Client", "Searches before", "Remembered", "Requests added"),
        *("Searches per CPU-second, of plain", "Ours over plain, median / mean", "MB of cache"),
    )
    for library in (OpenSearch, AsyncOpenSearch):
        asyncio.run(replay(library))


def shards(bench):
    """Forty indices of three shards, with statistics from a sample and from all."""
    documents, three = bench.collection("bulk-arxiv").documents(), {"number_of_shards": 3}
    index = ",".join(bench.indexed(islice(documents, 500), three, TEXT) for _ in range(40))
    titles = list(islice(bench.queries("bulk-arxiv"), 400))
    kinds = {"Titles": titles[100:]}
    for name in ("cranfield", "scifact"):
        texts = sorted(bench.collection(name).queries.values())
        kinds[f"Queries of {name}"] = random.Random(bench.seed).sample(texts, 150)

    async def extra_kb(library):
        async def size(client, texts):
            before = counts[1]
            for text in texts:
                await done(client.search(index=index, body=match(text)))
            return (counts[1] - before) / len(texts) / 1000

        with relay(bench.url, 0) as (url, counts):
            wrapped = qpp_search.wrap(plain := library(url), deadline=None)
            await size(wrapped, titles[:100])
            extra = await size(wrapped, titles[100:200]) - await size(plain, titles[100:200])
            for client in (wrapped, plain):
                await done(client.close())
        return f"{extra:.0f}"

    def run():
        with qpp_search.wrap(bench.admin, deadline=None) as wrapped:
            blocks = {kind: _blocks(wrapped, index, texts) for kind, texts in kinds.items()}
        return blocks | {"All": [block for each in blocks.values() for block in each]}

    sizes = " / ".join(asyncio.run(extra_kb(each)) for each in (OpenSearch, AsyncOpenSearch))
    sampled = run()
    with patch("qpp_search._fetch.shard_sample.SAMPLED_SHARDS", 500):
        whole, exact = asyncio.run(extra_kb(OpenSearch)), run()
    print(
        f"\nAfter 100 searches, one adds {sizes} kB (sync / async); with every shard, {whole} kB."
    )
    _comparison({kind: (sampled[kind], exact[kind]) for kind in exact})


def writes(bench):
    """Forty of 3,000 documents are written again after every twenty searches."""
    documents = list(islice(bench.collection("bulk-arxiv").documents(), 3000))
    index, rng = bench.indexed(documents, {}, TEXT), random.Random(bench.seed)
    texts = [" ".join(each["text"].split()[:4]) for each in rng.sample(documents, 100)]
    kept, fresh = [], []
    with qpp_search.wrap(bench.admin, deadline=None) as wrapped:
        _blocks(wrapped, index, texts)
        before = qpp_search.counters(wrapped)
        for _ in range(50):
            some = rng.sample(texts, 20)
            kept += _blocks(wrapped, index, some)
            with qpp_search.wrap(bench.admin, deadline=None) as new:
                fresh += _blocks(new, index, some)
            helpers.bulk(bench.admin, rng.sample(documents, 40), index=index, refresh=True)
        seen = Counter(qpp_search.counters(wrapped)) - Counter(before)
    share = seen["cache_hits"] / (seen["cache_hits"] + seen["cache_misses"])
    print(f"\nUnder writes, {share:.0%} of the vectors are cached.")
    _comparison({"Under writes, against a new client": (kept, fresh)})


def cuts(bench):
    """Articles that are cut short, as far longer ones are by default."""
    collection, index = bench.collection("covidqa-long"), bench.index("covidqa-long")
    queries = dict(random.Random(bench.seed).sample(sorted(collection.queries.items()), 300))
    pages = {key: bench.admin.search(index=index, body=match(t)) for key, t in queries.items()}
    ids = {key: [hit["_id"] for hit in page["hits"]["hits"]] for key, page in pages.items()}
    quality = metric_values("nDCG@10", ids, collection.judgments)
    _head("Characters read", "τ against nDCG@10", "Mean `difficulty`", "`hard`")
    for longest in (5000, 10_000, 25_000, LONGEST_TEXT):
        limit = patch("qpp_search._fetch.vectors.LONGEST_TEXT", longest)
        with limit, qpp_search.wrap(bench.admin, deadline=None) as wrapped:
            blocks = _blocks(wrapped, index, queries.values())
        difficulty = [block["difficulty"] for block in blocks]
        tau = -kendalltau(difficulty, [quality[key] for key in queries]).statistic
        hard = np.mean([block["hard"] for block in blocks])
        _row(f"{longest:,}", f"{tau:.3f}", f"{np.mean(difficulty):.2f}", f"{hard:.0%}")


def overload(bench):
    """More new searches at once than there is time to score."""
    index, texts = bench.index("arxiv"), bench.queries("bulk-arxiv")

    async def from_tasks(client):
        waiting, blocks = islice(texts, 4000), []

        async def work():
            for text in waiting:
                blocks.append((await client.search(index=index, body=match(text))).get("qpp"))

        await asyncio.gather(*(work() for _ in range(TASKS)))
        return blocks

    async def in_msearch(client):
        blocks = []
        for _ in range(20):
            lines = [line for text in islice(texts, 100) for line in ({}, match(text))]
            reply = await client.msearch(index=index, body=lines)
            blocks += [response.get("qpp") for response in reply["responses"]]
        return blocks

    async def measure(name, load):
        async with AsyncOpenSearch(bench.url) as plain, qpp_search.wrap(plain) as wrapped:
            for text in islice(texts, 200):
                await wrapped.search(index=index, body=match(text))
            _, bare = await _with_stalls(load(plain))
            blocks, stall = await _with_stalls(load(wrapped))
        codes = Counter(block["reason"] and block["reason"]["code"] for block in blocks)
        counts = codes[None], codes["shed"], len(blocks) - codes[None] - codes["shed"]
        _row(name, *(f"{n / len(blocks):.1%}" for n in counts), f"{bare:.0f} / {stall:.0f}")

    _head("Load", "`ok`", "Shed", "Begun and lost", "Loop stall in ms, plain / ours")
    asyncio.run(measure(f"{TASKS} asyncio tasks", from_tasks))
    asyncio.run(measure("`msearch` of 100", in_msearch))


async def _with_stalls(job):
    """Its result, and the 99th percentile of how late the loop wakes a sleeper."""
    task, stalls = asyncio.ensure_future(job), []
    while not task.done():
        started = time.perf_counter()
        await asyncio.sleep(0.001)
        stalls.append(time.perf_counter() - started - 0.001)
    return task.result(), np.percentile(stalls, 99) * 1000


def _blocks(client, index, texts):
    return [client.search(index=index, body=match(text))["qpp"] for text in texts]


def _comparison(rows):
    _head("Searches", "`hard` when exact", "`hard` agrees", "`difficulty` off by", "`phm1` off by")
    for name, (ours, exact) in rows.items():
        pairs = list(zip(ours, exact, strict=True))
        points = [[block["predictors"]["phm1@10"] or 0 for block in pair] for pair in pairs]
        _row(
            name,
            f"{np.mean([block['hard'] for block in exact]):.0%}",
            f"{np.mean([a['hard'] == b['hard'] for a, b in pairs]):.1%}",
            f"{np.mean([abs(a['difficulty'] - b['difficulty']) for a, b in pairs]):.3f}",
            f"{np.abs(np.diff(points)).mean():.3f}",
        )


def _head(*names):
    print(f"\n| {' | '.join(names)} |\n{'|---' * len(names)}|")


def _row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    arguments = parser(__doc__).parse_args()
    with bench_for(arguments) as bench:
        for part in (traffic, overload, shards, writes, cuts):
            if re.search(arguments.only, part.__name__):
                part(bench)


if __name__ == "__main__":
    main()
