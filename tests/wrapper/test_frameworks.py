"""A framework that builds its own client. tests/plugins has those that search by vector."""

import pytest
from opensearchpy import Transport

import qpp_search
from tests.support.texts import ENGLISH, QUERIES, documents


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    monkeypatch.setenv("HAYSTACK_TELEMETRY_ENABLED", "False")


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
