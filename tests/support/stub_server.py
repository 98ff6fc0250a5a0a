"""An HTTP server on loopback whose answers a test decides."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


@contextmanager
def stub_server(answer, tls=None):
    """Yields the URL. `answer(request)` gives a status and a body, as JSON unless it is text."""

    class Handler(BaseHTTPRequestHandler):
        def reply(self):
            self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
            status, body = answer(self)
            is_text = isinstance(body, str)
            self.send_response(status)
            self.send_header("content-type", "text/html" if is_text else "application/json")
            self.end_headers()
            self.wfile.write((body if is_text else json.dumps(body)).encode())

        do_GET = do_POST = do_PUT = do_DELETE = reply

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *arguments: None
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def forward(request, client):
    """The real engine's answer to a request."""
    status, _, body = client.transport.get_connection().perform_request(
        request.command, request.path, body=request.body or None, ignore=range(600)
    )
    return status, json.loads(body)
