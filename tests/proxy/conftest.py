from contextlib import ExitStack

import pytest
from opensearchpy import OpenSearch

from qpp_search.testing._index import throwaway_index
from tests.proxy.running import proxy_in_thread
from tests.proxy.scripted import Scripted
from tests.support.texts import MAPPINGS, documents


@pytest.fixture(scope="session")
def index(engine_url):
    with OpenSearch(engine_url) as plain, throwaway_index(plain, documents(), MAPPINGS) as name:
        yield name


@pytest.fixture
def start():
    """Starts a proxy before the given URL, and gives its own."""
    with ExitStack() as stack:
        yield lambda url, **options: stack.enter_context(proxy_in_thread(url, **options)).url


@pytest.fixture(scope="module")
def scripted_pair():
    with Scripted() as upstream, proxy_in_thread(upstream.url, sample=0) as running:
        yield upstream, running.url


@pytest.fixture
def upstream(scripted_pair):
    scripted_pair[0].reset()
    return scripted_pair[0]


@pytest.fixture
def relay(scripted_pair, upstream):
    """The URL of a proxy before `upstream`. It sends no extra request."""
    return scripted_pair[1]
