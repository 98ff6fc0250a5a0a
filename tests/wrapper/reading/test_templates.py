"""Search templates are scored as the searches that they stand for. Other searches say why not."""

import json

import pytest

from tests.support.shop import OFF_TOPIC, TEXT, both, match
from tests.support.texts import same_values, values


def body(text):
    return {"query": both(must=[match("title", text), match("status", "published")])}


SOURCE = body("{{words}}")


@pytest.fixture
def stored(client, shop):
    client.put_script(id=shop, body={"script": {"lang": "mustache", "source": SOURCE}})
    yield {"id": shop}
    client.delete_script(id=shop)


def test_a_template_is_scored_and_logged(library, shop, stored):
    records, texts = [], [TEXT, OFF_TOPIC, 'a "copper" vase']
    wrapped = library.wrap(on_prediction=records.append)
    forms = [stored, {"source": SOURCE}, {"source": json.dumps(SOURCE)}]
    requests = [form | {"params": {"words": t}} for form, t in zip(forms, texts, strict=True)]
    alone = [library.wait(wrapped.search_template(index=shop, body=each)) for each in requests]
    lines = [line for each in requests for line in ({"index": shop}, each)]
    together = library.wait(wrapped.msearch_template(body=lines))["responses"]
    assert [(r["user_query"], r["filters"]) for r in records] == [
        (t, ["status"]) for t in texts
    ] * 2
    for text, one, item in zip(texts, alone, together, strict=True):
        assert values(one) == values(item) == same_values(library.search(wrapped, shop, body(text)))


def test_a_change_to_a_stored_template_is_seen_at_once(wrap, client, shop, stored):
    records, request = [], stored | {"params": {"words": TEXT}}
    wrapped = wrap(on_prediction=records.append)
    wrapped.search_template(index=shop, body=request)
    unfiltered = {"query": match("title", "{{words}}")}
    client.put_script(id=shop, body={"script": {"lang": "mustache", "source": unfiltered}})
    wrapped.search_template(index=shop, body=request)
    assert [record["filters"] for record in records] == [["status"], []]


def test_a_template_that_fails_spoils_no_other(wrapped, shop):
    good = {"source": SOURCE, "params": {"words": TEXT}}
    reply = wrapped.msearch_template(index=shop, body=[{}, {"id": "not-stored"}, {}, good])
    failed, scored = reply["responses"]
    assert ("error" in failed, failed["qpp"]["hard"]) == (True, None)
    assert scored["qpp"]["status"] == "ok"
    assert wrapped.search_template(index=shop, body=good)["qpp"]["status"] == "ok"


def test_without_the_right_to_render_the_block_says_so(wrapped, proxy, shop):
    proxy.spoil(403, "_render")
    reply = wrapped.search_template(index=shop, body={"source": SOURCE, "params": {"words": TEXT}})
    assert reply["hits"]["hits"]
    assert (reply["qpp"]["reason"]["code"], reply["qpp"]["hard"]) == ("forbidden", None)


def test_a_template_that_calls_a_model_is_not_repeated(wrapped, proxy, client, shop):
    page = client.search(index=shop, body=body(TEXT))
    proxy.rule = lambda seen: None if seen.extra else page  # this engine has no such query
    source = {"query": {"neural": {"v": {"query_text": "{{words}}", "model_id": "m"}}}}
    reply = wrapped.search_template(index=shop, body={"source": source, "params": {"words": TEXT}})
    assert reply["qpp"]["status"] == "ok"
    assert not any(b"neural" in seen.body for seen in proxy.extras() if seen.endpoint != "_render")


def test_every_page_of_a_scroll_has_a_block(library, proxy, shop):
    wrapped = library.wrap()
    first = library.search(wrapped, shop, body(TEXT), scroll="10s")
    second = library.wait(wrapped.scroll(scroll_id=first["_scroll_id"], scroll="10s"))
    cleared = library.wait(wrapped.clear_scroll(scroll_id=first["_scroll_id"]))
    assert [page["qpp"]["reason"]["code"] for page in (first, second)] == ["scroll"] * 2
    assert "qpp" not in cleared
    assert not proxy.extras()


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("/docs/_async_search", "other_api"),
        ("/docs/_knn_search", "other_api"),
        ("/_plugins/_asynchronous_search", "other_api"),
        ("/_application/search_application/shop/_search", "other_api"),
        ("/docs/_search_shards", None),
        ("/docs/_search/point_in_time", None),
        ("/docs/_doc/_search", None),
    ],
)
def test_other_search_apis_get_a_block_and_other_requests_none(wrapped, proxy, path, code):
    proxy.rule = lambda seen: {"took": 1}  # this engine lacks most of them
    reply = wrapped.transport.perform_request("POST", path, body=body(TEXT))
    assert (reply["qpp"]["reason"]["code"] if "qpp" in reply else None) == code
    assert not proxy.extras()
