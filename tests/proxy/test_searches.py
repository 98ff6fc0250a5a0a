"""Searches come back with a block and headers, and otherwise as the engine wrote them."""

import gzip
import json
import re
import zlib
from contextlib import closing
from urllib.parse import quote

import pytest
from opensearchpy import OpenSearch

import qpp_search
from tests.proxy.running import ask, connect, metric, proxy_in_thread, samples, until
from tests.proxy.scripted import json_reply, reply_of
from tests.support.libraries import CLASSES, Library
from tests.support.texts import QUERIES, match, same_values, values

BODY = match(QUERIES[0])
BLOCK = re.compile(rb',?\s*"qpp" ?: ?\{.*?"query_id": ?"[^"]*"\s*\}', re.DOTALL)
NDJSON = {"content-type": "application/x-ndjson"}


@pytest.fixture(scope="module")
def records():
    return []


@pytest.fixture(scope="module")
def url(engine_url, records):
    with proxy_in_thread(engine_url, on_prediction=records.append) as running:
        yield running.url


def lines(*bodies):
    return b"".join(b"{}\n%b\n" % json.dumps(body).encode() for body in bodies)


def timeless(body):
    return re.sub(rb'"took" ?: ?\d+', b"", body)


def test_the_block_is_the_wrappers_and_the_headers_repeat_it(url, client, index):
    reply = ask(url, "POST", f"/{index}/_search", BODY)
    with qpp_search.wrap(client, deadline=None) as wrapped:
        assert values(reply.json) == same_values(wrapped.search(index=index, body=BODY))
    block = reply.json["qpp"]
    assert {name: value for name, value in reply.headers.items() if "qpp" in name} == {
        "x-qpp-status": "ok",
        "x-qpp-difficulty": str(block["difficulty"]),
        "x-qpp-hard": json.dumps(block["hard"]),
        "x-qpp-query-id": block["query_id"],
    }


@pytest.mark.parametrize("kind", CLASSES)
def test_the_python_clients_with_compression(start, proxy, index, kind):
    """The recorder passes for Elasticsearch, whose client sends its own media types."""
    with closing(Library(kind, start(proxy.url))) as library:
        response = library.search(library.client(http_compress=True), index, BODY)
    assert (response["qpp"]["status"], len(response["hits"]["hits"])) == ("ok", 10)


@pytest.mark.parametrize(
    ("target", "body", "blocks"),
    [
        ("_search", BODY, 1),
        ("_search?pretty", BODY, 1),
        ("_search?q=text:flutter", None, 1),
        ("_search?filter_path=hits.hits._id", BODY, 1),
        ("_search?filter_path=nothing", BODY, 1),
        ("_search/template", {"source": BODY}, 1),
        ("_msearch", lines(BODY, match("x", size=20_000), BODY), 3),
        ("_msearch?pretty", lines(BODY, BODY), 2),
        ("_msearch?filter_path=took", lines(BODY), 0),
        ("_search", {"query": {"unknown": {}}}, 0),
    ],
    ids=lambda value: value if isinstance(value, str | int) else "",
)
def test_only_the_blocks_are_added(url, engine_url, index, target, body, blocks):
    direct, reply = (ask(each, "POST", f"/{index}/{target}", body) for each in (engine_url, url))
    rest, found = BLOCK.subn(b"", reply.body)
    assert (reply.status, timeless(rest), found) == (direct.status, timeless(direct.body), blocks)
    assert json.dumps(reply.json).count('"qpp"') == blocks


@pytest.mark.parametrize(
    "source",
    [
        b'{"z":123456789012345678901234567890,"a":1.10,"b":1E3,"z":-0.0}',
        rb'{"s":"\ud800 \u00e9 \/ }","n":1e999}',
    ],
    ids=["numbers", "beyond a strict parser"],
)
@pytest.mark.parametrize("path", ["/_search", "/_msearch"])
def test_a_documents_bytes_are_kept(relay, upstream, source, path):
    body = b'{"hits":{"hits":[{"_source":%b}]}}' % source
    body = b'{"responses":[%b, %b]}' % (body, body) if path == "/_msearch" else body
    upstream.reply = json_reply(body)
    reply = ask(relay, "GET", path)
    assert BLOCK.subn(b"", reply.body) == (body, body.count(b"_source"))


