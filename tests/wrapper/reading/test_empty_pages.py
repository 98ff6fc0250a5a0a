"""Searches that find nothing, and the record's `filters` and `total_hits`."""

import json

import pytest

from tests.support.shop import OFF_TOPIC, TEXT, both, match, multi

TITLE = match("title")
FREE = {"range": {"price": {"lt": 1}}}


@pytest.mark.parametrize(
    "rest",
    [{}, {"sort": ["price"]}, {"sort": {"_score": "asc"}}, {"sort": ["_doc"], "from": 20}],
    ids=str,
)
def test_no_hits_is_hard_under_any_sort(ask, rest):
    record = ask(match("title", OFF_TOPIC), **rest)
    block = record["qpp"]
    assert (block["status"], block["hard"], block["signals"]) == ("ok", True, ["no_hits"])
    assert (record["user_query"], record["missing_terms"]) == (OFF_TOPIC, OFF_TOPIC.split())
    assert (record["filters"], record["total_hits"]) == ([], 0)


@pytest.mark.parametrize("rest", [{}, {"sort": ["price"]}], ids=str)
def test_a_page_past_the_last_is_not_a_search_with_no_hits(ask, rest):
    record = ask(TITLE, **{"from": 500}, **rest)
    assert record["query_response_hit_ids"] == []
    assert not record["qpp"]["hard"]


@pytest.mark.parametrize(
    ("query", "rest", "filters"),
    [
        (both(must=TITLE, filter=FREE), {}, ["price"]),
        (both(must=TITLE, filter=FREE), {"sort": ["price"]}, ["price"]),
        (TITLE, {"post_filter": FREE}, ["price"]),
        (both(must=TITLE, must_not={"exists": {"field": "sku"}}), {}, ["sku"]),
        (both(must=[TITLE, match("status", "secret")]), {}, ["status"]),
        (both(must=[TITLE, {"term": {"sku": "secret"}}], filter=FREE), {}, ["price", "sku"]),
        (both(must=TITLE, filter={"terms": {"boost": 1, "type": ["secret"]}}), {}, ["type"]),
    ],
    ids=["filter", "sorted", "post_filter", "must_not", "match", "two", "named like a setting"],
)
def test_the_words_are_not_blamed_if_a_filter_may_be_the_cause(ask, query, rest, filters):
    record = ask(query, **rest)
    assert (record["qpp"]["signals"], record["user_query"]) == (["no_hits"], TEXT)
    assert (record["filters"], record["missing_terms"]) == (filters, [])
    assert "secret" not in json.dumps(record)


@pytest.mark.parametrize(
    "query",
    [
        both(must=match("title", OFF_TOPIC), should=FREE),
        multi("title", "title.raw^0", "title.whole^0", text=OFF_TOPIC),
        {"query_string": {"query": f"{OFF_TOPIC} note:this", "fields": ["title"]}},
    ],
    ids=["optional", "boost 0", "a typed colon"],
)
def test_what_filters_nothing_is_no_filter(ask, query):
    record = ask(query)
    assert (record["filters"], record["missing_terms"]) == ([], OFF_TOPIC.split())


def test_total_hits_is_what_the_search_counted(ask, client, shop):
    count = client.count(index=shop, body={"query": TITLE})["count"]
    assert ask(TITLE)["total_hits"] == ask(TITLE, sort=["price"])["total_hits"] == count > 10
    assert ask(TITLE, track_total_hits=False)["total_hits"] is None
