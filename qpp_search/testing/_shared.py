"""What a whole test run shares: one engine, and each corpus, made when a test first asks.

Under pytest-xdist the controller owns them and workers ask over a channel, so that they outlive a
worker that finishes early or crashes.
"""

import threading
import uuid
from contextlib import ExitStack
from typing import Any

import pytest

from qpp_search.errors import InputError, QppError

CHANNEL = "qpp_engine_channel"
BUILD, WAIT, READY = "build", "wait", "ready"  # any other answer says why a corpus failed

type Outcome = tuple[str, str]  # the URL, or else why there is none


class SharedRun:
    """As the controller or as a worker sees it."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._lock = threading.Lock()
        self._running = ExitStack()
        self._outcome: Outcome | None = None
        self._run_id = uuid.uuid4().hex[:8]
        self._indices: dict[str, str] = {}  # by corpus, as are the next two
        self._builders: dict[str, object] = {}
        self._results: dict[str, str] = {}

    def engine(self) -> Outcome:
        """Start the engine, at most once. A failure is remembered too."""
        outcome: Outcome = self._ask("_engine")
        return outcome

    def claim(self, corpus: str) -> tuple[str, str]:
        """The name of its index, and what to do. Only one caller at a time is told to build."""
        answer: tuple[str, str] = self._ask("_claim", corpus)
        return answer

    def finish(self, corpus: str, result: str) -> None:
        """Say that it is `READY`, or why it is not."""
        self._ask("_finish", corpus, result)

    def serve(self, worker: Any) -> None:
        """Answer this xdist worker's requests."""
        channel = worker.workerinput[CHANNEL] = worker.gateway.newchannel()
        channel.setcallback(lambda asked: channel.send(self._answer(worker, *asked)))

    def forget(self, worker: Any) -> None:
        """If it died while building a corpus, another may try."""
        with self._lock:
            self._builders = {c: each for c, each in self._builders.items() if each is not worker}

    def stop(self) -> None:
        """Delete the corpora, and stop the engine, if this process has them."""
        with self._running:
            if self._indices and self._outcome:
                from qpp_search.testing._index import delete_corpora

                delete_corpora(self._outcome[0], self._indices.values())

    def _ask(self, *request: str) -> Any:
        if channel := getattr(self._config, "workerinput", {}).get(CHANNEL):
            channel.send(request)
            return channel.receive()
        return self._answer(self, *request)

    def _answer(self, asker: object, method: str, *arguments: str) -> Any:
        with self._lock:
            return getattr(self, method)(asker, *arguments)

    def _engine(self, _: object) -> Outcome:
        self._outcome = self._outcome or self._start()
        return self._outcome

    def _claim(self, asker: object, corpus: str) -> tuple[str, str]:
        from qpp_search.inputs._collection import INDEX_PREFIX

        index = self._indices.setdefault(
            corpus, f"{INDEX_PREFIX}{self._run_id}-{len(self._indices):03}"
        )
        is_builder = self._builders.setdefault(corpus, asker) is asker
        return index, self._results.get(corpus, BUILD if is_builder else WAIT)

    def _finish(self, _: object, corpus: str, result: str) -> None:
        self._results[corpus] = result

    def _start(self) -> Outcome:
        from qpp_search.launcher import start_engine

        try:
            plugins = self._config.getini("qpp_engine_plugins")
            engine = start_engine(plugins=plugins, files=self._files())
            return self._running.enter_context(engine), ""
        except QppError as error:
            return "", str(error)
        except Exception as error:  # A worker that got no answer would wait for ever.
            return "", f"The engine could not be started: {error!r}"

    def _files(self) -> dict[str, bytes]:
        """A folder's files keep their paths within it. A lone file keeps its name."""
        files: dict[str, bytes] = {}
        for path in self._config.getini("qpp_engine_config"):
            if not path.exists():
                raise InputError(f"qpp_engine_config names {path}, which does not exist.")
            root, found = (path, path.rglob("*")) if path.is_dir() else (path.parent, [path])
            files |= {f.relative_to(root).as_posix(): f.read_bytes() for f in found if f.is_file()}
        return files
