"""`baseline` and `compare` on an application's HTTP search."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from qpp_search import InputError
from qpp_search.regression import Endpoint
from tests.support.command_line import printed_json, refusal, run
from tests.support.gate_corpus import DOCUMENTS, QUERIES, mappings
from tests.support.texts import match

AWKWARD = 'card & "x"=1 #2 /../ 100% é+{{query}} \\1'


class Application(BaseHTTPRequestHandler):
    def do_GET(self):
        app, parts = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        in_url = parse_qs(parts.query).get("q", [unquote(parts.path.removeprefix("/search/"))])[0]
        text = json.loads(body)["q"] if body else in_url
        app.asked.append((text, self.headers.get("authorization")))
        status, reply = app.answer(text)
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("location", "/elsewhere")
        self.end_headers()
        self.wfile.write(data)
        with suppress(OSError):
            while text == "endless":
                self.wfile.write(b" ")
                time.sleep(0.01)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def app(client, engine_url, make_index, tmp_path, monkeypatch):
    def answer(text):
        hits = client.search(index=index, body=match(text))["hits"]["hits"]
        return 200, {"results": [{"key": hit["_id"]} for hit in hits]} if hits else {}

    index = make_index(DOCUMENTS, mappings())
    monkeypatch.chdir(tmp_path)
    (tmp_path / "queries.json").write_text(json.dumps([*QUERIES, AWKWARD, "zzzz"]))
    with ThreadingHTTPServer(("127.0.0.1", 0), Application) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.asked, server.answer = [], answer
        server.url = f"http://127.0.0.1:{server.server_port}/search"
        server.engine = ["--url", engine_url, "--index", index]
        server.usual = [*server.engine, "--endpoint", server.url + "?q={{query}}&key=secret"]
        server.usual += ["--ids", "results[].key"]
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "way", [["?q={{query}}"], ["/{{query}}"], ["", "--post", '{"q": "{{query}}"}']], ids=str
)
def test_each_text_arrives_whole_with_only_the_applications_headers(app, way, monkeypatch):
    Path("netrc").write_text("machine 127.0.0.1 login admin password the-clusters")
    monkeypatch.setenv("NETRC", "netrc")
    words = [*app.engine, "--endpoint", app.url + way[0], *way[1:], "--ids", "results[].key"]
    words += ["--header", "Authorization: Bearer ours", "--token", "the-clusters"]
    assert printed_json("baseline", "--queries", "queries.json", *words)["without_hits"] == 1
    assert set(app.asked) == {(text, "Bearer ours") for text in [*QUERIES, AWKWARD, "zzzz"]}
    assert printed_json("compare", "baseline.json", *words)["verdict"] == "unchanged"


def test_a_worse_application_fails(app):
    printed_json("baseline", "--queries", "queries.json", *app.usual)
    app.answer = lambda _: (200, {"results": [{"key": "020"}]})
    result = run("compare", "baseline.json", *app.usual)
    assert (result.exit_code, result.stdout[:6]) == (1, "worse:")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((500, {}), "answered HTTP 500"),
        ((307, {}), "redirects"),
        ((200, b"<html>\xff"), "did not answer in JSON"),
        ((200, {"results": [{"key": {"a": 1}}]}), "no list of ids"),
        ((200, {"items": ["001"]}), "anything at the JMESPath"),
        ((200, {"results": [{"key": "slug"}]}), "each document's _id"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_of_the_application_is_one_line_without_its_secrets(app, answer, cause):
    app.answer = lambda _: answer
    line = refusal("baseline", "--queries", "queries.json", *app.usual)
    assert (cause in line, "secret" in line) == (True, False)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--endpoint", "{url}"], "no placeholder"),
        (["--endpoint", "search?q={{query}}"], "must look like"),
        (["--endpoint", "http://{{query}}/"], "after its host"),
        (["--endpoint", "http://app:se#cret@localhost/?q={{query}}"], "percent-encode"),
        (["--ids", "results[."], "no JMESPath"),
        (["--ids", "length(missing)"], "cannot be applied"),
        (["--post", "{q"], "must be JSON"),
        (["--header", "Bearer x"], "must look like"),
        (["--header", "Key: a\nb"], "no header can carry"),
        (["--field", "text"], "only one of"),
        (["--endpoint", ""], "need --endpoint"),
    ],
    ids=str,
)
def test_a_bad_option_is_named(app, words, cause):
    words = [word.replace("{url}", app.url) for word in words]
    assert cause in refusal("baseline", "--queries", "queries.json", *app.usual, *words)


def test_an_application_that_is_down(app):
    app.shutdown()
    app.server_close()
    assert "could not be read" in refusal("baseline", "--queries", "queries.json", *app.usual)


def test_a_reply_that_never_ends(app):
    with pytest.raises(InputError, match="took over 1 s"):
        Endpoint(app.url + "?q={{query}}", "results", timeout=1)("endless")


def test_a_mistyped_path_is_no_verdict(app):
    printed_json("baseline", "--queries", "queries.json", *app.usual)
    assert "JMESPath" in refusal("compare", "baseline.json", *app.usual, "--ids", "result[].key")