def test_an_msearch_lists_each_items_verdict(url, index):
    reply = ask(url, "POST", f"/{index}/_msearch", lines(match("zzzz"), BODY | {"size": 0}), NDJSON)
    assert reply.headers["x-qpp-difficulty"] == "1.0,null"
    assert reply.headers["x-qpp-reason"] == "null,no_hits_requested"
    ids = [item["qpp"]["query_id"] for item in reply.json["responses"]]
    assert reply.headers["x-qpp-query-id"].split(",") == ids
    many = ask(url, "POST", f"/{index}/_msearch", lines(*[BODY] * 100), NDJSON)
    assert "x-qpp-status" not in many.headers
    assert [item["qpp"]["status"] for item in many.json["responses"]] == ["ok"] * 100


@pytest.mark.parametrize(("coding", "module"), [("gzip", gzip), ("deflate", zlib)], ids=["gz", "z"])
def test_compressed_both_ways(url, index, coding, module):
    headers = {"content-encoding": coding, "accept-encoding": coding}
    packed = module.compress(json.dumps(BODY).encode())
    reply = ask(url, "POST", f"/{index}/_search", packed, headers)
    assert reply.headers["content-encoding"] == coding
    assert json.loads(module.decompress(reply.body))["qpp"]["status"] == "ok"


@pytest.mark.parametrize("name", ["yaml", "cbor", "smile"])
def test_other_formats_pass_unscored(url, index, engine_url, name):
    target = f"/{index}/_search?filter_path=hits"
    for query, headers in ((f"&format={name}", {}), ("", {"accept": f"application/{name}"})):
        direct, reply = (ask(u, "POST", target + query, BODY, headers) for u in (engine_url, url))
        assert (reply.status, reply.body) == (200, direct.body)
        assert reply.headers["x-qpp-reason"] == "unreadable_request"


UNREADABLE = {
    "no JSON": (b"<html>", b"x: y", "unreadable_request"),
    "unknown coding": (b"{}", b"content-encoding: br", "unreadable_request"),
    "cut gzip": (gzip.compress(b"{}")[:-3], b"content-encoding: gzip", "unreadable_request"),
    "large": (b'{"a":"%b"}' % (b"x" * 12_000_000), b"x: y", "too_large"),
    "large unpacked": (gzip.compress(b" " * 12_000_000), b"content-encoding: gzip", "too_large"),
    "scored already": (b'{"qpp":{}}', b"x: y", "other_api"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_reply_that_cannot_take_a_block_is_served_as_it_came(relay, upstream, name):
    body, header, reason = UNREADABLE[name]
    upstream.reply = reply_of(body, b"content-type: application/json", header)
    reply = ask(relay, "GET", "/_search")
    assert (reply.status, reply.headers["x-qpp-reason"]) == (200, reason)
    assert reply.body == body


@pytest.mark.parametrize(
    "name", ["_proxy.reply._member", "_proxy.reply.decompressed", "_scoring.scorer.hand_over"]
)
def test_a_bug_of_ours_leaves_the_engines_reply(url, engine_url, index, monkeypatch, name):
    monkeypatch.setattr("qpp_search._dsl.reasons._logged", logged := set())
    monkeypatch.setattr(f"qpp_search.{name}", lambda *_: 1 / 0)
    direct, reply = (ask(each, "POST", f"/{index}/_search", BODY) for each in (engine_url, url))
    assert (reply.status, reply.json["hits"]) == (200, direct.json["hits"])
    assert logged == {ZeroDivisionError}


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        (quote("c++ 東京 é").encode(), "c++ 東京 é"),
        ("東京 é".encode(), "東京 é"),
        ("café".encode("latin-1"), "café"),
        (b"100%beef, 5% off", "100%beef, 5% off"),
    ],
    ids=["escaped", "UTF-8", "Latin-1", "no escape"],
)
def test_headers_give_the_context(url, index, records, sent, meant):
    names = ("x-qpp-user-query", "x-qpp-query-id", "x-qpp-application")
    reply = ask(url, "POST", f"/{index}/_search", BODY, dict.fromkeys(names, sent))
    assert [records[-1][key] for key in ("user_query", "query_id", "application")] == [meant] * 3
    assert reply.headers["x-qpp-query-id"] == quote(meant)


