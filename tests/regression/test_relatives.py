"""The gate reads the text of the children and parents through which hits are found."""

import pytest

from qpp_search.inputs.template import Template
from qpp_search.regression import compare, record
from tests.support.shop import FAMILY_MAPPINGS, TEXT, by_child, by_parent, families, match

QUERIES = [TEXT, "copper skillet", "linen curtain", "marble vase", "wicker basket", "glass mirror"]
ABOUT = match("about", "{{query}}")


@pytest.fixture
def index(make_index):
    return make_index(families(), FAMILY_MAPPINGS)


def search(query):
    return Template({"query": query})


@pytest.mark.parametrize("through", [by_child, by_parent])
def test_harm_to_the_search_of_relatives_is_seen(client, index, through):
    baseline = record(client, index, QUERIES, search(through(ABOUT)))
    assert baseline.entries[1].text == TEXT
    assert baseline.entries[1].unmatched == []
    assert compare(baseline, client, index, search(through(ABOUT))).verdict == "unchanged"

    by_chance = {"random_score": {"seed": 1, "field": "_seq_no"}, "boost_mode": "replace"}
    shuffled = through({"function_score": {"query": ABOUT, **by_chance}})
    result = compare(baseline, client, index, search(shuffled))
    assert result.verdict == "worse"
    assert not any("text_lost" in query["causes"] for query in result.to_dict()["moved"])


def test_a_child_s_text_fits_as_if_it_were_the_hit_s(client, index):
    own, related = (record(client, index, QUERIES, search(q)) for q in (ABOUT, by_child(ABOUT)))
    assert [e.matches[0] for e in related.entries] == [e.matches[0] for e in own.entries]
