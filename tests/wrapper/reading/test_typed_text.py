"""Finding what was typed among promotions, filters and clauses made from the text."""

import pytest
from msgspec.structs import replace

import qpp_search
from qpp_search._model.profile import builtin_profile
from tests.support.shop import TEXT, both, match, multi, products
from tests.support.texts import same_values, values

TITLE, WORDS = match("title"), TEXT.split()
PUBLISHED, SELLER = match("status", "published"), match("seller", "vendor0")
GIFTS = "gift box"
TENANT = match("tenant", products()[0]["tenant"])  # one value, of five tokens


def string(query):
    return {"query_string": {"query": query, "fields": ["title", "about"]}}


def phrase(field, text):
    return {"match_phrase": {field: text}}


def cases(**queries):
    return pytest.mark.parametrize("query", queries.values(), ids=list(queries))


def assert_read_well(record, filters=()):
    assert (record["user_query"], record["missing_terms"]) == (TEXT, [])
    assert (record["qpp"]["status"], record["qpp"]["hard"]) == ("ok", False)
    assert record["filters"] == list(filters)


@cases(
    brands=both(must=TITLE, should=match("brand", "Millbrook Kestrel", boost=0.2)),
    alternative=both(should=[match("brand", "Kestrel", boost=0.2), TITLE]),
    seller=both(must=TITLE, should=SELLER),
    same_field=both(must=TITLE, should=match("title", "copper", boost=0.1)),
    with_typed_words=both(must=TITLE, should=match("title", f"{TEXT} clearance", boost=0.1)),
    expanded=both(should=[multi("title", "about"), match("title", f"{TEXT} sale", boost=0.1)]),
    prose=both(must=multi("title", "about"), should=match("about", GIFTS, boost=0.1)),
    function={
        "function_score": {
            "query": TITLE,
            "functions": [{"filter": match("about", GIFTS), "weight": 1.1}],
        }
    },
    demotion={
        "boosting": {"positive": TITLE, "negative": match("about", "dents"), "negative_boost": 0.5}
    },
    in_a_string=string(f"({TEXT}) OR brand:Kestrel^0.2"),
)
def test_a_promotion_is_not_typed(ask, query):
    assert_read_well(ask(query))


@pytest.mark.parametrize(
    ("query", "filters"),
    [
        (both(must=[PUBLISHED, TITLE]), ["status"]),
        (both(must=[TITLE, SELLER, match("brand", "Ostrava Works")]), ["brand", "seller"]),
        (
            both(must=[TITLE, both(should=[match("seller", f"vendor{n}") for n in range(4)])]),
            ["seller"],
        ),
        (both(must=[*(match("title", word) for word in WORDS), PUBLISHED]), ["status"]),
        (both(must=SELLER, should=multi("title", "about")), ["seller"]),
        (both(must=[TITLE, match("about", "", zero_terms_query="all")]), []),
        (both(must=[{"match_all": {}}, TITLE]), []),
        (string(f"({TEXT}) AND status:published AND seller:vendor0"), ["seller", "status"]),
        (string(f"title:({TEXT}) AND status:published"), ["status"]),
    ],
    ids=["label", "two", "facet", "by word", "optional", "unused", "all", "string", "named"],
)
def test_a_filter_written_as_a_match_is_a_filter(ask, query, filters):
    assert_read_well(ask(query), filters)


@cases(
    none=both(must=PUBLISHED),
    match_all=both(must=[{"match_all": {}}, SELLER]),
    an_id=both(must=[{"match_all": {}}, TENANT]),
    blank_beside_an_id=both(must=[match("title", "", zero_terms_query="all"), TENANT]),
    two_labels=both(must=[{"match_all": {}}, multi("brand", "status", text="Millbrook")]),
    empty=both(must=[multi("title", "about", text="", zero_terms_query="all"), SELLER]),
    blank=both(must=[match("title", " ", zero_terms_query="all"), SELLER]),
    stars=both(must=[{"wildcard": {"title": "**"}}, SELLER]),
    star=both(must=[string("*"), SELLER]),
    star_in_a_string=string("* AND seller:vendor0"),
    all_in_a_string=string("*:* AND seller:vendor0"),
    labels_in_a_string=string("status:published AND brand:Millbrook"),
)
def test_with_an_empty_search_box_no_text_is_logged(ask, query):
    for rest in ({}, {"sort": ["price"]}):
        record = ask(query, **rest)
        assert (record["user_query"], record["qpp"]["status"]) == (None, "skipped")
        assert record["filters"]
        assert not {"title", "about"} & set(record["filters"])


