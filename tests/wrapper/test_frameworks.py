"""The recipes of docs/frameworks.md, with the real libraries."""

import json

import pytest
from opensearchpy import Transport

import qpp_search
from tests.support.texts import ENGLISH, QUERIES, documents, match


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    monkeypatch.setenv("HAYSTACK_TELEMETRY_ENABLED", "False")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")


def test_haystack(engine_url, make_index):
    stores = pytest.importorskip("haystack_integrations.document_stores.opensearch")
    from haystack_integrations.components.retrievers.opensearch import OpenSearchBM25Retriever

    docs = [{"id": doc["_id"], "content": doc["text"]} for doc in documents()]
    index = make_index(docs, {"properties": {"content": ENGLISH, "id": {"type": "keyword"}}})
    records = []
    ours = qpp_search.transport_class(Transport, on_prediction=records.append, deadline=None)
    store = stores.OpenSearchDocumentStore(hosts=engine_url, index=index, transport_class=ours)
    found = OpenSearchBM25Retriever(document_store=store).run(query=QUERIES[0])["documents"]
    (record,) = records
    assert (record["user_query"], record["qpp"]["status"]) == (QUERIES[0], "ok")
    assert record["query_response_hit_ids"] == [str(int(doc.id) + 1) for doc in found]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_langchain(proxy, make_index):
    stores = pytest.importorskip("langchain_community.vectorstores.opensearch_vector_search")
    from langchain_core.embeddings import DeterministicFakeEmbedding

    model = DeterministicFakeEmbedding(size=8)
    docs = [
        doc | {"vector_field": [*map(float, model.embed_query(doc["text"]))]}
        for doc in documents(50)
    ]
    index = make_index(docs)

    def without_the_knn_plugin(seen):
        if b'"knn"' in seen.body:
            seen.body = json.dumps(match("wings", size=4)).encode()

    proxy.rule = without_the_knn_plugin
    records = []
    store = stores.OpenSearchVectorSearch(proxy.url, index, model)
    store.client = qpp_search.wrap(
        store.client, vector_field="vector_field", on_prediction=records.append, deadline=None
    )
    assert len(store.similarity_search("wings", k=4)) == 4
    (block,) = (record["qpp"] for record in records)
    assert block["reason"]["code"] == "not_repeated"
    assert None not in block["predictors"].values()
    assert not proxy.extras("_search")
