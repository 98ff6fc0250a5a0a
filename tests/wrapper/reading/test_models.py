"""Searches that no engine here can run. A proxy answers each with the hits of a plain `match`."""

import json
import statistics
from unittest.mock import patch

import pytest

import qpp_search
from qpp_search._dsl.leaves import clauses_of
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
        {"query": {"function_score": {"query": {"knn": KNN}, "weight": 0, "min_score": 1}}},
        {"query": {"bool": {"must": {"knn": KNN}, "should": KIND}}, "min_score": 2},
        {"query": WORDS, "post_filter": {"terms": {"n": {"index": "x", "query": {"knn": KNN}}}}},
        {
            "query": WORDS,
            "search_pipeline": {"request_processors": [{"filter_query": {"query": {"knn": KNN}}}]},
        },
    ],
    ids=range(9),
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


OTHER = {"neural": {"v": {"query_text": "family friendly", "model_id": "model"}}}


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ({"query": {"bool": {"must": WORDS, "filter": OTHER}}}, TEXT),
        ({"query": WORDS, "post_filter": OTHER}, TEXT),
        ({"query": {"bool": {"must": WORDS, "should": OTHER}}}, None),
        ({"query": WORDS, "rescore": {"query": {"rescore_query": OTHER}}}, None),
    ],
    ids=["filter", "post_filter", "promotion", "rescorer"],
)
def test_a_models_text_that_does_not_rank_is_not_taken_for_the_typed_one(search, body, text):
    response, record = search(body)
    assert (response["qpp"]["difficulty"], record["user_query"]) == (None, text)


def test_a_script_with_a_cut_is_kept_as_a_filter(search, client, proxy, index):
    script = {"source": "doc['kind'].value == 'k1' ? 1 : 0"}
    rule = {"script_score": {"query": {"match_all": {}}, "script": script, "min_score": 1}}
    search({"query": {"bool": {"must": [{"knn": KNN}, rule]}}})
    (sent,) = proxy.extras("_search")
    hits = client.search(index=index, body=sent.json | {"_source": True})["hits"]["hits"]
    assert {hit["_source"]["kind"] for hit in hits} == {"k1"}


@pytest.mark.parametrize(
    ("setting", "code"),
    [
        ({"sort": ["n"]}, "field_sort"),
        ({"terminate_after": 5}, "terminated_early"),
        ({"search_after": [1]}, "not_first_page"),
    ],
    ids=str,
)
def test_a_standard_retrievers_settings_are_the_searchs(search, setting, code):
    response, _ = search({"retriever": {"standard": {"query": WORDS, **setting}}})
    assert response["qpp"]["reason"]["code"] == code


@pytest.mark.parametrize(
    "params", [{"kinds": ["k1"], "near": [8.5, 47.4]}, {"q": "hamming"}], ids=str
)
def test_a_script_with_no_vector_is_repeated(client, wrapped, index, params):
    client.put_script(
        id="qpp-double", body={"script": {"lang": "painless", "source": "2 * _score"}}
    )
    scored = {"script_score": {"query": WORDS, "script": {"id": "qpp-double", "params": params}}}
    assert wrapped.search(index=index, body={"query": scored, "from": 10})["qpp"]["status"] == "ok"


def test_a_deep_query_is_read_no_more_often_than_a_flat_one(search):
    def readings(depth):
        query = {"bool": {"must": {"knn": KNN}, "filter": [KIND] * 100}}
        for _ in range(depth):
            query = {"bool": {"must": query}}
        with patch("qpp_search._dsl.query.clauses_of", side_effect=clauses_of) as reader:
            search({"query": query})
        return reader.call_count

    assert readings(10) == readings(0)
