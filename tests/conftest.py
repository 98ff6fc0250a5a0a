import os
import uuid

import pytest
from opensearchpy import OpenSearch, helpers


@pytest.fixture(scope="session")
def engine_url():
    return os.environ["QPP_SEARCH_TEST_URL"]


@pytest.fixture
def client(engine_url):
    with OpenSearch(engine_url, timeout=60) as plain:
        yield plain


@pytest.fixture
def make_index(client):
    names = []

    def make(documents, mappings=None, settings=None):
        name = f"qpp-test-{uuid.uuid4().hex[:12]}"
        client.indices.create(
            index=name, body={"mappings": mappings or {}, "settings": settings or {}}
        )
        names.append(name)
        helpers.bulk(client, documents, index=name)
        client.indices.refresh(index=name)
        return name

    yield make
    for name in names:
        client.indices.delete(index=name, ignore=404)
