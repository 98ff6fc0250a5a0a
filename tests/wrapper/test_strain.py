"""Under strain a verdict is the healthy one or null, and we keep within the app's time."""

import asyncio
import json
import math
import queue
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from opensearchpy import OpenSearch

import qpp_search
from qpp_search.reporting import write_report
from tests.support.command_line import printed_json
from tests.support.texts import ENGLISH, MAPPINGS, QUERIES, documents, match

BODY = match(QUERIES[0])
TEXTS = [" ".join(each["text"].split()[-3:]) for each in documents()[:60]]
ASYNC = ["opensearch-async", "elasticsearch-async"]


def verdict(response):
    block = response["qpp"]
    return block["difficulty"] and round(block["difficulty"], 6), block["hard"], block["signals"]


NULL = None, None, []


@pytest.fixture(scope="module")
def healthy(engine_url, index):
    with OpenSearch(engine_url) as plain, qpp_search.wrap(plain, deadline=None) as wrapped:
        return {text: verdict(wrapped.search(index=index, body=match(text))) for text in TEXTS}


def eventually(holds):
    for _ in range(600):
        if holds():
            return
        time.sleep(0.05)
    pytest.fail("it never came to hold")


@pytest.mark.parametrize(
    ("fault", "endpoint"),
    [(429, None), (403, "_mtermvectors"), (500, "_search"), (403, "_mapping")],
)
def test_a_failed_request_gives_no_verdict(wrap, proxy, index, fault, endpoint):
    wrapped = wrap(deadline="auto")
    proxy.spoil(fault, endpoint)
    for text in TEXTS:
        response = wrapped.search(index=index, body=match(text))
        matches = response["hits"]["total"]["value"]
        if matches >= 10 or endpoint != "_search":  # a page that holds every match needs no probe
            assert verdict(response) == NULL
            assert response["qpp"]["reason"]
    nothing = wrapped.search(index=index, body=match("zzzz"))
    assert verdict(nothing) == (1, True, ["no_hits"])


@pytest.mark.parametrize(
    "query",
    [
        {"function_score": {"query": BODY["query"], "field_value_factor": {"field": "n"}}},
        {"match": {"text": {"query": "wing fluttre", "fuzziness": "AUTO"}}},
    ],
    ids=["boosted", "fuzzy"],
)
def test_whichever_request_fails_the_verdict_is_the_healthy_one_or_null(wrap, proxy, index, query):
    expected = verdict(wrap().search(index=index, body={"query": query}))
    verdicts = []
    for victim in [(seen.path, seen.body) for seen in proxy.extras()]:
        proxy.rule = lambda s, victim=victim: (
            403 if s.extra and (s.path, s.body) == victim else None
        )
        verdicts.append(verdict(wrap().search(index=index, body={"query": query})))
    assert verdicts.count(NULL) + verdicts.count(expected) == len(verdicts)
    assert verdicts.count(NULL) >= 4


def test_a_search_that_lost_a_shard_gets_no_verdict(client, wrapped, proxy, index):
    partial = client.search(index=index, body=BODY) | {"timed_out": True}
    proxy.rule = lambda seen: None if seen.extra else partial
    response = wrapped.search(index=index, body=BODY)
    assert (response["qpp"]["reason"]["code"], verdict(response)) == ("incomplete_results", NULL)


def test_hits_without_words_in_the_fields_read_say_so(wrap, make_index):
    index = make_index(documents(), {"properties": {"text": ENGLISH, "empty": ENGLISH}})
    response = wrap(fields=["empty"]).search(index=index, body=BODY)
    assert (response["qpp"]["reason"]["code"], verdict(response)) == ("no_terms", NULL)


@pytest.mark.parametrize("says_so", [True, False], ids=["today's file", "the first release's"])
def test_a_profile_made_under_a_lack_gives_verdicts_under_it_and_no_other(
    engine_url, wrap, proxy, make_index, tmp_path, says_so
):
    index = make_index(documents(), MAPPINGS | {"_source": {"enabled": False}})
    (queries := tmp_path / "queries.txt").write_text("\n".join(["query", *TEXTS]))
    path, search = tmp_path / "profile.json", ("--index", index, "--field", "text")
    printed_json("calibrate", "--url", engine_url, *search, "--queries", queries, "-o", path)
    profile = json.loads(path.read_text())
    assert profile["made_without"] == ["no_term_vectors"]
    if not says_so:
        del profile["made_with"], profile["made_without"]
        path.write_text(json.dumps(profile))
    wrapped = wrap(profile=path)
    flags = [wrapped.search(index=index, body=match(text))["qpp"]["hard"] for text in TEXTS]
    assert None not in flags
    assert 0.1 < flags.count(True) / len(flags) < 0.3
    for fault in (403, 429):
        proxy.spoil(fault, "_search")
        assert verdict(wrap(profile=path).search(index=index, body=BODY)) == NULL


