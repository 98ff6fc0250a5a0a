"""Listens, runs the workers, and drains them when a signal comes."""

import gc
import logging
import os
import signal
import socket
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from qpp_search._proxy.protocol import CallerProtocol
from qpp_search.errors import InputError, OptionError

AppFactory = Callable[[], Any]

_BACKLOG = 2048
_IDLE_SECONDS = 3600  # a client that reuses a connection just as we close it sees an error
_STUCK_SECONDS = 60  # after which a worker is replaced; loading a model may take that long


class _Workers(Multiprocess):
    """Replaces workers that die."""

    def terminate_all(self) -> None:
        for listener in self.sockets:  # or new connections would queue while the workers drain
            listener.close()
        super().terminate_all()


def listen(host: str, port: int) -> socket.socket:
    """Callers that connect from now on wait for a worker."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0].lower()
        raise OptionError(f"--listen {host}:{port} cannot be used: {cause}.") from None


def configure(make_app: AppFactory, workers: int = 1, drain: int = 25) -> uvicorn.Config:
    """A server that adds no header, and reads none that names another host."""
    return uvicorn.Config(
        make_app,
        factory=True,
        interface="asgi3",
        http=CallerProtocol,
        ws="none",
        lifespan="on",
        workers=workers,
        backlog=_BACKLOG,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=drain,
        timeout_worker_healthcheck=_STUCK_SECONDS,
        reset_contextvars=True,  # or a connection's next request may see the last one's context
        proxy_headers=False,
        server_header=False,
        date_header=False,
        access_log=False,
        log_config=_LOGGING,
    )


def serve(make_app: AppFactory, listener: socket.socket, workers: int, drain: int) -> None:
    """Until SIGTERM or SIGINT. With several workers, `make_app` is pickled for each."""
    make_app = partial(_frozen, make_app)
    if workers == 1:
        server = uvicorn.Server(configure(make_app, workers, drain))
        for number in (signal.SIGTERM, signal.SIGINT):  # uvicorn raises it again once drained
            signal.signal(number, server.handle_exit)
        server.run([listener])
        return
    with TemporaryDirectory(prefix="qpp-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        supervisor = _Workers(configure(make_app, workers, drain), [listener])
        supervisor.run()
    if any(each.exitcode == STARTUP_FAILURE for each in supervisor.processes):
        raise InputError("a worker could not start.")


def _frozen(make_app: AppFactory) -> Any:
    app = make_app()
    gc.freeze()  # or each full collection stalls the searches while it walks the libraries
    return app


def _is_news(record: logging.LogRecord) -> bool:
    """A reply that the engine cut is left unfinished on purpose, and is counted."""
    return "without completing response" not in record.getMessage()


_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "loggers": {"uvicorn.error": {"level": "ERROR", "filters": [_is_news]}},
}
