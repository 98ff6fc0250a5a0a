"""Hybrid, neural and reranked searches on the real plugins. The test serves the remote models."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opensearchpy import TransportError

from qpp_search.launcher._health import wait_for
from tests.support.texts import match, same_values, values
from tests.support.vector_site import (
    ANSWERED,
    OFF_TOPIC,
    OURS,
    articles,
    embed,
    knn,
    mappings,
    outcome,
)

TEXT = ANSWERED[0]
FUSIONS = {
    "min_max": {"normalization-processor": {}},
    "l2": {"normalization-processor": {"normalization": {"technique": "l2"}}},
    "rrf": {"score-ranker-processor": {"combination": {"technique": "rrf"}}},
}
STEPS = ("pre", "post")
ML_SETTINGS = {
    "connector.private_ip_enabled": True,
    "sync_up_job_interval_in_seconds": 1,
    "only_run_on_ml_node": False,
    "jvm_heap_memory_threshold": 100,
    "native_memory_threshold": 100,
    "disk_free_space_threshold": -1,
}


class Models(BaseHTTPRequestHandler):
    """Embeds and reranks with MiniLM, and notes each call."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.calls.append(self.path)
        if self.path == "/embedding":
            reply = {"data": [{"embedding": embed(text)} for text in asked["input"]]}
        else:
            pairs = (zip(embed(asked["query"]), embed(d), strict=True) for d in asked["documents"])
            # The plugin fails on a number with many digits.
            scores = enumerate(round(sum(a * b for a, b in each), 4) for each in pairs)
            reply = {"results": [{"index": n, "relevance_score": score} for n, score in scores]}
        data = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def models(neural_site):
    """The server, with the id of each of its models in `ids`."""

    def register(kind, style, request):
        action = {"action_type": "predict", "method": "POST", "url": f"{url}/{kind}"}
        action |= {f"{s}_process_function": f"connector.{s}_process.{style}.{kind}" for s in STEPS}
        connector = {"name": kind, "version": 1, "protocol": "http", "credential": {"key": "none"}}
        connector |= {"parameters": {}, "actions": [action | {"request_body": request}]}
        model = {"name": kind, "function_name": "remote", "connector": connector}
        return neural_site.send("POST", "/_plugins/_ml/models/_register", model)["model_id"]

    with HTTPServer(("127.0.0.1", 0), Models) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, server.calls = f"http://127.0.0.1:{server.server_port}", []
        settings = {"trusted_connector_endpoints_regex": [f"^{url}/.*$"], **ML_SETTINGS}
        if neural_site.admin.info()["cluster_name"] == "docker-cluster":
            pytest.skip("a container cannot reach this test's loopback")
        persistent = {f"plugins.ml_commons.{key}": value for key, value in settings.items()}
        neural_site.admin.cluster.put_settings(body={"persistent": persistent})
        # The plugin hangs if it is given a credential before it has made its key.
        wait_for(lambda: _has_key(neural_site.admin))
        reranking = '{"query": "${parameters.query}", "documents": ${parameters.documents}}'
        server.ids = {
            "embedding": register("embedding", "openai", '{"input": ${parameters.input}}'),
            "rerank": register("rerank", "cohere", reranking),
        }
        yield server
        server.shutdown()


def _has_key(client):
    with suppress(TransportError):
        return client.exists(index=".plugins-ml-config", id="master_key")


def stored(site, name, **stages):
    site.send("PUT", f"/_search/pipeline/{name}", stages)
    return {"params": {"search_pipeline": name}}


def hybrid(text, vector=None):
    words = {"bool": {"must": match(text)["query"], "filter": OURS}}
    return {"query": {"hybrid": {"queries": [words, vector or knn(text, filter=OURS)]}}}


def by_model(models, text):
    asked = {"query_text": text, "model_id": models.ids["embedding"], "k": 10, "filter": OURS}
    return {"neural": {"vector": asked}}


@pytest.mark.parametrize("fusion", FUSIONS)
def test_a_hybrid_search_needs_no_context_and_keeps_its_filters(neural, fusion):
    pipeline = stored(neural, fusion, phase_results_processors=[FUSIONS[fusion]])
    for texts, hard in ((OFF_TOPIC, True), (ANSWERED, False)):
        for text in texts:
            assert outcome(neural.reset().search(hybrid(text), **pipeline)) == (None, hard), text
    assert neural.tenants_seen() == {"ours"}


def test_scores_that_were_not_combined_are_refused(neural):
    assert outcome(neural.search(hybrid(TEXT))) == ("unnormalised_hybrid", None)


def test_an_index_with_a_default_pipeline_gives_verdicts_of_both_kinds(neural):
    stored(neural, "default", phase_results_processors=[FUSIONS["min_max"]])
    index = neural.make_index(articles(), mappings(), **{"search.default_pipeline": "default"})
    assert outcome(neural.search(hybrid(TEXT), index=index)) == (None, False)
    assert values(neural.search(match(TEXT), index=index)) == same_values(
        neural.search(match(TEXT))
    )


def test_each_model_is_called_once(neural, models):
    def calls(body, **params):
        neural.admin.search(index=neural.index, body=body, **params)  # deploys the model
        models.calls.clear()
        records = []
        response = neural.reset().search(body, options={"on_prediction": records.append}, **params)
        assert (outcome(response), records[0]["user_query"]) == ((None, False), TEXT)
        assert neural.tenants_seen() == {"ours"}
        return models.calls

    semantic = by_model(models, TEXT)
    assert calls({"query": semantic}) == ["/embedding"]
    fused = stored(neural, "fused", phase_results_processors=[FUSIONS["min_max"]])
    assert calls(hybrid(TEXT, semantic), **fused) == ["/embedding"]
    reranker = {"ml_opensearch": {"model_id": models.ids["rerank"]}}
    reranker["context"] = {"document_fields": ["text"]}
    reranked = stored(neural, "reranked", response_processors=[{"rerank": reranker}])
    ext = {"ext": {"rerank": {"query_context": {"query_text": TEXT}}}}
    assert calls(match(TEXT, post_filter=OURS) | ext, **reranked) == ["/rerank"]
    assert calls({"query": knn(TEXT, filter=OURS)} | ext, **reranked) == ["/rerank"]


def test_a_sparse_search_with_its_own_tokens(neural):
    def weights(text):
        return dict.fromkeys(text.lower().replace(".", " ").split(), 1.0)

    documents = [each | {"vector": weights(each["text"])} for each in articles()]
    index = neural.make_index(documents, mappings({"type": "rank_features"}))
    sparse = {"neural_sparse": {"vector": {"query_tokens": weights(f"{TEXT} filter")}}}
    body = {"query": {"bool": {"must": sparse, "filter": OURS}}}
    assert outcome(neural.search(body, TEXT, index)) == (None, False)
    assert neural.tenants_seen() == {"ours"}
