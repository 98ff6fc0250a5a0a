"""An index that keeps no text is judged by the words that each top hit holds."""

import uuid

import pytest
from opensearchpy import OpenSearch

from qpp_search.testing._index import throwaway_index
from tests.support.shop import MAPPINGS, OFF_TOPIC, SETTINGS, TEXT, both, match, multi, products

MAKER = {"maker": {"type": "nested", "properties": {"name": {"type": "text"}}}}
SOURCES = [{"enabled": False}, {"includes": ["price"]}, {"excludes": ["about", "maker", "sku"]}]


@pytest.fixture(scope="module", params=SOURCES, ids=str)
def unkept(engine_url, request):
    mappings = {"_source": request.param, "properties": MAPPINGS["properties"] | MAKER}
    documents = [each | {"maker": [{"name": each["brand"]}]} for each in products()]
    with (
        OpenSearch(engine_url) as plain,
        throwaway_index(plain, documents, mappings, SETTINGS | {"number_of_shards": 2}) as name,
    ):
        yield name


def storefront(text, **options):
    maker = {"nested": {"path": "maker", "query": match("maker.name", text)}}
    words = multi("title", "title.starts", "about", text=text, **options)
    return both(should=[words, maker, match("sku", text)])


@pytest.mark.parametrize("text", [TEXT, "samovar", "Ostrava teapot", "HW-7001"])
def test_a_good_search_is_not_hard(ask, unkept, text):
    record = ask(storefront(text), unkept)
    block = record["qpp"]
    assert (block["status"], block["reason"]["code"]) == ("partial", "no_term_vectors")
    assert (block["hard"], record["missing_terms"]) == (False, [])


def test_an_off_topic_search_is_hard_and_its_words_are_named(ask, unkept):
    record = ask(storefront(f"{OFF_TOPIC} for the cellar"), unkept)
    assert (record["qpp"]["hard"], record["missing_terms"]) == (True, OFF_TOPIC.split())
    assert "unmatched_terms" in record["qpp"]["signals"]


def test_a_near_spelling_counts_only_under_fuzziness(ask, unkept):
    query = multi("title", "about", text="marble platetr")
    assert ask(query, unkept)["missing_terms"] == ["platetr"]
    query["multi_match"]["fuzziness"] = "AUTO"
    assert ask(query, unkept)["missing_terms"] == []


def test_a_text_of_more_words_than_one_search_may_ask_about(ask, unkept):
    filler = [f"zq{n}" for n in range(450)]
    assert ask(match("about", " ".join([*filler, "samovar"])), unkept)["missing_terms"][0] == "zq0"
    record = ask(match("about", " ".join(["samovar", *filler])), unkept)
    assert (record["qpp"]["hard"], record["missing_terms"][0]) == (True, "zq0")


def test_without_the_answer_there_is_no_verdict(ask, proxy, unkept):
    proxy.rule = lambda seen: 500 if b'"_name"' in seen.body else None
    block = ask(storefront(TEXT), unkept)["qpp"]
    assert (block["reason"]["code"], block["difficulty"]) == ("server_error", None)


def test_a_default_pipeline_that_the_search_turns_off_stays_off(client, wrapped, make_index):
    name, nothing = f"qpp-test-{uuid.uuid4().hex}", {"filter_query": {"query": {"match_none": {}}}}
    path = f"/_search/pipeline/{name}"
    client.transport.perform_request("PUT", path, body={"request_processors": [nothing]})
    try:
        settings = SETTINGS | {"search.default_pipeline": name}
        index = make_index(products(), MAPPINGS | {"_source": {"enabled": False}}, settings)
        body, params = {"query": match("about")}, {"search_pipeline": "_none"}
        assert wrapped.search(index=index, body=body, params=params)["qpp"]["hard"] is False
    finally:
        client.transport.perform_request("DELETE", path)