def test_a_context_ends_with_its_request(url, index, records):
    body = json.dumps(BODY) + " " * 300_000  # reading pauses, and resumes in the request's task
    with closing(connect(url)) as connection:
        for told in ({"x-qpp-application": "first"}, {}):
            connection.request("POST", f"/{index}/_search", body, NDJSON | told)
            connection.getresponse().read()
    assert [record["application"] for record in records[-2:]] == ["first", None]


def test_extra_requests_run_as_the_caller_and_share_nothing(start, proxy, index):
    url = start(proxy.url)

    def extras(headers):
        proxy.seen.clear()
        assert ask(url, "POST", f"/{index}/_search", BODY, headers).json["qpp"]["status"] == "ok"
        return proxy.extras()

    for name in ("authorization", "cookie", "x-proxy-user"):
        for user in ("first", "second"):
            assert {seen.headers.get(name) for seen in extras({name: user})} == {user}
    assert {seen.headers.get("authorization") for seen in extras({})} == {None}
    passing = ("x-request-id", "x-opaque-id", "x-qpp-query-id", "x-qpp-application")
    traced = dict.fromkeys(passing, "1" * 32) | {"traceparent": f"00-{'1' * 32}-{'2' * 16}-01"}
    assert extras(traced | {"authorization": "first"}) == []


def test_a_repeated_header_is_repeated_in_extra_requests(start, upstream):
    ask(start(upstream.url), "POST", "/i/_search", BODY, [("x-role", "a"), ("x-role", "b")])
    roles = [[v for name, v in each.headers if name == "x-role"] for each in upstream.arrivals]
    assert len(roles) > 1
    assert roles == [["a", "b"]] * len(roles)


def test_a_signature_is_not_reused(start, proxy, index):
    signed = {"authorization": "AWS4-HMAC-SHA256 Credential=x"}
    reply = ask(start(proxy.url), "POST", f"/{index}/_search", BODY, signed)
    assert (reply.headers["x-qpp-reason"], proxy.extras()) == ("unknown_caller", [])


def test_a_wrapped_clients_extra_requests_are_not_scored(url, index, records):
    records.clear()
    with OpenSearch(url) as plain, qpp_search.wrap(plain, deadline=None) as wrapped:
        assert wrapped.search(index=index, body=BODY)["qpp"]["status"] == "ok"
    assert len(records) == 1


def test_background_mode_logs_and_adds_nothing(start, engine_url, index):
    records = []
    url = start(engine_url, mode="background", on_prediction=records.append)
    reply = ask(url, "POST", f"/{index}/_search", BODY, {"x-qpp-query-id": "q-1"})
    assert "qpp" not in f"{reply.json}{reply.headers}".replace(index, "")
    (record,) = until(lambda: records)
    assert (record["query_id"], record["qpp"]["status"]) == ("q-1", "ok")
    assert metric(url, "qpp_searches_total", status="ok") == 1


def test_metrics_count_searches_and_hold_nothing_of_them(start, proxy, index):
    url = start(proxy.url)
    for body in (BODY, BODY, match("zzzz"), BODY | {"size": 0}):
        ask(url, "POST", f"/{index}/_search", body, {"x-qpp-application": "secret"})
    ask(url, "GET", "/secret/_count")
    assert metric(url, "qpp_searches_total") == 4
    assert metric(url, "qpp_searches_total", status="skipped", reason="no_hits_requested") == 1
    assert metric(url, "qpp_signals_total", signal="no_hits") == 1
    assert metric(url, "qpp_extra_requests_total") == len(proxy.extras()) > 0
    assert metric(url, "qpp_difficulty_count") == 3
    assert metric(url, "qpp_predictions_reused_total") == 1
    assert metric(url, "qpp_requests_total", kind="other", code="4xx") == 1
    assert not re.search(f"secret|zzzz|flutter|{index}", str(samples(url)))
    assert ask(url, "GET", "/_qpp/other").status == 404
