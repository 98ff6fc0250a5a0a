"""A mirror repeats plain searches for the log, and nothing else."""

import base64
import gzip
import json

import pytest

from tests.proxy.running import ask, metric, proxy_in_thread, until
from tests.proxy.scripted import Scripted
from tests.support.texts import QUERIES, match

BODY = match(QUERIES[0])
NEURAL = {"neural": {"v": {"query_text": "a", "model_id": "m"}}}
WRAPPED = {"wrapper": {"query": base64.b64encode(json.dumps(NEURAL).encode()).decode()}}
BUILT = {"field": "v", "query_vector_builder": {"text_embedding": {"model_text": "a"}}}
MODELS = {
    "neural": {"query": {"bool": {"should": [BODY["query"], NEURAL]}}},
    "in a wrapper": {"query": WRAPPED},
    "in an aggregation": {"size": 0, "aggs": {"a": {"filter": NEURAL}}},
    "sparse": {"query": {"sparse_vector": {"field": "v", "inference_id": "m", "query": "a"}}},
    "knn from text": {"knn": BUILT},
    "reranker": BODY | {"ext": {"rerank": {"query_context": {"query_text": "a"}}}},
    "generation": BODY | {"ext": {"generative_qa_parameters": {}}},
    "retriever": {"retriever": {"rrf": {"query": "a", "fields": ["v"]}}},
    "pipeline": BODY | {"search_pipeline": "p"},
    "highlighter": BODY | {"highlight": {"fields": {"text": {"type": "semantic"}}}},
}
REFUSED = {
    "write": ("PUT", "/i/_doc/_search", {}, "not_a_search"),
    "delete": ("DELETE", "/i/_search", None, "not_a_search"),
    "bulk": ("POST", "/_bulk", b"{}\n", "not_a_search"),
    "by query": ("POST", "/i/_delete_by_query", BODY, "not_a_search"),
    "hidden slash": ("POST", "/i%2F_doc/_search", BODY, "not_a_search"),
    "template": ("POST", "/i/_search/template", {"id": "t"}, "not_a_search"),
    "new scroll": ("POST", "/i/_search?size=1;scroll=1m", BODY, "not_a_search"),
    "next scroll": ("POST", "/_search/scroll", {"scroll_id": "s"}, "not_a_search"),
    "pipeline in the URL": ("POST", "/i/_search?search_pipeline=p", BODY, "calls_a_model"),
    "one item": (
        *("POST", "/_msearch", b"{}\n{}\n{}\n%b\n" % json.dumps({"query": NEURAL}).encode()),
        "calls_a_model",
    ),
    "body in the URL": ("GET", "/i/_search?source=%7B%7D", None, "unreadable_search"),
    "no JSON": ("POST", "/i/_search", b"query: {}", "unreadable_search"),
    "no object": ("POST", "/i/_search", b"[]", "unreadable_search"),
    "no items": ("POST", "/_msearch", b"{}", "unreadable_search"),
    **{name: ("POST", "/i/_search", body, "calls_a_model") for name, body in MODELS.items()},
}


@pytest.fixture(scope="module")
def guarded():
    with Scripted() as upstream, proxy_in_thread(upstream.url, mirror=True) as running:
        yield upstream, running.url


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_refused_never_reaches_the_engine(guarded, name):
    (upstream, url), (method, target, body, kind) = guarded, REFUSED[name]
    assert ask(url, method, target, body).json["error"]["type"] == f"qpp_{kind}"
    assert upstream.arrivals == []


@pytest.mark.parametrize("api", ["_search", "_msearch"])
def test_ubi_reaches_the_log_and_not_the_engine(start, proxy, index, api):
    records = []
    url = start(proxy.url, mirror=True, on_prediction=records.append)
    body = json.dumps(BODY | {"ext": {"ubi": {"query_id": "q-1", "user_query": "Flutter?"}}})
    packed = gzip.compress((f"{{}}\n{body}\n" if api == "_msearch" else body).encode())
    assert ask(url, "POST", f"/{index}/{api}", packed, {"content-encoding": "gzip"}).status == 202
    (record,) = until(lambda: records)
    assert (record["query_id"], record["user_query"]) == ("q-1", "Flutter?")
    assert record["qpp"]["status"] == "ok"
    assert [seen for seen in proxy.seen if b"ubi" in seen.body] == []


def test_a_plain_vector_calls_no_model(start, upstream):
    body = {"query": {"knn": {"v": {"vector": [0.5, 1.5], "k": 3}}}}
    assert ask(start(upstream.url, mirror=True), "POST", "/i/_search", body).status == 202
    until(lambda: json.dumps(body).encode() in [each.body for each in upstream.arrivals])


def test_what_is_not_sampled_costs_the_engine_nothing(start, upstream):
    url = start(upstream.url, mirror=True, sample=0)
    assert ask(url, "POST", "/i/_search", BODY).status == 202
    until(lambda: metric(url, "qpp_searches_total", reason="not_sampled"))
    assert upstream.arrivals == []


def test_a_stuck_engine_gets_a_bounded_number_and_holds_up_no_caller(start, upstream, monkeypatch):
    monkeypatch.setattr("qpp_search._proxy.app.MOST_MIRRORED", 2)
    upstream.reply = upstream.wait_for_hang_up
    url = start(upstream.url, mirror=True)
    assert [ask(url, "POST", "/i/_search", BODY).status for _ in range(3)] == [202, 202, 429]
