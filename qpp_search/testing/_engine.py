"""One engine for a whole test run, started when the first test asks for it.

Under pytest-xdist the controller owns it and workers ask over a channel, so that it outlives a
worker that finishes early or crashes.
"""

import threading
from contextlib import ExitStack
from typing import Any

import pytest

from qpp_search.errors import QppError

CHANNEL = "qpp_engine_channel"

Outcome = tuple[str, str]  # the URL, or else why there is none


class SharedEngine:
    """The run's engine, as the controller or as a worker sees it."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._lock = threading.Lock()
        self._running = ExitStack()
        self._outcome: Outcome | None = None

    def outcome(self) -> Outcome:
        """Start the engine, at most once. A failure is remembered too."""
        if channel := getattr(self._config, "workerinput", {}).get(CHANNEL):
            channel.send("url")
            reply: Outcome = channel.receive()
            return reply
        with self._lock:
            self._outcome = self._outcome or self._start()
            return self._outcome

    def serve(self, worker: Any) -> None:
        """Answer this xdist worker's requests."""
        channel = worker.workerinput[CHANNEL] = worker.gateway.newchannel()
        channel.setcallback(lambda _: channel.send(self.outcome()))

    def stop(self) -> None:
        """Stop the engine, if this process started one."""
        self._running.close()

    def _start(self) -> Outcome:
        from qpp_search.launcher import start_engine

        try:
            return self._running.enter_context(start_engine()), ""
        except QppError as error:
            return "", str(error)
        except Exception as error:  # A worker that got no answer would wait for ever.
            return "", f"The engine could not be started: {error!r}"
