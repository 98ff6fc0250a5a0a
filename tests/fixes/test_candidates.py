"""What is offered, under the queries that applications send."""

import random

import pytest

import qpp_search
from tests.support.shop import OFF_TOPIC, TEXT, both, match, multi

TYPO = "enamel whistlign teapot"


@pytest.mark.parametrize(
    ("typed", "fixed"),
    [
        (TYPO, TEXT),
        ("Enamel  WHISTLIGN teapot!", "Enamel  WHISTLING teapot!"),
        ("Samovr", "Samovar"),
        ("micro wave oven", "microwave oven"),
        ("foldingcot", "folding cot"),
        ("copper ppie 3/4 inch", "copper pipe 3/4 inch"),
        ("enmael whistlign teapot", TEXT),
        ("univeristy", "university"),
    ],
)
@pytest.mark.parametrize("field", ["title", "title.english"])
@pytest.mark.parametrize("operator", ["or", "and"])
def test_the_first_fix_has_real_words_and_keeps_the_rest_as_typed(
    fixes, typed, fixed, field, operator
):
    assert fixes(match(field, typed, operator=operator))[0] == ("spelling", fixed)


def storefront(text):
    should = [
        multi("title^3", "about", text=text, type="cross_fields", operator="and"),
        {"match_phrase": {"title": {"query": text.lower(), "boost": 2}}},
        match("title.shingles", text),
    ]
    query = both(
        must=both(should=should[:1]), should=should[1:], filter=match("status", "published")
    )
    return {
        "function_score": {
            "query": query,
            "field_value_factor": {"field": "price", "modifier": "log1p"},
        }
    }


