import json
from pathlib import Path

import pytest
from elasticsearch import Elasticsearch
from opensearchpy import Search

import qpp_search
from qpp_search.testing import assert_easy, assert_finds, assert_hard

EXAMPLE = Path(__file__).parents[2] / "examples/help_center"
ARTICLES = [json.loads(line) for line in (EXAMPLE / "articles.jsonl").read_text().splitlines()]
MAPPINGS = {"properties": {"text": {"type": "text", "analyzer": "english"}}}


@pytest.fixture
def index(qpp_index):
    assert len(ARTICLES) == 20
    return qpp_index(ARTICLES, MAPPINGS)


@pytest.fixture
def search(qpp_client, index):
    def send(text, **body):
        return qpp_client.search(index=index, body={"query": {"match": {"text": text}}, **body})

    return send


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("forgot password", "reset-password"),
        ("parcel tracking number", "track-order"),
        ("customs duty", "international"),
        ("voucher", "discount-code"),
    ],
)
def test_an_answered_query_is_easy_on_twenty_documents(search, text, answer):
    response = search(text)
    assert_easy(response)
    assert_finds(response, answer)
    with pytest.raises(AssertionError, match="Expected a hard search"):
        assert_hard(response)


@pytest.mark.parametrize(
    "text", ["order a pizza with extra cheese", "weather next week in lisbon", "pasword"]
)
def test_an_unanswered_query_is_hard_on_twenty_documents(search, text):
    response = search(text)
    assert_hard(response)
    with pytest.raises(AssertionError, match="Expected an easy search"):
        assert_easy(response)


def test_a_failure_shows_the_difficulty_the_signals_and_the_hits(search):
    response = search("order a pizza with extra cheese")
    first = response["hits"]["hits"][0]
    with pytest.raises(AssertionError) as failure:
        assert_easy(response, below=0.1)
    message = str(failure.value)
    assert f"difficulty: {response['qpp']['difficulty']:.2f}" in message
    assert "unmatched_terms: A word of the query" in message
    assert f"1. {first['_id']}  score {first['_score']:.2f}  {first['_source']['title']}" in message


def test_a_signal_can_be_required(search):
    assert_hard(search("pasword"), signal="no_hits")
    with pytest.raises(AssertionError, match=r"(?s)signal 'flat_scores'.*top hits: none"):
        assert_hard(search("pasword"), signal="flat_scores")


def test_a_miss_says_where_the_document_is(search):
    response = search("refund")
    second = response["hits"]["hits"][1]["_id"]
    assert_finds(response, second, within=2)
    with pytest.raises(AssertionError, match="in the top 1, but it is at rank 2"):
        assert_finds(response, second)
    with pytest.raises(AssertionError, match="not among the hits"):
        assert_finds(response, "warranty", within=10)


@pytest.mark.parametrize("assertion", [assert_easy, assert_hard])
def test_no_prediction_passes_as_neither(assertion, search, client, index):
    with pytest.raises(AssertionError, match=r"(?s)unknown.*status: skipped"):
        assertion(search("refund", sort=["_doc"]))
    with pytest.raises(AssertionError, match="has no prediction"):
        assertion(client.search(index=index))


def test_any_clients_response_passes_and_fails_alike(qpp_client, proxy, index):
    dsl = pytest.importorskip("elasticsearch.dsl")
    with Elasticsearch(proxy.url) as plain, qpp_search.wrap(plain, deadline=None) as elastic:
        responses = [
            elastic.search(index=index, query={"match": {"text": "voucher"}}),
            dsl.Search(using=elastic, index=index).query("match", text="voucher").execute(),
            Search(using=qpp_client, index=index).query("match", text="voucher").execute(),
        ]
    for response in responses:
        assert_easy(response)
        assert_finds(response, "discount-code")
        with pytest.raises(
            AssertionError, match=r"(?s)difficulty: 0.*1. discount-code .*Use a disc"
        ):
            assert_hard(response)
        with pytest.raises(AssertionError, match=r"(?s)not among the hits.*1. discount-code"):
            assert_finds(response, "warranty")


@pytest.mark.parametrize("given", [{"articles": []}, {"responses": []}, {"hits": 3}, None], ids=str)
def test_what_is_no_response_is_named(given):
    for assertion in (assert_easy, assert_hard, lambda value: assert_finds(value, "a")):
        with pytest.raises(qpp_search.OptionError, match="must be one search's response"):
            assertion(given)
