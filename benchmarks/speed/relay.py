"""A relay on loopback, in a process of its own, that delays requests and counts the traffic."""

import multiprocessing
import socket
import threading
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


@contextmanager
def relay(engine_url, delay):
    """Yields its URL, and an array of the requests and bytes so far."""
    context = multiprocessing.get_context("fork")
    counts = context.Array("q", 2)
    engine = urlsplit(engine_url)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        arguments = (listener, (engine.hostname, engine.port), delay, counts)
        process = context.Process(target=_serve, args=arguments, daemon=True)
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}", counts
        finally:
            process.kill()


def _serve(listener, engine, delay, counts):
    while True:
        ends = listener.accept()[0], socket.create_connection(engine)
        for source, sink in (ends, ends[::-1]):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=_copy, args=(source, sink, delay, counts), daemon=True).start()


def _copy(source, sink, delay, counts):
    with suppress(OSError), source:
        while data := source.recv(2**20):
            begins = data.startswith((b"GET /", b"POST /"))
            if begins:
                time.sleep(delay)
            sink.sendall(data)
            with counts.get_lock():
                counts[0] += begins
                counts[1] += len(data)
        sink.shutdown(socket.SHUT_RDWR)
