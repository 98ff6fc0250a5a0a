"""Starts the proxy, and talks to it in plain HTTP, so that no client hides what it does."""

import http.client
import json
import os
import re
import socket
import sys
import threading
import time
from contextlib import closing, contextmanager
from tempfile import NamedTemporaryFile
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil
import uvicorn
from prometheus_client.parser import text_string_to_metric_families

from qpp_search._proxy import server
from qpp_search._proxy.app import ProxyApp
from qpp_search._proxy.upstream import Upstream

PATIENCE = 60


class InThread(NamedTuple):
    url: str
    app: ProxyApp


class InProcess(NamedTuple):
    url: str
    process: psutil.Popen
    printed: object  # a function that gives its standard error so far


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@contextmanager
def proxy_in_thread(url, mirror=False, timeout=None, **options):
    """With no deadline by default. A test's patches apply to it."""
    parts = urlsplit(url)
    upstream = Upstream(parts.hostname, parts.port, parts.path, None, timeout)
    app = ProxyApp(upstream, {"deadline": None} | options, mirror)
    running = uvicorn.Server(server.configure(lambda: app, drain=1))
    with server.listen("127.0.0.1", 0) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=running.run, args=([listener],), daemon=True)
        thread.start()
        try:
            until(lambda: running.started)
            yield InThread(address, app)
        finally:
            running.should_exit = True
            thread.join(PATIENCE)


@contextmanager
def proxy_command(url, *words, cwd=None, **variables):
    """The real command, on a free port."""
    command = [sys.executable, "-m", "qpp_search", "proxy", "--url", url, "--listen", "0"]
    with NamedTemporaryFile("r") as output, open(output.name, "w") as errors:  # noqa: PTH123

        def printed():
            output.seek(0)
            return output.read()

        process = psutil.Popen(
            [*command, *map(str, words)], stderr=errors, cwd=cwd, env=os.environ | variables
        )
        try:
            until(lambda: ", for " in printed() or process.poll() is not None)
            found = re.search(r"Listening on (\S+),", printed())
            assert found, printed()
            assert ask(found[1], "GET", "/_qpp/health").status == 200
            yield InProcess(found[1], process, printed)
        finally:
            if process.poll() is None:
                process.terminate()
            process.wait(PATIENCE)


def connect(url):
    return http.client.HTTPConnection(urlsplit(url).netloc, timeout=PATIENCE)


def ask(url, method, target, body=None, headers=()):
    """`headers` is a dict or a list of pairs. A dict for a body is sent as JSON."""
    pairs = list(headers.items() if isinstance(headers, dict) else headers)
    body = json.dumps(body).encode() if isinstance(body, dict) else body
    if body is not None:
        pairs.append(("content-length", len(body)))
        if "content-type" not in dict(pairs):
            pairs.append(("content-type", "application/json"))
    with closing(connect(url)) as connection:
        connection.putrequest(method, target, "host" in dict(pairs), skip_accept_encoding=True)
        for name, value in pairs:
            connection.putheader(name, value)
        connection.endheaders(body)
        reply = connection.getresponse()
        return Reply(reply.status, reply.headers, reply.read())


def raw_socket(url):
    parts = urlsplit(url)
    return socket.create_connection((parts.hostname, parts.port), PATIENCE)


def read_reply(connection):
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    return Reply(reply.status, reply.headers, reply.read())


def samples(url):
    page = ask(url, "GET", "/_qpp/metrics").body.decode()
    return [each for family in text_string_to_metric_families(page) for each in family.samples]


def metric(url, name, **labels):
    """The sum of the series that have these labels."""
    chosen = (each for each in samples(url) if each.name == name)
    return sum(each.value for each in chosen if labels.items() <= each.labels.items())


def until(condition):
    ends = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < ends, "it never happened"
        time.sleep(0.01)
    return result