def test_a_probe_that_disagrees_gives_no_verdict_even_with_a_judge(wrap, proxy, index):
    other = {"timed_out": False, "_shards": {"failed": 0}, "hits": {"hits": [{"_score": 99.0}]}}
    proxy.spoil(other, "_search")
    response = wrap(judge=lambda _, texts: [1.0] * len(texts)).search(index=index, body=BODY)
    assert (response["qpp"]["reason"]["code"], verdict(response)) == ("unrepeatable", NULL)


def test_wraps_in_each_handler_back_off_together(wrap, proxy, index, monkeypatch):
    monkeypatch.setattr("qpp_search._fetch.circuit_breaker._FIRST_PAUSE", 60)
    proxy.spoil(429)
    for _ in range(30):
        wrap().search(index=index, body=BODY)
    assert len(proxy.extras("_mapping")) == 10


def test_a_cluster_that_hangs_takes_no_threads_from_another(client, wrap, proxy, index):
    proxy.spoil("hang")
    with ThreadPoolExecutor(30) as pool:
        list(
            pool.map(
                lambda c: c.search(index=index, body=BODY), [wrap(deadline=1) for _ in range(30)]
            )
        )
    with qpp_search.wrap(client, deadline=3) as other:
        assert other.search(index=index, body=BODY)["qpp"]["status"] == "ok"


def test_the_apps_lost_connections_start_a_pause(library, proxy, index, monkeypatch):
    monkeypatch.setattr("qpp_search._fetch.circuit_breaker._FIRST_PAUSE", 60)
    wrapped = library.wrap()
    proxy.rule = lambda seen: "hang" if seen.extra else "reset"
    for _ in range(3):
        with pytest.raises(Exception, match="Connection"):
            library.search(wrapped, index, BODY)
    proxy.spoil(None)
    assert library.search(wrapped, index, BODY)["qpp"]["reason"]["code"] == "backing_off"


def test_a_slow_link_raises_no_alarm_and_the_report_counts_the_rest_as_unscored(
    wrap, proxy, index, healthy, tmp_path
):
    proxy.rule = lambda seen: time.sleep(0.3)
    with wrap(deadline="auto", log=tmp_path / "log.jsonl") as wrapped:
        found = {text: verdict(wrapped.search(index=index, body=match(text))) for text in TEXTS[:4]}
    assert all(each in (healthy[text], NULL) for text, each in found.items())
    total = write_report([tmp_path / "log.jsonl"], tmp_path / "report.html").total
    assert total.searches - total.scored == [*found.values()].count(NULL) > 0


@pytest.mark.parametrize("library", ASYNC, indirect=True)
def test_two_hundred_tasks_get_the_healthy_verdict_or_none(library, engine_url, index, healthy):
    plain = library.client_class(library.url if library.elastic else engine_url)
    library.opened += [plain, wrapped := qpp_search.wrap(plain)]
    texts = (TEXTS * 4)[:200]

    async def search_all():
        return await asyncio.gather(*(wrapped.search(index=index, body=match(t)) for t in texts))

    for _ in range(2):
        for text, response in zip(texts, library.wait(search_all()), strict=True):
            assert verdict(response) in (healthy[text], NULL)


@pytest.fixture
def waits(monkeypatch):
    """For each search: how long it took, and how long we would then wait. No clock is raced."""
    from qpp_search._scoring import scorer

    decide, seen = scorer.inline_deadline, []

    def watch(deadline, call):
        ends, now = decide(deadline, call), time.monotonic()
        seen.append((now - call.started, ends - now))
        return ends

    monkeypatch.setattr(scorer, "inline_deadline", watch)
    return seen


@pytest.mark.parametrize("latency", [0, 0.2, 0.6])
def test_by_default_we_wait_as_long_as_the_search_took_within_bounds(
    wrap, proxy, index, waits, latency
):
    proxy.rule = lambda seen: "hang" if seen.extra else time.sleep(latency)
    block = wrap(deadline="auto").search(index=index, body=BODY)["qpp"]
    ((took, wait),) = waits
    assert block["reason"]["code"] == "deadline"
    assert wait == pytest.approx(min(max(took, 0.1), 0.5), abs=0.02)


