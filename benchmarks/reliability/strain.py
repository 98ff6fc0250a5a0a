"""What default settings do under strain: false alarms, time-outs, threads and lost records.

    python -m benchmarks.reliability.strain COLLECTION [--queries 300] [--seed 1]

A query is the first 2 to 6 words of a title. Each row has a new client and the same queries.
"""

import argparse
import asyncio
import json
import multiprocessing
import random
import tempfile
import threading
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import psutil
from opensearchpy import AsyncOpenSearch, OpenSearch

import qpp_search
from benchmarks.speed.relay import relay
from qpp_search.inputs._collection import read_collection, temporary_index
from qpp_search.launcher import start_node
from tests.support.proxy import Proxy
from tests.support.texts import match

TASKS, WRAPS = 200, 2000


def one_at_a_time(url, index, texts, **options):
    with OpenSearch(url) as plain, qpp_search.wrap(plain, **options) as client:
        return [client.search(index=index, body=match(text))["qpp"]["hard"] for text in texts]


def with_fault(url, index, texts, fault, endpoint):
    with Proxy(url) as proxy:
        proxy.spoil(fault, endpoint)
        return one_at_a_time(proxy.url, index, texts)


def with_latency(url, index, texts, seconds):
    with relay(url, seconds) as (slow_url, _):
        return one_at_a_time(slow_url, index, texts)


async def from_tasks(url, index, texts):
    flags, waiting = {}, iter(enumerate(texts))
    async with AsyncOpenSearch(url) as plain, qpp_search.wrap(plain) as client:

        async def work():
            for place, text in waiting:
                flags[place] = (await client.search(index=index, body=match(text)))["qpp"]["hard"]

        await asyncio.gather(*(work() for _ in range(TASKS)))
    return [flags[place] for place in range(len(texts))]


def verdicts(url, index, texts):
    healthy = one_at_a_time(url, index, texts, deadline=None)
    few = texts[:50]  # twice, to show the caches warming
    slow = with_latency(url, index, few * 2, 0.3)
    rows = {
        "A healthy cluster": one_at_a_time(url, index, texts),
        "20 ms added to each round trip": with_latency(url, index, texts, 0.02),
        "Extra requests get 429": with_fault(url, index, texts, 429, None),
        "Term vectors get 403": with_fault(url, index, texts, 403, "_mtermvectors"),
        "300 ms added, new queries": slow[: len(few)],
        "300 ms added, the same queries again": slow[len(few) :],
        f"{TASKS} asyncio tasks": asyncio.run(from_tasks(url, index, texts)),
    }
    print(
        "| Set-up | Searches that are not hard when healthy | `hard` | No verdict |\n"
        + "|---" * 4
        + "|"
    )
    for name, flags in rows.items():
        easy = [flag for flag, hard in zip(flags, healthy, strict=False) if not hard]
        shares = (f"{easy.count(value) / len(easy):.1%}" for value in (True, None))
        print(f"| {name} | {len(easy)} | {' | '.join(shares)} |")


async def served_in_time(url, index, texts):
    served = 0
    async with AsyncOpenSearch(url) as plain, qpp_search.wrap(plain) as client:
        for text in texts:
            with suppress(TimeoutError):
                await asyncio.wait_for(client.search(index=index, body=match(text)), 0.4)
                served += 1
    return served


def wrap_for_each_search(url, index, texts, log, mode):
    plain, process, clients = OpenSearch(url), psutil.Process(), []
    before = threading.active_count(), process.num_fds()
    for text in (texts * WRAPS)[:WRAPS]:
        clients.append(qpp_search.wrap(plain, log=log, mode=mode))
        clients[-1].search(index=index, body=match(text))
    threads, descriptors = threading.active_count() - before[0], process.num_fds() - before[1]
    print(f"{WRAPS} wraps, {mode}: {threads} more threads, {descriptors} more descriptors")


def search_until_killed(url, index, texts, log):
    client = qpp_search.wrap(OpenSearch(url), log=log, mode="background")
    for text in texts * 1000:
        client.search(index=index, body=match(text))


def killed(context, url, index, texts, log):
    """The age of the newest record at the kill. Searches that began after it are lost."""
    child = context.Process(target=search_until_killed, args=(url, index, texts, log))
    child.start()
    time.sleep(6)
    child.kill()
    ended = time.time()
    child.join()
    records = [json.loads(line) for line in log.read_text().splitlines()[:-1]]
    scored = sum(record["qpp"]["hard"] is not None for record in records) / len(records)
    return ended - datetime.fromisoformat(records[-1]["timestamp"]).timestamp(), scored


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("collection")
    parser.add_argument("--queries", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1, help="picks the queries")
    arguments = parser.parse_args()
    collection, rng = read_collection(arguments.collection), random.Random(arguments.seed)
    titles = rng.sample([each["title"] for each in collection.records()], arguments.queries)
    texts = [" ".join(title.split()[: rng.randint(2, 6)]) for title in titles]
    context = multiprocessing.get_context("spawn")
    with (
        start_node(jvm_options=["-Xms2g", "-Xmx2g"]) as node,
        temporary_index(
            OpenSearch(node.url, timeout=120),
            collection.documents(),
            settings={"number_of_shards": 2},
        ) as index,
        tempfile.TemporaryDirectory() as folder,
    ):
        verdicts(node.url, index, texts)
        with relay(node.url, 0.15) as (url, _):
            served = asyncio.run(served_in_time(url, index, texts[:20]))
        print(f"\n150 ms added, and the app allows 0.4 s: {served} of 20 served", flush=True)
        for mode in ("inline", "background"):
            given = node.url, index, texts, Path(folder, f"{mode}.jsonl"), mode
            (child := context.Process(target=wrap_for_each_search, args=given)).start()
            child.join()
        for delay in (0, 0.02):
            with relay(node.url, delay) as (url, _):
                age, scored = killed(context, url, index, texts, Path(folder, f"{delay}.jsonl"))
            print(f"Killed, {delay * 1000:.0f} ms added: {age:.2f} s lost, {scored:.0%} scored")


if __name__ == "__main__":
    main()
