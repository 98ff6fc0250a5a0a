import pytest
from opensearchpy import OpenSearch

from qpp_search._demo.corpus import MAPPINGS, stdlib_documents
from qpp_search.testing._index import throwaway_index


@pytest.fixture(scope="session")
def documents():
    return stdlib_documents()


@pytest.fixture(scope="session")
def index(engine_url, documents):
    with OpenSearch(engine_url) as client, throwaway_index(client, documents, MAPPINGS) as name:
        yield name
