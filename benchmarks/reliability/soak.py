"""Searches from many threads, then from many tasks, while documents are being written.

    python -m benchmarks.reliability.soak COLLECTION [--searches 100000]

Prints the statuses and the resident memory at each tenth. Exits with 1 if any search raised or
any block names a fault of ours.
"""

import argparse
import asyncio
import random
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil
from opensearchpy import AsyncOpenSearch, OpenSearch

import qpp_search
from qpp_search.inputs._collection import read_collection, temporary_index
from qpp_search.launcher import start_node

THREADS, TASKS = 16, 200


class Tally:
    def __init__(self, searches):
        self.step = searches // 10
        self.outcomes, self.megabytes = Counter(), []
        self.lock = threading.Lock()

    def add(self, block):
        with self.lock:
            self.outcomes[block["status"], block["reason"] and block["reason"]["code"]] += 1
            if self.outcomes.total() % self.step == 0:
                self.megabytes.append(psutil.Process().memory_info().rss >> 20)

    def show(self, label):
        print(f"{label}: {dict(self.outcomes)}\n  resident MB: {self.megabytes}", flush=True)
        return any(code == "internal_error" for _, code in self.outcomes)


def write_until(stop, client, index, documents):
    rng = random.Random(0)
    while not stop.wait(0.02):
        victim, donor = rng.sample(documents, 2)
        if rng.random() < 0.2:
            client.delete(index=index, id=victim["_id"], ignore=404)
        else:
            client.index(index=index, id=victim["_id"], body={"text": donor["text"]})


def from_threads(url, index, bodies):
    tally = Tally(len(bodies))
    with qpp_search.wrap(OpenSearch(url, pool_maxsize=THREADS, timeout=60)) as client:

        def work(share):
            for body in share:
                tally.add(client.search(index=index, body=body)["qpp"])

        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(work, (bodies[n::THREADS] for n in range(THREADS))))
    return tally.show(f"{THREADS} threads")


async def from_tasks(url, index, bodies):
    tally = Tally(len(bodies))
    async with AsyncOpenSearch(url, timeout=60) as plain, qpp_search.wrap(plain) as client:

        async def work(share):
            for body in share:
                tally.add((await client.search(index=index, body=body))["qpp"])

        await asyncio.gather(*(work(bodies[n::TASKS]) for n in range(TASKS)))
    return tally.show(f"{TASKS} tasks")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("collection")
    parser.add_argument("--searches", type=int, default=100_000)
    arguments = parser.parse_args()
    documents = list(read_collection(arguments.collection).documents())
    rng = random.Random(0)
    texts = (
        rng.choice(documents)["text"].split()[: rng.randint(2, 6)]
        for _ in range(arguments.searches)
    )
    bodies = [
        {"query": {"match": {"text": " ".join(words)}}, "_source": rng.random() < 0.8}
        for words in texts
    ]
    with start_node(jvm_options=["-Xms2g", "-Xmx2g"]) as node:
        writer, stop = OpenSearch(node.url, timeout=120), threading.Event()
        with (
            temporary_index(writer, documents, settings={"number_of_shards": 2}) as index,
            ThreadPoolExecutor(1) as pool,
        ):
            writing = pool.submit(write_until, stop, writer, index, documents)
            try:
                failed = from_threads(node.url, index, bodies)
                failed |= asyncio.run(from_tasks(node.url, index, bodies))
            finally:
                stop.set()
            writing.result()
    sys.exit(failed)


if __name__ == "__main__":
    main()
