"""What the proxy costs, beside a direct connection and nginx.

    python -m benchmarks.proxy DATA [--only PATTERN]

DATA holds collections/bulk-arxiv in BEIR layout. nginx must be installed.
"""

import asyncio
import json
import random
import re
import time
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from statistics import median
from urllib.parse import urlsplit

import uvloop
from opensearchpy import OpenSearch

from benchmarks.speed.bench import ENGLISH, Bench, match, parser
from qpp_search._proxy.headers import header
from qpp_search._proxy.upstream import EnginePool, Outgoing, Upstream
from qpp_search.launcher import start_node
from tests.proxy.running import connect, metric, proxy_command, until
from tests.proxy.tools import find_tool, nginx

DOCUMENTS = DISTINCT = 20_000
ROUNDS, TURN = 30, 20  # for latency
CALLERS, WARM, SLICES, SLICE = 8, 8000, 4, 500  # for throughput
MIRRORED = 1000
JSON = {"content-type": "application/json"}


def zipf(bench, count):
    """The query of rank r is asked in proportion to 1 / r."""
    distinct = list(islice(bench.queries("bulk-arxiv"), DISTINCT))
    weights = [1 / rank for rank in range(1, DISTINCT + 1)]
    return random.Random(bench.seed).choices(distinct, weights, k=count)


def search_all(url, index, texts, callers=CALLERS):
    """Each caller sends its next search when it has its reply. Counts the replies' reasons."""
    waiting, reasons = iter(texts), Counter()
    target, headers = f"/{index}/_search".encode(), [(b"content-type", b"application/json")]

    async def caller():
        pool = EnginePool(Upstream(urlsplit(url).hostname, urlsplit(url).port))
        for text in waiting:
            body = json.dumps(match(text)).encode()
            reply = await pool.send(Outgoing("POST", target, headers, body))
            await reply.read(2**30)
            assert reply.status == 200
            reasons[header(reply.headers, b"x-qpp-reason").decode() or "none"] += 1
            pool.release(reply)
        await pool.close()

    async def together():
        await asyncio.gather(*(caller() for _ in range(callers)))

    uvloop.run(together())
    return reasons


def throughput(bench, index):
    """With no deadline nothing is shed, so each search that is counted was scored in full."""
    texts, count = zipf(bench, WARM + SLICES * SLICE), SLICES * SLICE
    with proxy_command(bench.url, "--deadline", "none") as running, nginx(bench.url) as relay:
        search_all(running.url, index, texts[:WARM])
        ways = {"direct": bench.url, "nginx": relay, "proxy": running.url}
        seconds, reasons, before = Counter(), Counter(), _meters(running)
        for first in range(WARM, len(texts), SLICE):
            for name, url in ways.items():
                started = time.perf_counter()
                counted = search_all(url, index, texts[first : first + SLICE])
                seconds[name] += time.perf_counter() - started
                reasons += counted if name == "proxy" else Counter()
        cpu, reused, extra = (b - a for a, b in zip(before, _meters(running), strict=True))
        megabytes = running.process.memory_info().rss / 2**20
    _head("Way", "Searches a second")
    for name, took in seconds.items():
        _row(name, f"{count / took:.0f}")
    print(
        f"\nThe worker: {count / cpu:.0f} searches for each second of its CPU time, "
        f"{reused / count:.0%} remembered, {extra / count:.2f} extra requests a search, "
        f"{megabytes:.0f} MB. Reasons: {dict(reasons)}",
        flush=True,
    )


def _meters(running):
    names = ("qpp_predictions_reused_total", "qpp_extra_requests_total")
    return sum(running.process.cpu_times()[:2]), *(metric(running.url, name) for name in names)


def latency(bench, index):
    body = match(next(bench.queries("bulk-arxiv")))
    first = bench.admin.search(index=index, body=body)["hits"]["hits"][0]["_id"]
    calls = {
        "get a document": ("GET", f"/{index}/_doc/{first}", None),
        "count": ("POST", f"/{index}/_count", body),
        "repeated search": ("POST", f"/{index}/_search", body),
    }
    with ExitStack() as stack:
        proxy = stack.enter_context(proxy_command(bench.url))
        urls = [bench.url, stack.enter_context(nginx(bench.url)), proxy.url]
        clients = {
            "opensearch-py": [
                partial(_library_call, stack.enter_context(OpenSearch(url))) for url in urls
            ],
            "http.client": [
                partial(_bare_call, stack.enter_context(closing(connect(url)))) for url in urls
            ],
        }
        _head("Call", "Client", "Direct, median ms", "nginx / direct", "Proxy / direct")
        for name, call in calls.items():
            for client, ways in clients.items():
                direct, *others = _medians([partial(way, *call) for way in ways])
                _row(name, client, f"{direct * 1000:.2f}", *(f"{t / direct:.2f}" for t in others))


def _library_call(client, method, path, body):
    client.transport.perform_request(method, path, body=body)


def _bare_call(connection, method, path, body):
    connection.request(method, path, body and json.dumps(body).encode(), JSON)
    json.load(connection.getresponse())


def _medians(ways):
    """They take short turns, so that other load falls on all alike. The first third warms up."""
    times = [[] for _ in ways]
    for _ in range(ROUNDS):
        for way, took in zip(ways, times, strict=True):
            for _ in range(TURN):
                started = time.perf_counter()
                way()
                took.append(time.perf_counter() - started)
    return [median(took[len(took) // 3 :]) for took in times]


def mirror(bench, index):
    """From empty caches, which is the worst case."""
    with (
        proxy_command(bench.url, "--mirror", "--deadline", 2) as running,
        nginx(bench.url, running.url) as url,
    ):
        search_all(url, index, zipf(bench, MIRRORED), callers=1)
        until(lambda: metric(running.url, "qpp_requests_total") >= MIRRORED)
        scored, (_, reused, extra) = metric(running.url, "qpp_searches_total"), _meters(running)
    print(
        f"\nA new mirror ran {scored:.0f} of {MIRRORED} searches again, "
        f"remembered {reused / scored:.0%}, and sent {extra / scored:.2f} extra requests for each."
    )


def _head(*names):
    print()
    _row(*names)
    print("|---" * len(names) + "|")


def _row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    options = parser(__doc__)
    arguments = options.parse_args()
    if not find_tool("nginx"):
        options.error("nginx is not installed")
    with ExitStack() as stack:
        url = arguments.url or stack.enter_context(start_node()).url
        bench = Bench(arguments.data, arguments.seed, url, stack)
        some = islice(bench.collection("bulk-arxiv").documents(), DOCUMENTS)
        index = bench.indexed(some, {"number_of_shards": 2}, {"text": ENGLISH})
        for part in (throughput, latency, mirror):  # the first also warms the engine up
            if re.search(arguments.only, part.__name__):
                part(bench, index)


if __name__ == "__main__":
    main()
