"""Hits that are found through the text of their children or parents."""

import pytest
from opensearchpy import OpenSearch

from qpp_search.testing._index import throwaway_index
from tests.support.shop import FAMILY_MAPPINGS, TEXT, both, by_child, by_parent, families, match
from tests.support.texts import same_values, values


@pytest.fixture(scope="module")
def joined(engine_url):
    with (
        OpenSearch(engine_url) as plain,
        throwaway_index(plain, families(), FAMILY_MAPPINGS) as name,
    ):
        yield name


@pytest.mark.parametrize("rest", [{}, {"_source": False, "size": 3}, {"from": 10}], ids=str)
@pytest.mark.parametrize("through", [by_child, by_parent])
def test_a_relative_s_text_is_judged_as_the_hit_s_own(ask, joined, through, rest):
    for text in (TEXT, "kitchen mortgage", "mortgage"):
        own = ask(match("about", text), joined)
        record = ask(through(match("about", text)), joined, **rest)
        assert (record["user_query"], record["missing_terms"]) == (text, own["missing_terms"])
        assert values(record) == same_values(own)


def test_a_child_that_several_clauses_find_counts_once(ask, joined):
    words = [match("about", word) for word in TEXT.split()]
    record = ask(both(must=list(map(by_child, words))), joined)
    assert record["user_query"] == TEXT
    assert values(record) == same_values(ask(both(must=words), joined))


def test_words_may_be_spread_over_a_hit_and_its_children(ask, make_index):
    pages = [
        {"_routing": "0", "about": text, "family": {"name": "leaflet", "parent": "0"}}
        for text in ("Descaling with vinegar.", "Polishing, once a year.")
    ]
    docs = [*families(40), {"_id": "0", "about": "Kettle", "family": "product"}]
    index = make_index(docs + [p | {"_id": f"p{n}"} for n, p in enumerate(pages)], FAMILY_MAPPINGS)
    sought = match("about", "kettle descaling polishing mortgage")
    query = both(should=[sought, by_child(sought)], minimum_should_match=1)
    record = ask(query, index, post_filter={"term": {"family": "product"}})
    assert (record["query_response_hit_ids"], record["missing_terms"]) == (["0"], ["mortgage"])


def test_a_filter_on_relatives_is_a_filter(ask, joined):
    cheap = {"has_child": {"type": "offer", "query": {"range": {"price": {"lt": 50}}}}}
    record = ask(by_child(both(must=match("about"), filter=cheap), inner_hits={}), joined)
    assert (record["filters"], record["missing_terms"]) == (["price"], [])
    assert (record["qpp"]["status"], record["qpp"]["hard"]) == ("ok", False)
