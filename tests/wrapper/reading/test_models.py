"""Searches that no engine here can run. A proxy answers each with the hits of a plain `match`."""

import json
import statistics

import pytest

import qpp_search
from tests.support.texts import QUERIES, match

TEXT = QUERIES[0]
WORDS = match(TEXT)["query"]
KIND = {"term": {"kind": "k1"}}
BUILT = {"text_embedding": {"model_id": "model", "model_text": TEXT}}
KNN = {"field": "v", "query_vector_builder": BUILT, "k": 10}
STANDARD = {"standard": {"query": WORDS}}


def narrowed(query):
    return {"query": {"bool": {"must": query, "filter": KIND}}}


def scripted(function):
    script = {"source": f"{function}(params.model, 'v')", "params": {"model": [1, 0]}}
    return {"query": {"script_score": {"query": narrowed(WORDS)["query"], "script": script}}}


SEARCHES = {
    "semantic": narrowed({"semantic": {"field": "v", "query": TEXT}}),
    "sparse_vector": narrowed(
        {"sparse_vector": {"field": "v", "inference_id": "model", "query": TEXT}}
    ),
    "text_expansion": narrowed(
        {"text_expansion": {"v": {"model_id": "model", "model_text": TEXT}}}
    ),
    "an e5 prefix": narrowed(
        {"neural": {"v": {"query_text": f"query: {TEXT}", "model_id": "model"}}}
    ),
    "sparse filter": {
        "query": {
            "neural_sparse": {"v": {"query_text": TEXT, "method_parameters": {"filter": KIND}}}
        }
    },
    "hybrid filter": {
        "query": {"hybrid": {"queries": [WORDS, {"knn": {"v": {"vector": [1]}}}], "filter": KIND}}
    },
    "vector builder": {"knn": [KNN | {"filter": [KIND]}]},
    "sub_searches": {
        "sub_searches": [narrowed(WORDS), narrowed({"knn": KNN})],
        "rank": {"rrf": {}},
    },
    "rrf": {"retriever": {"rrf": {"retrievers": [STANDARD, {"knn": KNN}], "filter": KIND}}},
    "rrf with a query": {"retriever": {"rrf": {"query": TEXT, "fields": ["text"], "filter": KIND}}},
    "linear": {
        "retriever": {
            "linear": {
                "retrievers": [
                    {"retriever": {"standard": {"query": WORDS, "filter": KIND}}, "weight": 2},
                    {"retriever": {"knn": KNN | {"filter": KIND}}},
                ]
            }
        }
    },
    "reranker": {
        "retriever": {
            "text_similarity_reranker": {
                "retriever": {"knn": {"field": "v", "query_vector": [1], "filter": KIND}},
                **{"inference_id": "model", "inference_text": TEXT, "field": "text"},
            }
        }
    },
    "learning to rank": narrowed(WORDS)
    | {"rescore": {"query": {"rescore_query": {"sltr": {"model": "m"}}}}},
    **{name: scripted(name) for name in ("l1Norm", "lInfNorm", "innerProduct", "hamming")},
    **{name: scripted(name) for name in ("lateInteractionScore", "maxSimDotProduct")},
}


@pytest.fixture
def search(wrap, proxy, index):
    """Gives the response and the record."""

    def as_match(seen):
        seen.body = seen.body if seen.extra else json.dumps(narrowed(WORDS)).encode()

    def send(body):
        records = []
        return wrap(on_prediction=records.append).search(index=index, body=body), records[0]

    proxy.rule = as_match
    return send


@pytest.mark.parametrize("name", SEARCHES)
def test_its_text_and_filter_go_into_one_plain_search(search, client, proxy, index, name):
    response, record = search(SEARCHES[name])
    block, scores = response["qpp"], [hit["_score"] for hit in response["hits"]["hits"]]
    assert (block["status"], block["hard"]) == ("ok", False)
    assert (record["user_query"], record["filters"]) == (TEXT, ["kind"])
    assert block["predictors"]["sigma@100"] == pytest.approx(statistics.pstdev(scores))
    (sent,) = proxy.extras("_search")
    hits = client.search(index=index, body=sent.json | {"_source": True})["hits"]["hits"]
    assert ({hit["_source"]["kind"] for hit in hits}, b"model" in sent.body) == ({"k1"}, False)
    assert search(SEARCHES[name] | {"from": 10})[0]["qpp"]["reason"]["code"] == "not_first_page"


@pytest.mark.parametrize(
    "body",
    [
        {"query": {"some_new_model": {"text": TEXT}}},
        {"query": {"bool": {"must": WORDS, "must_not": {"knn": KNN}}}},
        {"query": WORDS, "post_filter": {"some_access_rule": {}}},
        {"query": WORDS, "ext": {"some_access_rule": {}}},
        {"retriever": {"some_new_kind": {"retriever": STANDARD}}},
    ],
    ids=range(5),
)
def test_what_may_be_a_filter_and_is_not_known_stops_it(search, proxy, body):
    with qpp_search.context(user_query=TEXT):
        block = search(body)[0]["qpp"]
    assert (block["reason"]["code"], block["difficulty"]) == ("unreadable_filter", None)
    assert not proxy.extras("_search")


def test_query_rules_go_with_it(search, proxy):
    rules = {"ruleset_ids": ["banned"], "match_criteria": {"query": "x"}}
    for body in (
        {"query": {"rule": rules | {"organic": WORDS}}},
        {"retriever": {"rule": rules | {"retriever": STANDARD}}},
    ):
        assert search(body)[1]["user_query"] == TEXT
        assert b"banned" in proxy.extras("_search")[-1].body


def test_two_texts_for_models_cannot_be_told_apart(search):
    sides = [{"semantic": {"field": "v", "query": text}} for text in QUERIES[:2]]
    response, record = search({"query": {"bool": {"should": sides}}})
    assert (response["qpp"]["reason"]["code"], record["user_query"]) == ("ambiguous_text", None)
