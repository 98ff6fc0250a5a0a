import threading

import pytest
from opensearchpy import OpenSearch

from qpp_search._demo.corpus import MAPPINGS, stdlib_documents
from qpp_search._model.onnx_model import load_onnx_model
from qpp_search.testing._index import throwaway_index
from tests.support.texts import EMBEDDER


class Watched:
    """The real model as a function. It notes what it reads, and waits while `open` is clear."""

    def __init__(self):
        self.texts, self.open, self._model = [], threading.Event(), load_onnx_model(EMBEDDER)
        self.open.set()

    def __call__(self, texts):
        self.open.wait()
        self.texts += texts
        return self._model(texts)


@pytest.fixture
def watched():
    model = Watched()
    yield model
    model.open.set()


@pytest.fixture(scope="session")
def documents():
    return [{**each, "text": each["text"][:300]} for each in stdlib_documents()[::5]]


@pytest.fixture(scope="session")
def index(engine_url, documents):
    with OpenSearch(engine_url) as client, throwaway_index(client, documents, MAPPINGS) as name:
        yield name
