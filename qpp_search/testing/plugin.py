"""The pytest plugin. Every project that installs us loads it, so its fixtures import lazily."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext
from typing import TYPE_CHECKING, Any

import pytest

from qpp_search.testing._engine import SharedEngine

if TYPE_CHECKING:
    from opensearchpy import OpenSearch

    from qpp_search.testing._baseline import BaselineCheck

_ENGINE = pytest.StashKey[SharedEngine]()
TIMEOUT_SECONDS = 60


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add --qpp-update-baseline."""
    parser.getgroup("qpp_search").addoption(
        "--qpp-update-baseline",
        action="store_true",
        help="Record the files of the qpp_baseline fixture again, with today's results.",
    )


def pytest_configure(config: pytest.Config) -> None:
    """Prepare the run's engine, without starting it."""
    engine = config.stash[_ENGINE] = SharedEngine(config)
    config.add_cleanup(engine.stop)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Let a new xdist worker ask for the engine."""
    node.config.stash[_ENGINE].serve(node)


@pytest.fixture(scope="session")
def qpp_engine_url(pytestconfig: pytest.Config) -> str:
    """The URL of a real OpenSearch, shared by the whole test run."""
    capture: Any = pytestconfig.pluginmanager.getplugin("capturemanager")
    # Uncaptured, so that a first download shows its progress.
    with capture.global_and_fixture_disabled() if capture else nullcontext():
        url, problem = pytestconfig.stash[_ENGINE].outcome()
    if problem:
        pytest.fail(problem, pytrace=False)
    return url


@pytest.fixture
def qpp_plain_client(qpp_engine_url: str) -> Iterator[OpenSearch]:
    """An unwrapped opensearch-py client, for code that calls `wrap` itself."""
    from opensearchpy import OpenSearch

    with OpenSearch(qpp_engine_url, timeout=TIMEOUT_SECONDS) as client:
        yield client


@pytest.fixture
def qpp_client(qpp_plain_client: OpenSearch) -> Iterator[OpenSearch]:
    """A wrapped client. It has no deadline, so that a busy machine cannot change a prediction."""
    from qpp_search import wrap

    with wrap(qpp_plain_client, deadline=None) as client:
        yield client


@pytest.fixture
def qpp_index(qpp_plain_client: OpenSearch) -> Iterator[Callable[..., str]]:
    """`qpp_index(documents, mappings=None, settings=None)` makes an index and gives its name.

    The index is ready to search, and is deleted after the test. A document without `_id` gets
    its position, from 1.
    """
    from qpp_search.testing._index import throwaway_index

    def make(*arguments: Any, **options: Any) -> str:
        return indices.enter_context(throwaway_index(qpp_plain_client, *arguments, **options))

    with ExitStack() as indices:
        yield make


@pytest.fixture
def qpp_baseline(qpp_plain_client: OpenSearch, request: pytest.FixtureRequest) -> BaselineCheck:
    """`qpp_baseline(path, index=, queries=, search=)` fails if the search has got worse."""
    from qpp_search.testing._baseline import BaselineCheck

    update = request.config.getoption("--qpp-update-baseline")
    return BaselineCheck(qpp_plain_client, request.path.parent, update)
