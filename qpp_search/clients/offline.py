"""The pipeline of `wrap` for long lists of queries: in batches, and with no deadline."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import Any

from msgspec import json

from qpp_search.adapters.base import CONNECTIONS
from qpp_search.adapters.calls import AppCall, Http, index_path, own_headers
from qpp_search.clients.wrapping import adapter_of, plain_transport
from qpp_search.engine.steps import Json
from qpp_search.errors import InputError
from qpp_search.pipeline.drivers import ThreadRun
from qpp_search.pipeline.exchange import Exchange
from qpp_search.pipeline.memory import Memory
from qpp_search.pipeline.options import Options
from qpp_search.pipeline.prediction import Prediction
from qpp_search.predictors.definition import Needs
from qpp_search.runtime.pool import Pool

_HITS_PER_BATCH = 400
_AHEAD = 2  # batches in flight, so that the engine works while Python does


def observe(
    client: Any,
    index: str,
    bodies: Iterable[Json],
    *,
    needs: Needs | None = None,
    **wrap_options: Any,
) -> Iterator[tuple[Json, Prediction]]:
    """Each search's response and prediction, in order. `needs` asks for more evidence.

    `client` is a sync one. A search that the engine refuses raises the client's own error.
    """
    options = Options(**wrap_options)
    options.reports_text = True
    options.needs |= needs or Needs()
    transport = plain_transport(client)
    adapter = adapter_of(type(transport))(transport)
    plain = adapter.install(client, transport)
    memory, pool = Memory(), Pool(CONNECTIONS)
    size = max(1, min(25, _HITS_PER_BATCH // max(options.needs.documents, options.needs.points, 1)))

    def search_all(call: AppCall) -> list[Json]:
        """On our connections, as the client may hold only one. If that fails, it says why."""
        http = Http("POST", call.path, (), call.body, "application/x-ndjson")
        with suppress(Exception):
            status, reply = adapter.send(http, own_headers(call.headers), None)
            if status == 200:
                return list(json.decode(reply)["responses"])
        return list(plain.msearch(index=index, body=(call.body or b"").decode())["responses"])

    def run(batch: list[Json]) -> list[tuple[Json, Prediction]]:
        lines = b"".join(b"{}\n%b\n" % json.encode(body) for body in batch)
        call = AppCall.read(
            f"{index_path(index)}/_msearch", None, lines, adapter.headers_of(client)
        )
        responses = search_all(call)
        for body, response in zip(batch, responses, strict=True):
            if "error" in response:
                plain.search(index=index, body=body)  # alone, it raises
                raise InputError(f"A search of {index!r} failed with status {response['status']}.")
            response.pop("status", None)
        exchange = Exchange([call], options, memory, None)
        served: list[object] = [{"responses": responses}]
        exchange.serve(served)
        ThreadRun(exchange, adapter, None, pool).finish(served)
        pairs = list(zip(responses, exchange.predictions(), strict=True))
        for response, prediction in pairs:
            response["qpp"] = prediction.block
        return pairs

    waiting: deque[Future[list[tuple[Json, Prediction]]]] = deque()
    executor, remaining = ThreadPoolExecutor(_AHEAD), iter(bodies)
    try:
        while batch := list(islice(remaining, size)):
            waiting.append(executor.submit(run, batch))
            if len(waiting) > _AHEAD:
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        pool.close()
        adapter.close()
