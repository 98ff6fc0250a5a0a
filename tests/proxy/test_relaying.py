"""What is no search passes unchanged, to the one upstream, whatever either side does."""

import gzip
import hashlib
import http.client
import socket
from contextlib import closing

import pytest

from tests.proxy.running import ask, connect, metric, raw_socket, read_reply, until
from tests.proxy.scripted import Scripted, json_reply, reply_of


@pytest.mark.parametrize(
    "target",
    [
        "/a%2Fb/_doc/%C3%A9%20+x?routing=a%2Bb&x=%zz;y&pretty",
        "/%3Clogs-%7Bnow%2Fd%7D%3E/_count",
        "/a/../b/./_doc/1",
        "//127.0.0.1:1/_doc/1",
    ],
)
def test_a_target_keeps_its_bytes(relay, upstream, target):
    assert ask(relay, "GET", target).status == 200
    assert [each.line for each in upstream.arrivals] == [f"GET {target} HTTP/1.1"]


def test_headers_keep_their_order_repeats_and_bytes(relay, upstream):
    kept = [
        ("x-role", "a"),
        ("authorization", "Basic eDp5"),
        ("x-role", "b"),
        ("x-name", "Jos\xe9"),
    ]
    hops = [("connection", "x-hop"), ("x-hop", "1"), ("te", "trailers"), ("keep-alive", "5")]
    ours = [("proxy-authorization", "Basic eg=="), ("x-qpp-query-id", "q")]
    sent = [b"warning: 299 a", b"set-cookie: a=1", b"warning: 299 \xe9", b"set-cookie: b=2"]
    upstream.reply = reply_of(b"tea", *sent, b"connection: x-hop", b"x-hop: 1", status=418)
    reply = ask(relay, "DELETE", "/i", headers=kept + hops + ours)
    assert upstream.arrivals[0].headers == [("host", upstream.url.removeprefix("http://")), *kept]
    assert (reply.status, reply.body) == (418, b"tea")
    got = [f"{name}: {value}".encode("latin-1") for name, value in reply.headers.items()]
    assert got == [*sent, b"content-length: 3"]


def test_compressed_bodies_are_left_packed(relay, upstream):
    packed = gzip.compress(b'{"index":{}}\n{}\n')
    upstream.reply = reply_of(packed, b"content-encoding: gzip")
    reply = ask(relay, "POST", "/_bulk", packed, {"content-encoding": "gzip"})
    assert (upstream.arrivals[0].body, reply.body) == (packed, packed)
    assert reply.headers["content-encoding"] == "gzip"


def test_a_request_cannot_choose_another_host(relay, upstream):
    with Scripted() as other:
        place = other.url.removeprefix("http://")
        ask(relay, "GET", f"{other.url}/absolute")
        ask(relay, "GET", f"//{place}/slashes")
        ask(relay, "GET", "/host", headers={"host": place, "x-forwarded-host": place})
        assert ask(relay, "CONNECT", place).status == 400
        assert ask(relay, "OPTIONS", "*").status == 400
        upstream.reply = reply_of(b"", f"location: {other.url}/".encode(), status=307)
        moved = ask(relay, "GET", "/moved")
        assert (moved.status, moved.headers["location"]) == (307, f"{other.url}/")
        assert other.arrivals == []
    paths = [each.line.split()[1] for each in upstream.arrivals]
    assert paths == ["/absolute", f"//{place}/slashes", "/host", "/moved"]
    assert {f"http://{each.headers[0][1]}" for each in upstream.arrivals} == {upstream.url}


def test_a_path_stays_under_the_upstreams(start, upstream):
    url = start(upstream.url + "/engine")
    statuses = [ask(url, "GET", path).status for path in ("/i", "/../x", "/%2e%2E%2fx", "/i/..")]
    assert statuses == [200, 400, 400, 400]
    assert [each.line for each in upstream.arrivals] == ["GET /engine/i HTTP/1.1"]


def test_callers_share_a_connection_and_no_cookie(relay, upstream):
    upstream.reply = reply_of(b"", b"set-cookie: session=first")
    ask(relay, "GET", "/", headers={"cookie": "mine=1"})
    ask(relay, "GET", "/")
    assert [dict(each.headers).get("cookie") for each in upstream.arrivals] == ["mine=1", None]
    assert len(upstream.ports) == 1


def closing_after(data):
    def reply(handler):
        handler.wfile.write(data)
        handler.close_connection = True

    return reply


CHUNKED = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nab\r\n"
FRAMINGS = {
    "chunked": ("GET", CHUNKED + b"1\r\nc\r\n0\r\nx-trailer: 1\r\n\r\n", 200, b"abc"),
    "until closed": ("GET", closing_after(b"HTTP/1.0 200 OK\r\n\r\nabc"), 200, b"abc"),
    "head": ("HEAD", b"HTTP/1.1 404 No\r\ncontent-length: 9\r\n\r\n", 404, b""),
    "no content": ("GET", b"HTTP/1.1 204 None\r\n\r\n", 204, b""),
    "hints first": ("GET", b"HTTP/1.1 103 Hints\r\nlink: x\r\n\r\n" + reply_of(b"a"), 200, b"a"),
    "one too many": ("GET", reply_of(b"a") + reply_of(b"stray"), 200, b"a"),
    "large": ("GET", reply_of(b"x" * 5_000_000), 200, b"x" * 5_000_000),
}


