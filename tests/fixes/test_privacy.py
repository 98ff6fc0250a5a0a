"""A fix never tells of a document that its caller cannot see, nor of what the log hides."""

import json
import uuid

import pytest

import qpp_search
from tests.support.shop import TEXT, both, match

TYPO, SECRET = "zebrafsih aquarium", "zebrafish aquarium"
PUBLISHED = match("status", "published")


@pytest.mark.parametrize("typed", [TYPO, "zebra fish", "zebrafishaquarium", "copper zebrafsh"])
def test_a_filter_hides_its_words(fixes, client, store, typed):
    query = match("title", typed)
    assert "zebrafish" in fixes(query)[0][1] or typed.startswith("copper")
    alias = f"qpp-test-{uuid.uuid4().hex}"
    client.indices.put_alias(index=store, name=alias, body={"filter": PUBLISHED})
    pipeline = {"request_processors": [{"filter_query": {"query": PUBLISHED}}]}
    for found in (
        fixes(query, alias),
        fixes(both(must=query, filter=PUBLISHED)),
        fixes(both(must=[query, PUBLISHED])),
        fixes(both(must=query, must_not=match("status", "archived"))),
        fixes(query, body={"post_filter": PUBLISHED}),
        fixes(query, body={"search_pipeline": pipeline}),
        fixes({"query_string": {"query": f"status:published AND ({typed})", "fields": ["title"]}}),
        fixes({"query_string": {"query": f"{typed} -status:archived", "fields": ["title"]}}),
    ):
        assert not any("zebrafish" in text.split() for _, text in found)


@pytest.fixture
def notes(make_index):
    """Owners are in a text field, and one owner's name is a letter away from another's."""
    rows = [("marlow", f"shopping list number {n} for the weekend market") for n in range(3)]
    rows += [(f"user{n}", f"minutes of meeting {n} about the garden fence") for n in range(40)]
    rows += [("marlowe", "marlowe keeps a zebrafish report in the attic")] * 3
    return make_index(
        [{"owner": owner, "text": text} for owner, text in rows],
        {"properties": {"owner": {"type": "text"}, "text": {"type": "text"}}},
    )


@pytest.mark.parametrize("typed", ["marlow", "marlow zebrafish", "qwxzv zebrafish report"])
def test_a_filter_whose_value_was_typed_too_keeps_that_value(wrap, proxy, notes, typed):
    joined = " AND ".join(typed.split())
    for query in (
        both(must=[match("text", typed, operator="and"), match("owner", "marlow")]),
        {"query_string": {"query": f"owner:marlow AND {joined}", "default_field": "text"}},
    ):
        with qpp_search.context(user_query=typed):
            assert wrap(fixes=True).search(index=notes, body={"query": query})["qpp"]["fixes"] == []


def test_a_default_pipeline_that_cannot_be_read_still_hides(wrap, proxy, client, make_index):
    name = f"qpp-test-{uuid.uuid4().hex}"
    processors = {"request_processors": [{"filter_query": {"query": PUBLISHED}}]}
    client.transport.perform_request("PUT", f"/_search/pipeline/{name}", body=processors)
    documents = [{"text": "zebrafish tank", "status": "archived"}]
    documents += [{"text": f"garden hose {n}", "status": "published"} for n in range(30)]
    index = make_index(documents)
    client.indices.put_settings(index=index, body={"index.search.default_pipeline": name})
    proxy.spoil(403, "_settings")
    block = wrap(fixes=True).search(index=index, body={"query": match("text", "zebrafsih")})["qpp"]
    assert (block["hard"], block["fixes"]) == (True, [])


def test_a_search_that_is_not_repeated_gets_no_fixes(wrap, proxy, store):
    body = {
        "query": match("title", "samovr"),
        "search_pipeline": {"response_processors": [{"truncate_hits": {"target_size": 5}}]},
    }
    assert wrap(fixes=True).search(index=store, body=body)["qpp"]["fixes"] == []
    assert not any(b"fuzz" in seen.body for seen in proxy.extras())


@pytest.mark.parametrize(
    ("typed", "redact", "logged"),
    [
        ("enamel whistlign teapot", None, [TEXT]),
        ("whistlign teapot ann@example.org", None, ["whistling teapot [email]"]),
        (
            "enamel whistlign teapot",
            lambda text: text.replace("enamel", "[x]"),
            ["[x] whistling teapot"],
        ),
        ("enamel whistlign teapot", lambda text: text.replace("whistlign", "[x]"), []),
        (
            "enamel whistlign teapot",
            lambda text: text.replace("whistlign teapot", "whistlign [x]"),
            [],
        ),
        ("enamel whistlign teapot", lambda text: None, []),
    ],
)
def test_the_log_has_fixes_masked_like_the_query(wrap, store, tmp_path, typed, redact, logged):
    with wrap(fixes=True, redact=redact, log=tmp_path / "log.jsonl") as client:
        block = client.search(index=store, body={"query": match("title", typed)})["qpp"]
    assert block["fixes"][0]["text"] == typed.replace("whistlign", "whistling")
    record = json.loads((tmp_path / "log.jsonl").read_text())
    assert [fix["text"] for fix in record["qpp"]["fixes"]][:1] == logged


@pytest.mark.parametrize("typed", ["marlow", "marlow zebrafsih report"])
@pytest.mark.parametrize("place", ["must", "filter"])
@pytest.mark.parametrize("rest", ["should", "absent"])
def test_a_filter_keeps_its_value_when_the_text_is_optional(wrap, notes, typed, place, rest):
    if typed == "marlow" and (place, rest) == ("must", "absent"):
        typed = "marlow report"  # or nothing would set it apart from a search box
    should = [match("text", typed)] * (rest == "should")
    query = both(should=should, **{place: match("owner", "marlow")})
    with qpp_search.context(user_query=typed):
        assert wrap(fixes=True).search(index=notes, body={"query": query})["qpp"]["fixes"] == []


def test_a_nested_filter_hides_the_words_of_other_children(fixes, make_index):
    def product(*labels):
        return {"variants": [{"label": label, "status": status} for label, status in labels]}

    documents = [product((f"garden hose {n}", "published")) for n in range(30)]
    documents += [product(("Garden aquarium", "published"), ("Zebrafish aquarium", "draft"))]
    children = {"label": {"type": "text"}, "status": {"type": "keyword"}}
    index = make_index(
        documents, {"properties": {"variants": {"type": "nested", "properties": children}}}
    )

    def found(text, *statuses):
        query = both(
            must=match("variants.label", text), filter={"terms": {"variants.status": statuses}}
        )
        return fixes({"nested": {"path": "variants", "query": query, "inner_hits": {}}}, index)

    assert found(TYPO, "published", "draft")[0] == ("spelling", SECRET)
    assert found("zebrafish aqaurium", "published")[0] == ("spelling", SECRET)
    assert found(TYPO, "published") == found("zebra fish aquarium", "published") == []
