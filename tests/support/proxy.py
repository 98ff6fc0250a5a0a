"""A proxy on loopback before the real engine. It records requests, and can spoil or fake some.

It also passes for Elasticsearch, whose client refuses any server that does not say it is one.
"""

import json
import re
import socket
import struct
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import urllib3

ELASTIC_TYPE = re.compile(r"application/vnd\.elasticsearch\+([\w-]+).*")
FAULTS = ("hang", "slow", "reset", "cut", "garble", "nonsense", 403, 429, 500)


@dataclass
class Seen:
    method: str
    path: str
    params: dict
    headers: dict
    body: bytes

    @property
    def extra(self):
        return self.headers.get("x-opaque-id", "").startswith("qpp-search")

    @property
    def endpoint(self):
        return next((part for part in self.path.split("/") if part.startswith("_")), "")

    @property
    def json(self):
        return json.loads(self.body)


class Proxy(ThreadingHTTPServer):
    """`rule(seen)` gives a fault, a status and an error's type, a dict to answer with, or None.

    It may change `seen`, or sleep.
    """

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, engine_url):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.engine = urllib3.connection_from_url(engine_url, maxsize=32, retries=False)
        self.seen = []
        self.rule = lambda seen: None
        self.connections = 0
        self.stopped = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def extras(self, endpoint=None):
        return [s for s in self.seen if s.extra and endpoint in (None, s.endpoint)]

    def spoil(self, fault, endpoint=None):
        """Apply `fault` to the extra requests, or to those of one endpoint."""
        self.rule = lambda s: fault if s.extra and endpoint in (None, s.endpoint) else None

    def handle_error(self, request, client_address):
        """Clients hang up on spoilt requests."""

    def __exit__(self, *_):
        self.stopped.set()
        self.shutdown()
        self.server_close()
        self.engine.close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.connections += 1

    def do_GET(self):
        path, _, query = self.path.partition("?")
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        seen = Seen(self.command, path, dict(parse_qsl(query)), headers, body)
        self.server.seen.append(seen)
        fault = self.server.rule(seen)
        if isinstance(fault, dict):
            return self.answer(200, json.dumps(fault).encode())
        if isinstance(fault, int | tuple):
            status, kind = fault if isinstance(fault, tuple) else (fault, "made_up")
            error = {"error": {"type": kind, "root_cause": [{"reason": "x"}]}, "status": status}
            return self.answer(status, json.dumps(error).encode())
        if fault == "hang":
            self.server.stopped.wait(60)
        if fault in ("hang", "reset"):
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
            return self.connection.close()
        sent = {
            name: ELASTIC_TYPE.sub(r"application/\1", value)
            for name, value in headers.items()
            if name not in ("host", "content-length", "accept-encoding")
        }
        reply = self.server.engine.urlopen(self.command, self.path, seen.body or None, sent)
        data = {"garble": b"<html>\xff", "nonsense": b'{"docs": [7], "hits": 3}'}.get(fault)
        return self.answer(reply.status, data or reply.data, fault, reply.headers["content-type"])

    do_POST = do_PUT = do_DELETE = do_HEAD = do_GET

    def answer(self, status, data, fault=None, content_type="application/json"):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(data)))
        self.send_header("x-elastic-product", "Elasticsearch")
        self.end_headers()
        if fault == "cut":
            data, self.close_connection = data[: len(data) // 2], True
        # A byte at a time, so that no time-out on a single read ever fires.
        while fault == "slow" and data and not self.server.stopped.is_set():
            self.wfile.write(data[:1])
            data = data[1:]
            time.sleep(0.05)
        with suppress(OSError):
            self.wfile.write(data)

    def log_message(self, *_):
        pass
