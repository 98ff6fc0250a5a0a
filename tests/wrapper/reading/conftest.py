import pytest
from opensearchpy import OpenSearch

from qpp_search.testing._index import throwaway_index
from tests.support.shop import MAPPINGS, SETTINGS, products


@pytest.fixture(scope="session")
def shop(engine_url):
    """Tests only read it."""
    with (
        OpenSearch(engine_url) as plain,
        throwaway_index(plain, products(), MAPPINGS, SETTINGS) as name,
    ):
        yield name


@pytest.fixture
def ask(wrap, shop):
    """Searches with one wrapped client, and gives the record."""
    records = []
    wrapped = wrap(on_prediction=records.append)

    def search(query, index=shop, **rest):
        wrapped.search(index=index, body={"query": query, **rest})
        return records[-1]

    return search
