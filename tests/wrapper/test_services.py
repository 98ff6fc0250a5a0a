"""Hosted services, and field types that no engine here has. A proxy gives their replies."""

import time

import pytest

from tests.support.texts import ENGLISH, MAPPINGS, QUERIES, documents, match, same_values, values

TEXT = QUERIES[0]


def mapped_as(proxy, index, **fields):
    mappings = {name: {"mapping": {name: spec}} for name, spec in fields.items()}
    reply = {index: {"mappings": mappings}}
    proxy.rule = lambda seen: reply if seen.endpoint == "_mapping" else None


@pytest.mark.parametrize("status", [404, 410])
def test_a_service_with_no_field_mappings_gives_the_same_values(wrap, proxy, make_index, status):
    fields = {"about": {"properties": {"text": {"type": "keyword", "fields": {"words": ENGLISH}}}}}
    index = make_index([{"about": each} for each in documents()], {"properties": fields})
    body = match(TEXT, "about.text.words")
    expected = wrap().search(index=index, body=body)
    proxy.rule = lambda seen: status if "_mapping/field" in seen.path else None
    assert (expected["qpp"]["status"], values(wrap().search(index=index, body=body))) == (
        "ok",
        same_values(expected),
    )


def test_a_default_search_analyzer_is_known_without_the_defaults(wrap, proxy, make_index):
    settings = {"analysis.analyzer.default_search.type": "english"}
    index = make_index(documents(), {"properties": {"text": {"type": "text"}}}, settings)
    expected = same_values(wrap().search(index=index, body=match("the reports of drag")))
    proxy.rule = lambda seen: 404 if "include_defaults" in seen.params else None
    assert values(wrap().search(index=index, body=match("the reports of drag"))) == expected


def test_refused_settings_are_not_asked_for_with_each_mapping(wrapped, proxy, index, monkeypatch):
    monkeypatch.setattr("qpp_search._fetch.layout_loader.LIFETIME", 0)
    proxy.spoil(403, "_settings")
    started = time.monotonic
    for minutes, text in enumerate(QUERIES):
        monkeypatch.setattr(time, "monotonic", lambda m=minutes: started() + 300 * m)
        assert wrapped.search(index=index, body=match(text))["qpp"]["status"] == "ok"
    assert (len(proxy.extras("_mapping")), len(proxy.extras("_settings"))) == (4, 1)


def test_a_match_on_opensearchs_semantic_type_is_lexical(wrapped, proxy, index, clean):
    mapped_as(proxy, index, text=ENGLISH | {"type": "semantic", "raw_field_type": "text"})
    assert values(wrapped.search(index=index, body=match(TEXT))) == clean


def test_elasticsearchs_match_only_text_is_sent_no_made_up_document(wrapped, proxy, make_index):
    index = make_index(documents(), {"properties": {"text": {"type": "text"}}})
    mapped_as(proxy, index, text={"type": "match_only_text"})
    assert wrapped.search(index=index, body=match("flutter drag"))["qpp"]["status"] == "ok"
    entries = [entry for seen in proxy.extras("_mtermvectors") for entry in seen.json["docs"]]
    assert {"text" in entry.get("doc", {}) for entry in entries} == {False}


def test_a_match_on_semantic_text_is_sent_once_and_the_plain_copy_is_read(wrap, proxy, make_index):
    docs = [each | {"meaning": each["text"]} for each in documents()]
    index = make_index(docs, {"properties": MAPPINGS["properties"] | {"meaning": ENGLISH}})
    mapped_as(proxy, index, text=ENGLISH, meaning={"type": "semantic_text"})
    block = wrap().search(index=index, body=match(TEXT, "meaning"))["qpp"]
    assert (block["status"], block["hard"]) == ("ok", False)
    as_filter = {
        "query": {"bool": {"must": match(TEXT)["query"], "filter": match(TEXT, "meaning")["query"]}}
    }
    assert (
        wrap().search(index=index, body=as_filter)["qpp"]["reason"]["code"] == "unreadable_filter"
    )
    mapped_as(proxy, index, meaning={"type": "semantic_text"})
    block = wrap().search(index=index, body=match(TEXT, "meaning"))["qpp"]
    assert block["reason"]["code"] == "no_text_fields"
    assert not any(b"meaning" in seen.body for seen in proxy.extras())
