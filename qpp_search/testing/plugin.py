"""The pytest plugin. Every project that installs us loads it, so its fixtures import lazily."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest

from qpp_search._context import unhurried
from qpp_search.testing._shared import SharedRun
from qpp_search.testing._verdicts import VerdictReport, note_verdict

if TYPE_CHECKING:
    from opensearchpy import OpenSearch

    from qpp_search import Prediction
    from qpp_search.testing._baseline import BaselineCheck
    from qpp_search.testing._corpus import Corpora

_RUN = pytest.StashKey[SharedRun]()
_WRAPPED = pytest.StashKey[Any]()
TIMEOUT_SECONDS = 60


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add our options and settings."""
    group = parser.getgroup("qpp_search")
    group.addoption(
        "--qpp-update-baseline",
        action="store_true",
        help="Record the files of the qpp_baseline fixture again, with today's results.",
    )
    group.addoption(
        "--qpp-markdown", metavar="FILE", help="Write the baselines' verdicts for a pull request."
    )
    parser.addini("qpp_engine_config", "Files or folders for the engine's config folder.", "paths")
    parser.addini("qpp_engine_plugins", "Plugins for the engine, such as opensearch-knn.", "args")


def pytest_configure(config: pytest.Config) -> None:
    """Prepare the run's engine, without starting it."""
    run = config.stash[_RUN] = SharedRun(config)
    config.add_cleanup(run.stop)
    config.pluginmanager.register(VerdictReport(config), "qpp_search_verdicts")


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Let a new xdist worker ask for the engine and the corpora."""
    node.config.stash[_RUN].serve(node)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    """Let another worker build what this one could not finish."""
    node.config.stash[_RUN].forget(node)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    """No test's prediction may depend on what `qpp_client` cached in another."""
    if wrapped := item.config.stash.get(_WRAPPED, None):
        wrapped.transport.qpp_interceptor.forget()


@pytest.fixture(scope="session")
def qpp_engine_url(pytestconfig: pytest.Config) -> str:
    """The URL of a real OpenSearch, shared by the whole test run."""
    capture: Any = pytestconfig.pluginmanager.getplugin("capturemanager")
    # Uncaptured, so that a first download shows its progress.
    with capture.global_and_fixture_disabled() if capture else nullcontext():
        url, problem = pytestconfig.stash[_RUN].engine()
    if problem:
        pytest.fail(problem, pytrace=False)
    return url


@pytest.fixture(scope="session")
def qpp_plain_client(qpp_engine_url: str) -> Iterator[OpenSearch]:
    """An unwrapped opensearch-py client, for code that calls `wrap` itself."""
    from opensearchpy import OpenSearch

    with OpenSearch(qpp_engine_url, timeout=TIMEOUT_SECONDS) as client:
        yield client


@pytest.fixture(scope="session")
def qpp_client(qpp_plain_client: OpenSearch, pytestconfig: pytest.Config) -> Iterator[OpenSearch]:
    """A wrapped client. It has no deadline, so that a busy machine cannot change a prediction."""
    from qpp_search import wrap

    with wrap(qpp_plain_client, deadline=None) as client:
        pytestconfig.stash[_WRAPPED] = client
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


@pytest.fixture(scope="session")
def qpp_corpus(qpp_plain_client: OpenSearch, pytestconfig: pytest.Config) -> Corpora:
    """`qpp_corpus(name, documents)` or `qpp_corpus(name, build=function)` gives an index's name.

    The index is built once for the run and all its workers, and is deleted when the run ends.
    """
    from qpp_search.testing._corpus import Corpora

    return Corpora(qpp_plain_client, pytestconfig.stash[_RUN])


@pytest.fixture
def qpp_predictions() -> Iterator[list[Prediction]]:
    """A list of the predictions that any wrapped client in this process makes during the test."""
    with unhurried() as predictions:
        yield predictions


@pytest.fixture
def qpp_baseline(qpp_plain_client: OpenSearch, request: pytest.FixtureRequest) -> BaselineCheck:
    """`qpp_baseline(path, index=, queries=, search=)` fails if the search has got worse."""
    from qpp_search.testing._baseline import BaselineCheck

    update = request.config.getoption("--qpp-update-baseline")
    report = partial(note_verdict, request.node)
    return BaselineCheck(qpp_plain_client, request.path.parent, update, report)
