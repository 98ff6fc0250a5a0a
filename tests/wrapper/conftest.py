import uuid

import pytest
from opensearchpy import OpenSearch

import qpp_search
from qpp_search.testing._index import throwaway_index
from tests.support.texts import MAPPINGS, QUERIES, documents, match, same_values


@pytest.fixture(scope="session")
def index(engine_url):
    """The seeded corpus on one shard. Tests only read it."""
    with OpenSearch(engine_url) as plain, throwaway_index(plain, documents(), MAPPINGS) as name:
        yield name


@pytest.fixture
def wrap(proxy):
    """Wraps a sync opensearch-py client that goes through the proxy, with no deadline."""
    plain, opened = OpenSearch(proxy.url, timeout=60), []

    def make(**options):
        opened.append(qpp_search.wrap(plain, **{"deadline": None} | options))
        return opened[-1]

    yield make
    proxy.stopped.set()
    for each in [*opened, plain]:
        each.close()


@pytest.fixture
def wrapped(wrap):
    return wrap()


@pytest.fixture(autouse=True)
def no_internal_errors(monkeypatch, request):
    """A fault of ours is hidden from the app by design, so look for one after each test."""
    logged = set()
    monkeypatch.setattr("qpp_search._dsl.reasons._logged", logged)
    yield
    assert not logged or "expect_internal_error" in request.fixturenames


@pytest.fixture
def expect_internal_error():
    pass


@pytest.fixture
def clean(wrap, index):
    return same_values(wrap().search(index=index, body=match(QUERIES[0])))


@pytest.fixture
def alias():
    return f"qpp-test-{uuid.uuid4().hex}"