@pytest.mark.parametrize("given_to", ["call", "client"])
def test_by_default_we_never_wait_past_the_apps_time_out(library, proxy, index, waits, given_to):
    proxy.rule = lambda seen: "hang" if seen.extra else time.sleep(0.6)
    name = "request_timeout" if library.elastic else "timeout"
    plain = library.client(**{name: 1.0} if given_to == "client" else {})
    library.opened.append(wrapped := qpp_search.wrap(plain))
    params = {"request_timeout": 1.0} if given_to == "call" else {}
    if library.elastic:
        wrapped, params = wrapped.options(**params), {}
    library.search(wrapped, index, BODY, **params)
    assert sum(waits[0]) < 1.0


def test_an_explicit_deadline_keeps_its_meaning(wrap, index, waits):
    wrap(deadline=7).search(index=index, body=BODY, request_timeout=5)
    wrap(deadline=None).search(index=index, body=BODY, request_timeout=5)
    assert [wait for _, wait in waits] == [pytest.approx(7, abs=0.5), math.inf]


@pytest.mark.parametrize("library", ASYNC, indirect=True)
def test_the_apps_own_time_limit_is_met_on_a_slow_link(library, proxy, index):
    proxy.rule = lambda seen: time.sleep(0.15)
    wrapped, served = library.wrap(deadline="auto"), 0
    for text in TEXTS[:8]:
        with suppress(TimeoutError):
            library.wait(asyncio.wait_for(wrapped.search(index=index, body=match(text)), 0.4))
            served += 1
    assert served >= 6  # all, unless the machine stalls: benchmarks.reliability.strain counts them


@pytest.mark.parametrize("library", ASYNC, indirect=True)
def test_cancelled_calls_start_a_pause(library, proxy, index, monkeypatch):
    monkeypatch.setattr("qpp_search._fetch.circuit_breaker._FIRST_PAUSE", 60)
    wrapped = library.wrap()
    proxy.spoil("hang")
    for _ in range(3):
        with pytest.raises(TimeoutError):
            library.wait(asyncio.wait_for(wrapped.search(index=index, body=BODY), 0.1))
    assert library.search(wrapped, index, BODY)["qpp"]["reason"]["code"] == "backing_off"


@pytest.mark.parametrize("mode", ["inline", "background"])
def test_replies_that_come_late_fill_the_caches(library, proxy, index, healthy, mode):
    records, late = queue.Queue(), threading.Event()
    wrapped = library.wrap(deadline="auto", mode=mode, on_prediction=records.put)
    library.search(library.wrap(), index, match(TEXTS[0]))
    needed = len(proxy.extras())
    proxy.seen.clear()
    proxy.rule = lambda seen: None if not seen.extra or late.wait(60) else "hang"
    library.search(wrapped, index, match(TEXTS[0]))["hits"]["hits"].clear()  # the app's to change
    assert records.get(timeout=60)["qpp"]["reason"]["code"] == "deadline"
    late.set()

    def is_warm():
        library.wait(asyncio.sleep(0.01))
        return qpp_search.counters(wrapped)["cache_bytes"] >= warm - 2000  # less its prediction

    warm = qpp_search.counters(library.opened[-1])["cache_bytes"]
    eventually(is_warm)
    assert len(proxy.extras()) == needed  # none was sent twice
    assert records.empty()
    library.search(wrapped, index, match(TEXTS[0]))
    assert verdict(records.get(timeout=60)) in (healthy[TEXTS[0]], NULL)
    assert qpp_search.counters(wrapped)["cache_hits"] == 10


def test_wrapping_sends_nothing_and_leaves_the_first_search_nothing_to_load(proxy, index):
    program = f"""
import sys, urllib.request, opensearchpy, qpp_search
client = qpp_search.wrap(opensearchpy.OpenSearch({proxy.url!r}), on_prediction=len, deadline=None)
urllib.request.urlopen({proxy.url!r} + "/_cat/health")
loaded = set(sys.modules)
print(client.search(index={index!r}, body={BODY!r})["qpp"]["status"], *sys.modules.keys() - loaded)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "ok\n"
    assert proxy.seen[0].endpoint == "_cat"
