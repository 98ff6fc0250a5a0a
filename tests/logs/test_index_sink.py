import http.server
import json
import multiprocessing
import sys
import threading
from functools import partial

import pytest
from elasticsearch import AsyncElasticsearch, Elasticsearch
from opensearchpy import AsyncOpenSearch, OpenSearch, RequestsHttpConnection

import qpp_search
from qpp_search.logs import IndexSink, index_mappings
from qpp_search.logs import _reading as reading
from qpp_search.logs._log import Log
from tests.support.log_records import record
from tests.support.proxy import Proxy

BODY = {"query": {"match": {"text": "wing"}}}
LIBRARIES = [
    OpenSearch,
    partial(OpenSearch, connection_class=RequestsHttpConnection),
    Elasticsearch,
    partial(Elasticsearch, node_class="requests"),
]


def stored(client, index):
    client.indices.refresh(index=index)
    return sorted(entry.user_query for entry in reading.read_index(client, index))


class FakeCluster(http.server.BaseHTTPRequestHandler):
    """Stands in for a log cluster that can be stopped, and notes the credentials it gets."""

    def answer(self):
        lines = self.rfile.read(int(self.headers.get("content-length", 0))).count(b"\n")
        self.server.logins.add(self.headers.get("authorization"))
        self.server.stored += lines // 2
        items = {"items": [{"create": {"status": 201}}] * (lines // 2)}
        reply = json.dumps(items if lines else {"log": {"mappings": index_mappings()}}).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = answer

    def log_message(self, *arguments): ...


@pytest.fixture
def fake():
    with http.server.HTTPServer(("127.0.0.1", 0), FakeCluster) as server:
        server.logins, server.stored = set(), 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("library", LIBRARIES)
def test_numbers_aggregate_and_records_read_back(
    client, engine_url, log_index, library, monkeypatch
):
    monkeypatch.setattr("qpp_search.logs._scrolling._PAGE", 2)
    whole = {"predictors": {"nqc@100": 1}, "expected": {"metric": "2020-01-01", "low": 0}}
    broken = {"predictors": {"nqc@100": 0.5}, "expected": {"metric": "nDCG@10", "low": 0.5}}
    sink = IndexSink(library(engine_url), log_index)
    sink.write([record("a", 1, block=whole), record("b", 0.5, block=broken), record("c", None)])
    client.indices.refresh(index=log_index)
    fields = ["qpp.difficulty", "qpp.predictors.nqc@100", "qpp.expected.low", "qpp.took_ms"]
    means = {str(n): {"avg": {"field": field}} for n, field in enumerate(fields)}
    found = client.search(index=log_index, body={"aggs": means})["aggregations"]
    assert [found[name]["value"] for name in means] == [0.75, 0.75, 0.25, 2.0]
    entries = reading.read_index(library(engine_url), log_index)
    assert sorted(entry.user_query for entry in entries) == ["a", "b", "c"]


def test_writing_and_reading_through_a_wrapped_client_is_not_itself_logged(client, docs, log_index):
    heard = []
    listening = qpp_search.wrap(client, on_prediction=heard.append)
    with qpp_search.wrap(client, log=IndexSink(listening, log_index)) as wrapped:
        wrapped.search(index=docs, body=BODY)
    assert stored(listening, log_index) == ["wing"]
    listening.close()
    assert heard == []


def test_an_index_that_is_not_a_log_is_left_alone(client, docs, caplog):
    log = Log([IndexSink(client, docs)])
    log.add(record())
    log.close()
    client.indices.refresh(index=docs)
    assert (client.count(index=docs)["count"], log.dropped) == (14, 1)
    assert "is not a log" in caplog.text


def test_a_deleted_index_comes_back_with_its_mappings(client, log_index):
    sink = IndexSink(client, log_index)
    sink.write([record("old")])
    client.indices.delete(index=log_index)
    sink.write([record("new")])
    mappings = client.indices.get_mapping(index=log_index)[log_index]["mappings"]
    assert mappings["properties"]["user_query"]["type"] == "keyword"
    assert stored(client, log_index) == ["new"]


def test_only_the_refused_records_of_a_batch_count_as_dropped(client, log_index, caplog):
    log = Log([IndexSink(client, log_index)])
    for each in (record("a"), record("b"), record("c", timestamp="Smithers"), record("d")):
        log.add(each)
    log.close()
    assert (stored(client, log_index), log.dropped) == (["a", "b", "d"], 1)
    assert "Smithers" not in caplog.text


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_forked_processes_share_a_sink_that_was_in_use(client, log_index):
    sink = IndexSink(client, log_index)
    sink.write([record("parent")])
    fork = multiprocessing.get_context("fork")
    children = [fork.Process(target=sink.write, args=([record(str(n))] * n,)) for n in (1, 2, 3)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0, 0, 0]
    assert stored(client, log_index) == [*"122333", "parent"]


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_stopped_log_cluster_gives_one_warning_and_a_count(client, docs, fake, caplog, library):
    sink = IndexSink(library(fake.url.replace("//", "//logger:hunter2@")), "log")
    wrapped = qpp_search.wrap(client, log=sink, deadline=None)
    wrapped.search(index=docs, body=BODY)
    wrapped.close()
    assert (fake.stored, fake.logins) == (1, {"Basic bG9nZ2VyOmh1bnRlcjI="})
    fake.shutdown()
    fake.server_close()
    for _ in range(2):
        assert wrapped.search(index=docs, body=BODY)["qpp"]["status"] == "ok"
        wrapped.close()
    (warning,) = caplog.messages
    assert "cannot be reached" in warning
    assert "hunter2" not in warning
    assert qpp_search.counters(wrapped)["log_dropped"] == 2


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_log_cluster_that_hangs_is_given_up_on(fake, library, monkeypatch):
    monkeypatch.setattr("qpp_search.logs._index._TIMEOUT", 0.05)
    fake.shutdown()  # still listening, never answering
    with pytest.raises(qpp_search.InputError, match="Timeout"):
        IndexSink(library(fake.url), "log").write([record()])


def test_a_dead_node_is_passed_over(client, engine_url, fake, log_index):
    fake.shutdown()
    fake.server_close()
    IndexSink(OpenSearch([fake.url, engine_url]), log_index).write([record("a")])
    assert stored(client, log_index) == ["a"]


def test_an_api_key_given_to_the_elasticsearch_client_is_sent(fake):
    IndexSink(Elasticsearch(fake.url).options(api_key="c2VjcmV0"), "log").write([record()])
    assert fake.logins == {"ApiKey c2VjcmV0"}


@pytest.mark.parametrize("library", [AsyncOpenSearch, AsyncElasticsearch, str])
def test_only_a_sync_client_will_do(engine_url, library):
    with pytest.raises(qpp_search.OptionError, match="sync"):
        IndexSink(library(engine_url))


@pytest.mark.parametrize("library", [AsyncOpenSearch, AsyncElasticsearch])
def test_a_wrapped_async_client_will_not_do_either(engine_url, library):
    with pytest.raises(qpp_search.OptionError, match="sync"):
        IndexSink(qpp_search.wrap(library(engine_url)))


@pytest.mark.parametrize("name", ["", "Logs", "a,b", "log-*", "a/_doc", "_all", "..", None])
def test_a_bad_index_name_is_refused_at_the_call(client, name):
    with pytest.raises(qpp_search.OptionError, match="index name"):
        IndexSink(client, name)


def test_reading_a_missing_index_names_the_cause(client, log_index):
    with pytest.raises(qpp_search.InputError, match="index_not_found"):
        list(reading.read_index(client, log_index))


@pytest.mark.parametrize("fault", [429, 503, "reset", "cut"])
def test_a_moment_of_trouble_loses_and_repeats_no_record(client, engine_url, log_index, fault):
    faults = [fault]
    with Proxy(engine_url) as proxy:
        proxy.rule = lambda seen: faults.pop() if faults and seen.endpoint == "_bulk" else None
        IndexSink(OpenSearch(proxy.url), log_index).write([record("a"), record("b")])
    assert (stored(client, log_index), faults) == (["a", "b"], [])
