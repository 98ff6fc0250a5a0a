"""An upstream on loopback that records requests as they arrive, and answers in given bytes."""

import hashlib
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Arrival(NamedTuple):
    line: str
    headers: list
    body: bytes  # its first megabyte
    digest: str  # of all of it


def reply_of(body, *headers, status=200):
    lines = [b"HTTP/1.1 %d X" % status, *headers, b"content-length: %d" % len(body)]
    return b"\r\n".join([*lines, b"", body])


def json_reply(body):
    return reply_of(body, b"content-type: application/json")


class Scripted(ThreadingHTTPServer):
    """`reply` is bytes, or a function of the handler that writes them itself."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def reset(self):
        self.reply, self.arrivals, self.ports = json_reply(b"{}"), [], set()
        self.reads_bodies = True
        self.hung_up = threading.Event()

    def wait_for_hang_up(self, handler):
        """A `reply` that never comes."""
        with suppress(OSError):
            handler.rfile.read()
        self.hung_up.set()

    def handle_error(self, request, client_address):
        """The proxy hangs up when its caller does."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        start, digest = b"", hashlib.sha256()
        for part in self.parts() if self.server.reads_bodies else ():
            digest.update(part)
            start += part[: 2**20 - len(start)]
        arrival = Arrival(self.requestline, self.headers.items(), start, digest.hexdigest())
        self.server.arrivals.append(arrival)
        self.server.ports.add(self.client_address[1])
        reply = self.server.reply
        reply(self) if callable(reply) else self.wfile.write(reply)

    do_POST = do_PUT = do_DELETE = do_HEAD = do_OPTIONS = do_GET

    def parts(self):
        if self.headers.get("transfer-encoding"):
            while size := int(self.rfile.readline(), 16):
                yield self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        left = int(self.headers.get("content-length", 0))
        while left:
            if not (part := self.rfile.read(min(left, 2**20))):
                self.server.hung_up.set()
                raise ConnectionError
            left -= len(part)
            yield part

    def log_message(self, *_):
        pass