@pytest.mark.parametrize("name", FRAMINGS)
def test_each_way_to_frame_a_reply(relay, upstream, name):
    method, upstream.reply, status, body = FRAMINGS[name]
    with closing(connect(relay)) as connection:
        for _ in range(2):
            connection.request(method, "/")
            reply = connection.getresponse()
            assert (reply.status, reply.read()) == (status, body)


@pytest.mark.parametrize("path", ["/_bulk", "/_msearch"])
def test_a_chunked_body_arrives_whole(relay, upstream, path):
    parts = [bytes([n]) * 300_000 for n in range(40)]  # more than a search that is scored
    with closing(connect(relay)) as connection:
        connection.request("POST", path, iter(parts))
        assert connection.getresponse().status == 200
    assert upstream.arrivals[0].digest == hashlib.sha256(b"".join(parts)).hexdigest()


def test_a_caller_that_waits_for_100_continue(relay, upstream):
    with raw_socket(relay) as caller:
        caller.sendall(b"PUT /i HTTP/1.1\r\nhost: x\r\nexpect: 100-continue\r\n")
        caller.sendall(b"content-length: 2\r\n\r\n")
        assert caller.recv(100).startswith(b"HTTP/1.1 100")
        caller.sendall(b"{}")
        assert read_reply(caller).status == 200
    assert upstream.arrivals[0].body == b"{}"


def test_an_offer_to_upgrade_is_ignored_and_the_body_kept(relay, upstream):
    offer = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2-settings": "AA"}
    assert ask(relay, "POST", "/i/_doc", b'{"a":1}', offer).status == 200
    assert upstream.arrivals[0].body == b'{"a":1}'
    assert not offer.keys() & dict(upstream.arrivals[0].headers)


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"nonsense\r\n\r\n", 400),
        (b"GET / HTTP/1.1\r\nhost: x\r\nx: " + b"a" * 2**17, 400),
        (b"PUT / HTTP/1.1\r\nhost: x\r\ncontent-length: 1\r\ncontent-length: 2\r\n\r\nab", 400),
        (b"PUT / HTTP/1.1\r\nhost: x\r\ntransfer-encoding: gzip, chunked\r\n\r\n0\r\n\r\n", 501),
    ],
    ids=["no HTTP", "endless head", "two lengths", "transfer coding"],
)
def test_a_malformed_request_goes_no_further(relay, upstream, sent, status):
    with raw_socket(relay) as caller:
        caller.sendall(sent)
        assert read_reply(caller).status == status
    assert upstream.arrivals == []


def test_a_refusal_that_comes_before_the_body_has_ended(relay, upstream):
    upstream.reads_bodies, upstream.reply = False, reply_of(b"too long", status=413)
    with raw_socket(relay) as caller:
        caller.sendall(b"POST /_bulk HTTP/1.1\r\nhost: x\r\ncontent-length: 999999999\r\n\r\n{")
        assert read_reply(caller)[::2] == (413, b"too long")
    upstream.reset()
    assert ask(relay, "GET", "/next").status == 200
    assert upstream.arrivals[0].line == "GET /next HTTP/1.1"


@pytest.mark.parametrize("path", ["/i/_count", "/i/_search"])
class TestTrouble:
    def test_an_upstream_that_is_down(self, start, path):
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            url = start(f"http://127.0.0.1:{unused.getsockname()[1]}")
            reply = ask(url, "GET", path)
        assert (reply.status, reply.json["error"]["type"]) == (502, "qpp_upstream_failed")
        assert "connection refused" in reply.json["error"]["reason"]
        assert ask(url, "GET", "/_qpp/health").status == 200
        assert metric(url, "qpp_errors_total", type="upstream_failed") == 1

    def test_an_upstream_that_is_silent(self, start, upstream, path):
        upstream.reply = upstream.wait_for_hang_up
        assert ask(start(upstream.url, timeout=0.05, sample=0), "GET", path).status == 504
        until(upstream.hung_up.is_set)

    @pytest.mark.parametrize("data", [b"", b"SSH-2.0\r\n"], ids=["nothing", "no HTTP"])
    def test_a_failed_request_is_not_sent_again(self, relay, upstream, path, data):
        ask(relay, "GET", "/")  # so that the connection is an old one
        upstream.reply = closing_after(data)
        assert ask(relay, "GET", path).status == 502
        assert len(upstream.arrivals) == 2

    @pytest.mark.parametrize("data", [json_reply(b"{}")[:-1], CHUNKED], ids=["sized", "chunked"])
    def test_a_cut_reply_never_looks_whole(self, relay, upstream, path, data):
        upstream.reply = closing_after(data)
        if path.endswith("_search"):  # it is held until it is complete
            assert ask(relay, "GET", path).status == 502
        else:
            with pytest.raises(http.client.IncompleteRead):
                ask(relay, "GET", path)

    def test_a_caller_that_leaves_frees_the_engine(self, relay, upstream, path):
        upstream.reply = upstream.wait_for_hang_up
        with raw_socket(relay) as caller:
            caller.sendall(f"GET {path} HTTP/1.1\r\nhost: x\r\n\r\n".encode())
            until(lambda: upstream.arrivals)
        until(upstream.hung_up.is_set)
        assert len(upstream.arrivals) == 1


def test_half_an_upload_is_not_completed(relay, upstream):
    with raw_socket(relay) as caller:
        caller.sendall(b"POST /_bulk HTTP/1.1\r\nhost: x\r\ncontent-length: 99999999\r\n\r\n")
        caller.sendall(b"x" * 30_000_000)  # more than the sockets hold, so the engine has begun
    until(upstream.hung_up.is_set)
    assert upstream.arrivals == []
