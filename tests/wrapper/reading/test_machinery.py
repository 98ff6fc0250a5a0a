"""The verdict is on the hits and the typed words, whatever found them."""

import random

import pytest

from tests.support.shop import OFF_TOPIC, TEXT, both, match, multi
from tests.support.texts import same_values, values

COPIES = ["shingles", "glued", "starts", "trigrams", "english", "french", "synonyms"]
SHAPES = {
    **{name: lambda text, name=name: match(f"title.{name}", text) for name in COPIES},
    "every subfield": lambda text: multi("title", "title.*", text=text, type="most_fields"),
    "languages": lambda text: multi("title.english", "title.french", "title.german", text=text),
    "copy_to": lambda text: multi("everything", "title^3", text=text),
    "search_as_you_type": lambda text: multi("suggest*", text=text, type="bool_prefix"),
    "clause analyzers": lambda text: {
        "dis_max": {
            "queries": [match("title.glued", text, analyzer=name) for name in ("pairs", "standard")]
        }
    },
}


def assert_good(record):
    block = record["qpp"]
    assert (block["status"], block["hard"], record["missing_terms"]) == ("ok", False, [])


@pytest.mark.parametrize("shape", SHAPES.values(), ids=list(SHAPES))
def test_only_typed_words_count(ask, shape):
    good = ask(shape(TEXT))
    assert (good["user_query"], good["query_response_hit_ids"][0]) == (TEXT, "0")
    assert_good(good)
    assert ask(shape("Mortgage teapot"))["missing_terms"] == ["Mortgage"]
    bad = ask(shape(OFF_TOPIC))
    assert (bad["qpp"]["hard"], bad["missing_terms"]) == (True, OFF_TOPIC.split())


def test_first_letters_do_not_hold_a_word(ask):
    record = ask(match("title.starts", "blanched cantaloupe"))
    assert record["total_hits"] > 10
    assert (record["qpp"]["hard"], record["missing_terms"]) == (True, ["blanched", "cantaloupe"])


@pytest.mark.parametrize(
    "text", ["tv cabinet", "television set cabinet", "home cinema screen", "tea urn"]
)
def test_a_synonym_of_several_words_holds_them_all(ask, text):
    assert_good(ask(match("title.synonyms", text)))
    assert_good(ask(match("title", text, analyzer="synonyms")))


def test_a_synonym_is_never_a_missing_word(ask):
    assert ask(match("title.synonyms", "tv mortgage"))["missing_terms"] == ["mortgage"]


@pytest.mark.parametrize(
    "query",
    [
        {"wildcard": {"title": "*amova*"}},
        {"query_string": {"query": "enam* *histl* teapot", "fields": ["title"]}},
        both(must=[{"wildcard": {"title": f"*{word[1:]}*"}} for word in TEXT.split()]),
        multi("suggest", "suggest._2gram", text=TEXT[:-3], type="bool_prefix"),
    ],
    ids=["alone", "in a string", "each word", "unfinished"],
)
def test_a_wildcard_that_matches_holds_its_word(ask, query):
    assert_good(ask(query))


@pytest.mark.parametrize("rest", [{}, {"_source": False}], ids=["held", "fetched"])
@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("HW-7005", multi("sku^5", "title", text="HW-7005")),
        ("HW-7005", both(should=[{"term": {"sku": "HW-7005"}}, match("about", "HW-7005")])),
        ("4006005", multi("barcode", "title", text="4006005", lenient=True)),
        ("4006005", both(should=[{"term": {"barcode": 4006005}}, match("title", "4006005")])),
        ("5", both(should=[{"ids": {"values": ["5"]}}, match("title", "5")])),
    ],
    ids=["keyword", "term", "number", "number as a term", "id"],
)
def test_an_exact_lookup_is_a_good_result(ask, text, query, rest):
    record = ask(query, **rest)
    assert (record["user_query"], record["query_response_hit_ids"]) == (text, ["5"])
    assert record["filters"] == []
    assert_good(record)


def test_the_start_of_an_article_number_is_a_good_result(ask):
    record = ask(both(should=[match("title", "HW-700"), {"prefix": {"sku": "HW-700"}}]))
    assert record["total_hits"] == 10
    assert_good(record)


def test_one_hit_by_fuzziness_alone_is_harder_than_a_rare_word(ask):
    exact, typo, chance = (
        ask(match("about", text, fuzziness="AUTO", operator="and"))
        for text in ("samovar", "samivar", "cat food")  # the last finds a cot with a hood
    )
    assert [record["total_hits"] for record in (exact, typo, chance)] == [1, 1, 1]
    assert exact["qpp"]["difficulty"] < typo["qpp"]["difficulty"] < chance["qpp"]["difficulty"]
    assert_good(exact)
    assert (chance["qpp"]["hard"], typo["missing_terms"]) == (True, [])


def idle_additions(draw, text):
    """A query with the hits and the scores of a `match` on the title."""
    copies = draw.sample([*COPIES, "whole", "raw"], draw.randint(0, 3))
    # The filter keeps out what only the copies match.
    query = multi("title", *(f"title.{name}^0" for name in copies), text=text)
    query = both(must=query, filter=match("title", text))
    idle = [
        match("brand", "Kestrel Millbrook", boost=0),
        match("brand", "Discontinued"),
        match("about", "gift box", boost=0),
        match("about", text, boost=0, fuzziness="AUTO"),
        {"match_phrase": {"title.shingles": {"query": text, "boost": 0}}},
        {"term": {"sku": text}},
        match("unmapped", text),
        both(must=match("seller", "vendor3"), boost=0),
    ]
    for _ in range(draw.randint(1, 4)):
        query = draw.choice(
            [
                both(must=query, should=draw.sample(idle, 2)),
                both(must=query, should=draw.sample(idle, 3)),
                both(must=query, filter={"range": {"price": {"gte": 0}}}),
                both(must=query, must_not=match("about", "recalled")),
                {"dis_max": {"queries": [query]}},
                {"function_score": {"query": query, "weight": 1}},
            ]
        )
    return query


@pytest.mark.parametrize("text", [TEXT, "copper mortgage", "samovar", "tall vases in marble"])
def test_what_leaves_the_hits_as_they_are_leaves_the_verdict(ask, text):
    plain, draw = ask(match("title", text)), random.Random(text)
    for _ in range(12):
        record = ask(query := idle_additions(draw, text))
        for key in ("query_response_hit_ids", "scores", "user_query", "missing_terms"):
            assert record[key] == plain[key], query
        assert values(record) == same_values(plain), query