def test_a_text_with_no_words_is_still_the_typed_one(ask):
    record = ask(both(must=[match("title", "???"), SELLER]))
    assert (record["user_query"], record["filters"]) == ("???", ["seller"])


@cases(
    phrase=both(must=TITLE, should=phrase("title", TEXT)),
    pairs=both(
        should=[phrase("title", " ".join(WORDS[:2])), phrase("about", " ".join(WORDS[1:])), TITLE]
    ),
    run_together=both(should=[match("title.glued", "".join(WORDS)), TITLE]),
    longer_phrase=both(must=match("title", "enamel teapot"), should=phrase("title.english", TEXT)),
    each_word=both(should=[match("title", word) for word in WORDS]),
    each_word_in_fields=both(must=[multi("title", "about", text=word) for word in WORDS]),
    each_word_three_ways=both(
        must=[
            both(should=[match("title", w), {"prefix": {"title": w}}, {"term": {"sku": w}}])
            for w in WORDS
        ]
    ),
    repeated_in_a_string=string(f'"{TEXT}"^3 OR ({TEXT})'),
)
def test_clauses_made_from_the_text_give_it_once(ask, query):
    assert_read_well(ask(query))


@cases(
    two_texts=both(must=[TITLE, match("title", "enamel copper")]),
    promotion_in_prose=both(must=TITLE, should=match("about", GIFTS)),
    promotion_in_two_fields=both(must=TITLE, should=multi("title", "about", text=GIFTS)),
    promoted_phrase_with_the_text=both(must=TITLE, should=phrase("about", f"blue {TEXT}")),
    id_in_two_fields=both(must=[TITLE, multi("tenant", "seller", text=products()[0]["tenant"])]),
    id_that_alone_must_match=both(must=TENANT, should=TITLE),
    damped_promotion=both(should=[TITLE, match("about", GIFTS, boost=0.2)]),
    damped_in_two_fields=both(should=[TITLE, multi("title", "about", text=GIFTS, boost=0.2)]),
    value_in_two_fields=both(must=[TITLE, multi("seller", "brand", text="vendor0")]),
)
def test_of_texts_that_cannot_be_told_apart_none_is_logged(ask, query):
    record = ask(query)
    assert (record["user_query"], record["missing_terms"]) == (None, [])
    assert (record["qpp"]["reason"]["code"], record["qpp"]["hard"]) == ("ambiguous_text", None)
    assert "context()" in record["qpp"]["reason"]["message"]
    with qpp_search.context(user_query=TEXT):
        told = ask(query)
    assert (told["user_query"], told["missing_terms"], told["qpp"]["status"]) == (TEXT, [], "ok")


def test_a_facet_s_values_are_not_joined_into_a_text(ask):
    assert ask(both(should=[match("seller", f"vendor{n}") for n in range(4)]))["user_query"] is None


def test_a_promotion_does_not_hide_a_missing_word(ask):
    record = ask(both(must=match("title", "kestrel teapot"), should=match("brand", "Millbrook")))
    assert record["missing_terms"] == ["kestrel"]


def test_the_first_search_is_read_as_later_ones_are_and_they_ask_for_no_survey(ask, proxy):
    query = both(must=[multi("title.starts", "about"), PUBLISHED], should=match("brand", "Kestrel"))
    first = ask(query)
    assert any(b"random_score" in seen.body for seen in proxy.extras())
    proxy.seen.clear()
    assert values(ask(query)) == same_values(first)
    assert not any(b"random_score" in s.body or b"zebra" in s.body for s in proxy.extras())


def test_a_profile_whose_fields_include_a_promotion_s_still_suits(wrap, shop):
    wrapped = wrap(profile=replace(builtin_profile(), fields=("brand", "title")))

    def reason(query):
        return wrapped.search(index=shop, body={"query": query})["qpp"]["reason"]

    assert reason(both(must=TITLE, should=match("brand", "Kestrel"))) is None
    assert reason(match("about"))["code"] == "profile_mismatch"
