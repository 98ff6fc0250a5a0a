"""Engines with real plugins. Each starts when a test first needs it."""

import shutil

import pytest

from qpp_search.launcher import _container, start_engine
from tests.support.vector_site import Site

NEURAL = ("opensearch-knn", "opensearch-job-scheduler", "opensearch-ml-plugin", "neural-search")


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "plugins":
            item.add_marker(pytest.mark.plugins)


@pytest.fixture(scope="session")
def maven():
    if not shutil.which("mvn"):
        pytest.skip("needs mvn")


def site_on(version, plugins):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("QPP_SEARCH_TEST_URL", raising=False)  # that engine may have no plugins
        if not shutil.which("mvn") and _container.docker_problem():
            pytest.skip("needs mvn or Docker")
        with start_engine(version, plugins=plugins) as url, Site.on(url) as site:
            patch.undo()
            yield site


@pytest.fixture(scope="session")
def knn_site():
    yield from site_on("3.5", ["opensearch-knn"])


@pytest.fixture(scope="session")
def neural_site():
    """On 2.19, since the neural plugins for 3.5 are not to be had from every Maven mirror."""
    yield from site_on("2.19", NEURAL)


@pytest.fixture(params=["knn_site", "neural_site"], ids=["3.5", "2.19"])
def site(request):
    return request.getfixturevalue(request.param).reset()


@pytest.fixture
def neural(neural_site):
    return neural_site.reset()
