import json

import pytest
from help_center import MAPPINGS, HelpCenter, articles, search_body

import qpp_search
from qpp_search.testing import assert_easy, assert_finds, assert_hard


@pytest.fixture
def index(qpp_index):
    return qpp_index(articles(), MAPPINGS)


def test_a_common_question_is_easy(qpp_client, index):
    response = qpp_client.search(index=index, body=search_body("forgot my password"))
    assert_finds(response, "reset-password")
    assert_easy(response)


def test_a_question_we_do_not_cover_is_hard(qpp_client, index):
    response = qpp_client.search(index=index, body=search_body("order a pizza with extra cheese"))
    assert_hard(response, signal="unmatched_terms")


@pytest.mark.parametrize(
    ("text", "strategy", "first"),
    [
        ("cancel an order", "exact", ["cancel-order"]),
        ("pasword resett", "fuzzy", ["reset-password"]),
        ("order a pizza with extra cheese", "contact_support", []),
    ],
)
def test_hard_queries_fall_back(qpp_client, index, text, strategy, first):
    answer = HelpCenter(qpp_client, index).answer(text)
    assert answer["strategy"] == strategy
    assert [article["id"] for article in answer["articles"][:1]] == first


def test_a_request_is_answered_and_logged(qpp_plain_client, index, tmp_path):
    log, statuses = tmp_path / "searches.jsonl", []
    with qpp_search.wrap(qpp_plain_client, log=log, deadline=None) as client:
        application = HelpCenter(client, index)
        for query in ("q=", "q=download+an+invoice"):
            (body,) = application(
                {"QUERY_STRING": query}, lambda status, _: statuses.append(status)
            )

    assert statuses == ["400 Bad Request", "200 OK"]
    assert json.loads(body)["articles"][0]["id"] == "invoice"
    assert json.loads(log.read_text())["user_query"] == "download an invoice"


def test_relevance_has_not_got_worse(qpp_baseline, index):
    qpp_baseline("baseline.json", index=index, queries="queries.txt", search=search_body)
