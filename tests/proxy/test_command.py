"""The real command: its options, its workers, its memory and how it stops."""

import hashlib
import json
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import trustme

from qpp_search._cli.proxy import proxy as command
from qpp_search._scoring.options import DEFAULTS
from tests.proxy.running import ask, connect, metric, proxy_command, raw_socket, read_reply, until
from tests.proxy.scripted import Scripted
from tests.support.command_line import refusal
from tests.support.texts import QUERIES, match

BODY = match(QUERIES[0])
MB = 2**20
BAD_OPTIONS = {
    "--url http://user:secret@127.0.0.1:1": "may hold no login",
    "--url ftp://127.0.0.1": "--url must look like",
    "--url http://a..b": "--url must look like",
    "--listen nowhere": "--listen must look like",
    "--listen 127.0.0.1:70000": "--listen must look like",
    "--deadline soon": "--deadline must be",
    "--sample 2": "sample must be",
    "--relax brand": "needs fixes",
    "--predictors nothing": "nothing",
    "--profile shop-*=missing.json": "missing.json",
    "--redact no_such_module:f": "cannot be loaded",
    "--redact os:sep": "plain function",
    "--url https://127.0.0.1:1 --ca-cert missing.pem": "missing.pem",
}


@pytest.mark.parametrize("words", BAD_OPTIONS)
def test_a_bad_option_is_one_line(words):
    line = refusal("proxy", *words.split())
    assert BAD_OPTIONS[words] in line
    assert "secret" not in line


def test_a_port_that_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in refusal("proxy", "--listen", taken.getsockname()[1])


def test_it_takes_wraps_options_and_no_login():
    names = {parameter.name for parameter in command.params}
    assert DEFAULTS.keys() - names == {"single_user"}  # it is about a client's own code
    assert not names & {"user", "password", "api_key", "token", "client_cert"}


@pytest.mark.slow
def test_options_reach_the_scorer_and_the_environment_adds_nothing(proxy, index, tmp_path):
    (tmp_path / "hooks.py").write_text("def shout(text):\n    return text.upper()\n")
    words = ["--fixes", "--deadline", "none", "--predictors", "nqc", "--log", "log.jsonl"]
    words += ["--redact", "hooks:shout"]
    with Scripted() as other:
        variables = dict.fromkeys(("http_proxy", "HTTP_PROXY", "ALL_PROXY"), other.url)
        variables |= {"no_proxy": "", "NO_PROXY": "", "QPP_SEARCH_TOKEN": "secret"}
        with proxy_command(proxy.url, *words, cwd=tmp_path, **variables) as running:
            assert running.url.startswith("http://127.0.0.1:")
            block = ask(running.url, "POST", f"/{index}/_search", match("fluttre")).json["qpp"]
        assert other.arrivals == []
    assert block["fixes"][0]["text"] == "flutter"
    assert [name.partition("@")[0] for name in block["predictors"]] == ["nqc"]
    assert json.loads((tmp_path / "log.jsonl").read_text())["user_query"] == "FLUTTRE"
    assert not any("authorization" in seen.headers for seen in proxy.seen)


@pytest.mark.slow
@pytest.mark.parametrize(("trust", "status"), [("ca", 200), ("insecure", 200), ("none", 502)])
def test_an_upstream_behind_tls(tmp_path, trust, status):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    words = {"ca": ["--ca-cert", tmp_path / "ca.pem"], "insecure": ["--insecure"]}.get(trust, [])
    with Scripted(context) as upstream, proxy_command(upstream.url, *words) as running:
        reply = ask(running.url, "POST", "/_bulk", b"x" * MB)
    assert reply.status == status
    assert (b"--ca-cert" in reply.body) == (status == 502)


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_sigterm_lets_an_upload_finish_and_takes_no_new_caller(upstream, workers):
    def is_refused():
        try:
            raw_socket(running.url).close()
        except ConnectionError:
            return True

    with proxy_command(upstream.url, "--workers", workers) as running:
        with raw_socket(running.url) as caller:
            caller.sendall(b"PUT /i HTTP/1.1\r\nhost: x\r\nexpect: 100-continue\r\n")
            caller.sendall(b"content-length: 2\r\n\r\n")
            assert caller.recv(100).startswith(b"HTTP/1.1 100")
            running.process.terminate()
            until(is_refused)
            caller.sendall(b"{}")
            assert read_reply(caller).status == 200
        assert running.process.wait(60) == 0
        assert len(running.printed().splitlines()) == 1
    assert upstream.arrivals[0].body == b"{}"


@pytest.mark.slow
def test_a_request_that_outlasts_the_drain_gets_an_error(upstream):
    upstream.reply = upstream.wait_for_hang_up
    with proxy_command(upstream.url, "--drain", 1) as running, ThreadPoolExecutor(1) as pool:
        pending = pool.submit(ask, running.url, "GET", "/")
        until(lambda: upstream.arrivals)
        running.process.terminate()
        assert pending.result().status == 503
        assert running.process.wait(60) == 0
        assert "Traceback" not in running.printed()


@pytest.mark.slow
def test_workers_share_their_metrics_and_log_and_are_replaced(engine_url, index, tmp_path):
    def search_without(paused):
        """Only the one that is left running can accept."""
        paused.suspend()
        try:
            assert ask(running.url, "POST", f"/{index}/_search", BODY).status == 200
        finally:
            paused.resume()

    def workers():
        children = running.process.children()
        return [each for each in children if each.status() != "zombie" and each.net_connections()]

    words = ["--workers", 2, "--deadline", "none", "--log", tmp_path / "log.jsonl"]
    with proxy_command(engine_url, *words) as running:
        first, second = until(lambda: len(workers()) == 2 and workers())
        search_without(second)
        search_without(first)
        assert [metric(running.url, "qpp_searches_total") for _ in range(6)] == [2] * 6
        first.terminate()
        until(lambda: set(workers()) - {first, second})
        search_without(second)
        assert metric(running.url, "qpp_searches_total", status="ok") == 3
    assert len((tmp_path / "log.jsonl").read_text().splitlines()) == 3


@pytest.mark.slow
def test_200_mb_pass_each_way_in_flat_memory(upstream):
    part = b'{"index":{}}\n{"text":"%b"}\n' % (b"x" * MB)
    size, finished, sizes = 200 * len(part), threading.Event(), []

    def long_reply(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n" % size)
        for _ in range(200):
            handler.wfile.write(part)

    def watch():
        while not finished.wait(0.005):
            sizes.append(running.process.memory_info().rss)

    upstream.reply = long_reply
    with proxy_command(upstream.url) as running, closing(connect(running.url)) as connection:
        before = running.process.memory_info().rss
        threading.Thread(target=watch, daemon=True).start()
        connection.request("POST", "/_bulk", iter([part] * 200), {"content-length": size})
        received = hashlib.file_digest(connection.getresponse(), "sha256").hexdigest()
        finished.set()
    assert received == upstream.arrivals[0].digest == hashlib.sha256(part * 200).hexdigest()
    assert max(sizes) - before < 20 * MB
