"""Whatever happens to our requests, the app gets its response, and the cluster gets a rest."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from opensearchpy import OpenSearch, TransportError

import qpp_search
from qpp_search.testing._index import throwaway_index
from tests.support.libraries import CLASSES, library_or_proxy
from tests.support.proxy import FAULTS
from tests.support.texts import MAPPINGS, QUERIES, documents, match, values

BODY = match(QUERIES[0])
CODES = {
    "hang": "deadline",
    "slow": "deadline",
    "reset": "connection",
    "cut": "connection",
    "garble": "bad_reply",
    "nonsense": "bad_reply",
    403: "forbidden",
    429: "overloaded",
    500: "server_error",
}
HUNG = 10  # a hung request lasts a minute; `benchmarks/faults.py` measures the real margin
PROXY = pytest.param("proxy", marks=pytest.mark.slow)  # `qpp-search proxy`, in place of a wrap


@pytest.fixture(params=[*CLASSES, PROXY])
def library(request, proxy):
    yield from library_or_proxy(request.param, proxy)


@pytest.fixture(params=["wrapper", PROXY])
def wrap(request, wrap, proxy):
    if request.param == "wrapper":
        yield wrap
    else:
        for made in library_or_proxy("proxy", proxy):
            yield made.wrap


@pytest.fixture(scope="module")
def whole(engine_url):
    """An index whose texts are not read word by word."""
    mappings = {"properties": {"text": {"type": "text", "analyzer": "cjk"}}}
    with OpenSearch(engine_url) as plain, throwaway_index(plain, documents(), mappings) as name:
        yield name


def check_survives(library, proxy, index, fault, rule):
    expected = library.search(library.plain, index, BODY)["hits"]
    proxy.rule = lambda seen: fault if seen.extra and rule(seen) else None
    wrapped = library.wrap(deadline=0.2 if CODES[fault] == "deadline" else 30)
    started = time.monotonic()
    response = library.search(wrapped, index, BODY)
    assert time.monotonic() - started < HUNG
    assert response["hits"] == expected
    return response["qpp"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_first_round(library, proxy, index, fault):
    for endpoint in ("_search", "_mtermvectors", "_mapping"):
        block = check_survives(library, proxy, index, fault, lambda s, e=endpoint: s.endpoint == e)
        assert block["status"] in ("partial", "error")
        # opensearch-py decodes a reply itself, and calls it a lost connection if it cannot.
        assert block["reason"]["code"] in (
            CODES[fault],
            "connection" if fault == "garble" else None,
        )


@pytest.mark.parametrize("library", ["opensearch", "elasticsearch-async", PROXY], indirect=True)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_any_other_request(library, proxy, index, whole, fault):
    # New words; or else the hits' vectors, and then their statistics.
    for name, marker in ((index, b" zebra "), (whole, b'"], "positions"'), (whole, b'"keyword"')):
        block = check_survives(library, proxy, name, fault, lambda s, m=marker: m in s.body)
        assert (block["status"] != "ok", block["predictors"]["phm1@10"]) == (True, None)
    block = check_survives(library, proxy, index, fault, lambda seen: seen.endpoint == "_settings")
    assert (block["status"] == "ok") == (fault == 403)  # a role that only reads gets no settings


@pytest.mark.parametrize("status", [403, 400, 405])
@pytest.mark.parametrize("endpoint", ["_mtermvectors", "_mapping"])
def test_after_a_refusal_the_scores_remain(wrapped, proxy, index, endpoint, status):
    proxy.spoil(status, endpoint)
    for text in QUERIES * 3:
        block = wrapped.search(index=index, body=match(text))["qpp"]
        assert (block["status"], block["predictors"]["phm1@10"]) == ("partial", None)
        assert (block["predictors"]["sigma@100"] > 0, block["difficulty"]) == (True, None)
    ways = 3 if endpoint == "_mapping" and status != 403 else 1  # of asking for a mapping
    assert len(proxy.extras(endpoint)) == ways


def test_a_refusal_is_tried_again_later(wrap, proxy, index, monkeypatch):
    monkeypatch.setattr("qpp_search._fetch.circuit_breaker._REFUSAL_SECONDS", 0.05)
    wrapped = wrap()
    proxy.spoil(403, "_mtermvectors")
    wrapped.search(index=index, body=BODY)
    proxy.spoil(None)
    time.sleep(0.06)
    assert wrapped.search(index=index, body=BODY)["qpp"]["status"] == "ok"


@pytest.mark.parametrize("fault", [429, 500, "hang", "reset"])
def test_a_struggling_cluster_is_left_alone_until_it_recovers(wrap, proxy, index, fault):
    wrapped = wrap(deadline=0.3)
    proxy.spoil(fault)
    codes = [wrapped.search(index=index, body=BODY)["qpp"]["reason"]["code"] for _ in range(40)]
    assert codes.count("backing_off") >= 30
    assert len(proxy.extras()) <= 25
    proxy.spoil(None)
    for _ in range(300):
        if wrapped.search(index=index, body=BODY)["qpp"]["status"] == "ok":
            return
        time.sleep(0.1)
    pytest.fail("it never resumed")


def test_a_429_for_the_app_pauses_us_too(wrapped, proxy, index, monkeypatch):
    monkeypatch.setattr("qpp_search._fetch.circuit_breaker._FIRST_PAUSE", 60)
    proxy.rule = lambda seen: None if seen.extra else 429
    with pytest.raises(TransportError):
        wrapped.search(index=index, body=BODY)
    proxy.spoil(None)
    assert wrapped.search(index=index, body=BODY)["qpp"]["reason"]["code"] == "backing_off"


def test_one_failed_item_among_the_vectors(wrapped, proxy, whole):
    def rule(seen):
        if seen.endpoint == "_mtermvectors" and len(seen.json["docs"]) == 10:
            return {"docs": [{"error": {"type": "x"}}] + [{"found": False}] * 9}
        return None

    proxy.rule = rule
    block = wrapped.search(index=whole, body=BODY)["qpp"]
    assert (block["status"], block["predictors"]["phm1@10"]) == ("partial", None)


def test_a_probe_that_lost_a_shard_is_not_used(wrapped, proxy, index):
    hits = {"hits": [{"_score": 3.0}, {"_score": 1.0}]}
    proxy.spoil({"timed_out": False, "_shards": {"total": 2, "failed": 1}, "hits": hits}, "_search")
    block = wrapped.search(index=index, body=BODY)["qpp"]
    assert (block["status"], block["predictors"]["sigma@100"]) == ("partial", None)


def test_a_fault_of_ours_stays_ours(library, index, monkeypatch, expect_internal_error):
    for name in (
        "_scoring.collector.view_query",
        "_fetch.dispatch.pack",
        "_scoring.batch.score",
    ):
        with monkeypatch.context() as patch:
            patch.setattr(f"qpp_search.{name}", lambda *_: 1 / 0)
            response = library.search(library.wrap(), index, BODY)
        assert len(response["hits"]["hits"]) == 10
        assert response["qpp"]["reason"]["code"] == "internal_error"


def test_our_failures_are_not_retried_and_mark_no_node_dead(proxy, index):
    hosts = [proxy.url, proxy.url.replace("127.0.0.1", "localhost")]
    plain = OpenSearch(hosts, max_retries=3)
    proxy.spoil(503, "_search")
    with qpp_search.wrap(plain, deadline=None) as wrapped:
        wrapped.search(index=index, body=BODY)
    assert len(proxy.extras("_search")) == 1
    assert len(plain.transport.connection_pool.connections) == 2


def test_connections_are_reused(wrapped, proxy, index):
    for text in QUERIES * 10:
        wrapped.search(index=index, body=match(text))
    assert proxy.connections <= 4


def test_no_refresh_is_forced(client, wrapped, make_index):
    index = make_index(documents(), MAPPINGS, {"refresh_interval": -1})
    first = client.search(index=index, body=BODY)["hits"]["hits"][0]["_id"]
    client.index(index=index, id=first, body={"text": "other"})

    def refreshes():
        return client.indices.stats(index=index)["_all"]["total"]["refresh"]["total"]

    before = refreshes()
    assert wrapped.search(index=index, body=BODY | {"_source": False})["qpp"]["status"] == "ok"
    assert refreshes() == before


def test_threads_share_a_client_whose_cache_keeps_evicting(wrap, index, monkeypatch):
    expected = {text: values(wrap().search(index=index, body=match(text))) for text in QUERIES}
    monkeypatch.setattr("qpp_search._fetch.lru._ENTRY_BYTES", 2**21)
    monkeypatch.setattr("qpp_search._fetch.corpus._MAX_BYTES", 80_000)
    monkeypatch.setattr("qpp_search._scoring.memory.LIFETIME", 0)
    wrapped = wrap()
    with ThreadPoolExecutor(8) as pool:
        got = pool.map(
            lambda text: values(wrapped.search(index=index, body=match(text))), QUERIES * 15
        )
        assert list(got) == [expected[text] for text in QUERIES * 15]
    counters = wrapped.counters() if hasattr(wrapped, "counters") else qpp_search.counters(wrapped)
    assert counters["cache_bytes"] < 64 * 2**20
    assert counters["cache_misses"] > 80


def test_a_layout_is_finished_by_the_next_search(wrapped, proxy, make_index):
    index = make_index(documents(), MAPPINGS, {"number_of_shards": 2})
    for fault in (500, None):
        proxy.spoil(fault, "_msearch")  # the search for routing keys
        block = wrapped.search(index=index, body=BODY)["qpp"]
    assert (block["status"], len(proxy.extras("_mapping"))) == ("ok", 1)


def test_the_deadline_also_bounds_a_batchs_arithmetic(wrap, index, monkeypatch):
    wrapped, lines = wrap(deadline=5), [x for text in QUERIES[:3] for x in ({}, match(text))]
    monkeypatch.setattr("qpp_search._scoring.batch._GRACE", -10)
    items = wrapped.msearch(index=index, body=lines)["responses"]
    assert [item["qpp"]["reason"]["code"] for item in items] == ["deadline"] * 3
    assert [item["qpp"]["status"] for item in items[1:]] == ["error"] * 2
