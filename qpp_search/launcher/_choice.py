"""Picks the engine: one that already runs, a container, or a local process."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from qpp_search._runtime.extras import require
from qpp_search.errors import InputError, OptionError
from qpp_search.launcher import _container, _health
from qpp_search.launcher._files import Files
from qpp_search.launcher._node import start_node
from qpp_search.launcher._versions import release

# Not QPP_SEARCH_URL: that one may point at production, and tests write.
URL_VARIABLE = "QPP_SEARCH_TEST_URL"
KIND_VARIABLE = "QPP_SEARCH_TEST_ENGINE"


@contextmanager
def start_engine(
    version: str | None = None, *, plugins: Sequence[str] = (), files: Files | None = None
) -> Iterator[str]:
    """Yield the URL of a ready engine. One that we started is removed on exit, with its data.

    In order: QPP_SEARCH_TEST_URL, a container if Docker answers, OpenSearch from conda-forge.
    QPP_SEARCH_TEST_ENGINE=container or =local forces one of the last two. `plugins` and `files`
    are as for `start_node`. The image has the official plugins, and an engine that already runs is
    taken to have both.
    """
    kind = _forced_kind()
    if not kind and (url := os.environ.get(URL_VARIABLE, "").strip()):
        if problem := _health.problem(url):
            raise InputError(f"The engine at {URL_VARIABLE} cannot be used: {problem}.")
        yield url
        return

    full_version = release(version)
    if _use_container(kind):
        with _container.start_container(full_version, files) as url:
            yield url
    else:
        with start_node(full_version, plugins=plugins, files=files) as node:
            yield node.url


def _forced_kind() -> str:
    kind = os.environ.get(KIND_VARIABLE, "").strip().lower()
    if kind not in ("", "container", "local"):
        raise OptionError(f"{KIND_VARIABLE} must be container or local, not {kind!r}.")
    return kind


def _use_container(kind: str) -> bool:
    if kind == "local":
        return False
    require("engine", "testcontainers")
    problem = _container.docker_problem()
    if problem and kind == "container":
        raise InputError(f"{KIND_VARIABLE} asks for a container, but {problem}.")
    return problem is None
