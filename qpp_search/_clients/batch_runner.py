"""Searches and scores a long list of bodies: in batches, and with no deadline."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import Any

from msgspec import json

from qpp_search._dsl import Json
from qpp_search._dsl.call import AppCall
from qpp_search._fetch.lru import Cache
from qpp_search._scoring.options import Options
from qpp_search._scoring.result import ScoredSearch
from qpp_search._scoring.scorer import Scorer
from qpp_search._sending.cluster import Cluster
from qpp_search._sending.drivers import run_now
from qpp_search._sending.http import index_path
from qpp_search.errors import InputError
from qpp_search.predictors.definition import Needs

_HITS_PER_BATCH = 400
_AHEAD = 2  # batches in flight, so that the engine works while Python does
_PAUSES = (1.0, 5.0, 15.0)  # seconds, each time that the cluster says it is too busy


def observe(
    client: Any,
    index: str,
    bodies: Iterable[Json],
    *,
    needs: Needs | None = None,
    forgiving: bool = False,
    cache_megabytes: int | None = None,
    **keywords: Any,
) -> Iterator[tuple[Json, ScoredSearch]]:
    """Each search's response and result, in order. `keywords` are those of `wrap`.

    `client` is a plain, sync one. A search that the engine refuses raises the client's own error.
    If `forgiving`, that is so only when it refuses a whole batch, other than a short last one.
    `cache_megabytes` replaces the usual room for the terms of documents.
    """
    options, cluster = Options(keywords, offline=True, needs=needs), Cluster(client, None)
    scorer, path = Scorer(options, cluster.sender), f"{index_path(index)}/_msearch"
    if cache_megabytes:
        scorer.caches.corpora = Cache(cache_megabytes)
        scorer.caches.vectors = Cache(shares=scorer.caches.corpora)
    size = max(1, min(25, _HITS_PER_BATCH // max(options.needs.documents, options.needs.points, 1)))

    def search_all(lines: bytes) -> Any:
        """On our connections, as the client may hold only one. If that fails, it says why."""
        with suppress(InputError):
            status, reply = cluster.request("POST", path, lines)
            for pause in _PAUSES if forgiving else ():
                if not _is_busy(status, reply):
                    break
                time.sleep(pause)
                status, reply = cluster.request("POST", path, lines)
            if status == 200:
                return reply
        return client.msearch(index=index, body=lines.decode())

    def run(batch: list[Json], is_rest: bool) -> list[tuple[Json, ScoredSearch]]:
        lines = b"".join(b"{}\n%b\n" % json.encode(body) for body in batch)
        responses = search_all(lines)["responses"]
        is_forgiven = forgiving and (is_rest or not all("error" in each for each in responses))
        for body, response in zip(batch, responses, strict=True):
            if "error" in response and not is_forgiven:
                client.search(index=index, body=body)  # alone, it raises
                raise InputError(f"A search of {index!r} failed with status {response['status']}.")
            response.pop("status", None)
        call = AppCall.read(path, None, lines, cluster.caller)
        scored = run_now(scorer.score([call], [{"responses": responses}]))
        return list(zip(responses, scored, strict=True))

    waiting: deque[Future[list[tuple[Json, ScoredSearch]]]] = deque()
    executor, remaining = ThreadPoolExecutor(_AHEAD), iter(bodies)
    try:
        while batch := list(islice(remaining, size)):
            waiting.append(executor.submit(run, batch, bool(waiting) and len(batch) < size))
            if len(waiting) > _AHEAD:
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        run_now(scorer.hang_up())


def _is_busy(status: int, reply: Any) -> bool:
    """Whether the request, or one of its searches, was turned away for now."""
    responses = reply["responses"] if status == 200 else ()
    return status == 429 or any(response.get("status") == 429 for response in responses)