SHAPES = {
    "storefront": storefront,
    "word by word": lambda text: both(must=[multi("title", "about", text=w) for w in text.split()]),
    "query string": lambda text: {
        "query_string": {
            "query": f"type:t0 AND ({' AND '.join(text.split())})",
            "fields": ["title"],
        }
    },
    "simple string": lambda text: {
        "simple_query_string": {"query": text, "fields": ["title"], "default_operator": "and"}
    },
    "filtered by the text": lambda text: both(
        must=multi("title", "about", text=text), filter=match("everything", text, operator="and")
    ),
    "boosted by a longer field": lambda text: both(
        must=match("title", text), should=match("about", text)
    ),
    "phrase": lambda text: {"match_phrase": {"title": text}},
    "copy_to": lambda text: match("everything", text, operator="and"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_fix_is_scored_as_the_application_would_search_for_it(wrap, store, shape):
    client, query = wrap(fixes=True), SHAPES[shape]
    for typed in (TYPO, "enamel whist ling teapot"):
        fix = client.search(index=store, body={"query": query(typed)})["qpp"]["fixes"][0]
        again = client.search(index=store, body={"query": query(TEXT)})["qpp"]
        assert (fix["text"], fix["difficulty"]) == (TEXT, pytest.approx(again["difficulty"]))


def test_a_url_query_a_template_and_an_msearch_get_fixes(wrap, store):
    client = wrap(fixes=True)
    template = {"source": {"query": match("title", "{{text}}")}, "params": {"text": TYPO}}
    responses = [
        client.search(index=store, q=TYPO, df="title", default_operator="AND"),
        client.search_template(index=store, body=template),
        *client.msearch(index=store, body=[{}, {"query": match("title", TYPO)}] * 2)["responses"],
        client.search(
            index=store, body={"query": match("title", TYPO), "_source": False, "size": 3}
        ),
    ]
    assert [response["qpp"]["fixes"][0]["text"] for response in responses] == [TEXT] * 5


@pytest.mark.parametrize("code", ["HW-7O01", "hw-samovr7", "samovr@example.org", "samovr.pdf"])
def test_codes_and_addresses_are_left_alone(fixes, code):
    assert fixes(match("title", code, operator="and")) == []
    assert fixes(match("title", f"{code} samovr")) == [("spelling", f"{code} samovar")]


def test_an_acronym_is_not_respelt(fixes):
    assert fixes(match("title", "folding cott"))[0] == ("spelling", "folding cot")
    assert fixes(match("title", "folding COTT")) == []


def test_a_word_is_dropped_only_if_that_brings_more_hits(fixes):
    typed = "enamel qwxzv whistling teapot"
    assert fixes(match("title", typed, operator="and"))[0] == ("drop_word", TEXT)
    assert fixes(SHAPES["word by word"](typed))[0] == ("drop_word", TEXT)
    assert fixes(SHAPES["query string"](typed))[0] == ("drop_word", TEXT)
    assert fixes(match("title", typed)) == []


def test_no_fix_only_adds_a_change_to_a_better_one_or_leaves_one_out(fixes):
    assert fixes(match("title", "micro wave oven")) == [("spelling", "microwave oven")]
    assert fixes(match("title", "enmael whistlign teapot")) == [("spelling", TEXT)]


def test_a_dropped_word_takes_its_hyphen_along(fixes):
    assert fixes(match("title", "qwxzv-samovar", operator="and")) == [("drop_word", "samovar")]


def test_a_word_with_an_apostrophe_is_respelt(fixes):
    assert fixes(match("title.french", "l'samovr"))[0] == ("spelling", "l'samovar")


def test_an_empty_page_that_is_sorted_by_a_field_gets_fixes(fixes):
    assert fixes(match("title", "samovr"), body={"sort": ["price"]}) == [("spelling", "samovar")]


def test_an_off_topic_search_gets_none(fixes):
    assert (
        fixes(match("title", OFF_TOPIC)) == fixes(match("title", OFF_TOPIC, operator="and")) == []
    )


DEAR = {"range": {"price": {"gte": 500}}}
SAMOVAR = match("title", "samovar")


@pytest.mark.parametrize(
    ("query", "body", "relax", "lifted"),
    [
        (both(must=SAMOVAR, filter=DEAR), {}, ["price"], ["price"]),
        (both(must=[SAMOVAR, DEAR]), {}, ["brand", "pri*"], ["price"]),
        (SAMOVAR, {"post_filter": DEAR}, ["price"], ["price"]),
        (both(must=SAMOVAR, must_not={"range": {"price": {"lt": 500}}}), {}, ["price"], ["price"]),
        (both(must=SAMOVAR, filter=both(should=[DEAR, DEAR])), {}, ["price"], ["price"]),
        (both(must=SAMOVAR, filter={"term": {"title.raw": "x"}}), {}, ["title"], ["title.raw"]),
        (both(must=SAMOVAR, filter=DEAR), {}, [], []),
        (both(must=SAMOVAR, filter=DEAR), {}, ["type"], []),
        (both(must=SAMOVAR, filter=[DEAR, {"term": {"type": "none"}}]), {}, ["price"], []),
        (
            both(must=SAMOVAR, filter=both(should=[both(filter=DEAR), {"term": {"type": "none"}}])),
            {},
            ["price"],
            [],
        ),
    ],
)
def test_only_a_filter_that_is_named_and_stands_alone_is_lifted(fixes, query, body, relax, lifted):
    assert fixes(query, body=body, relax=relax) == [("drop_filter", name) for name in lifted]


def test_the_options_are_checked_and_off_by_default(client, wrap, store):
    assert wrap().search(index=store, body={"query": match("title", TYPO)})["qpp"]["fixes"] is None
    assert wrap(fixes=True).search(index=store, body={"size": 0})["qpp"]["fixes"] == []
    for options in ({"fixes": "yes"}, {"relax": ["brand"]}, {"fixes": True, "relax": [1]}):
        with pytest.raises(qpp_search.OptionError, match=r"fixes|relax"):
            qpp_search.wrap(client, **options)


def test_any_text_leaves_the_response_as_it_was(client, wrap, store):
    draw, wrapped = random.Random(3), wrap(fixes=True, relax=["type"])
    odd = "micro wave the AND 3/4 İstanbl straße 日本語 🫖 (a) x* l'eau \\ -"
    pieces = f"{TYPO} {odd}".split()
    for _ in range(80):
        text = "".join(draw.choice(pieces) + draw.choice(" , -") for _ in range(draw.randint(1, 5)))
        shape = draw.choice(["storefront", "word by word", "simple string", "phrase"])
        body = {"query": SHAPES[shape](text)}
        response = wrapped.search(index=store, body=body)
        assert response["hits"] == client.search(index=store, body=body)["hits"]
        for fix in response["qpp"]["fixes"]:
            assert fix["text"] is None or (
                fix["text"] != text and fix["text"].count("3/4") == text.count("3/4")
            )
