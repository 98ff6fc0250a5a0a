"""Indices as they really are: each gives a clean index's prediction, or says what to change."""

import json

import pytest
from opensearchpy import helpers

from tests.support.texts import ENGLISH, MAPPINGS, QUERIES, documents, match, values

TEXT = QUERIES[0]
PAGES = [{}, {"_source": False}]
IN_ORDER = {"term_vector": "with_positions"}
STANDARD = {"type": "text", "analyzer": "standard"}


def halves(text):
    words = text.split()
    return " ".join(words[:3]), " ".join(words[3:])


def copied(target):
    feeder = STANDARD | {"copy_to": "all"}
    return {"properties": {"a": feeder, "b": feeder, "all": target}}


def nested(child):
    return {"properties": {"c": {"type": "nested", "properties": {"t": child}}}}


def in_nested(text):
    return {"query": {"nested": {"path": "c", "inner_hits": {}, **match(text, "c.t")}}}


def as_text(text):
    return {"text": text}


def as_halves(text):
    return dict(zip("ab", halves(text), strict=True))


SHAPES = {
    "multi-field": (
        {"properties": {"text": STANDARD | {"fields": {"en": ENGLISH}}}},
        as_text,
        "text.en",
    ),
    "under a keyword": (
        {"properties": {"text": {"type": "keyword", "fields": {"en": ENGLISH}}}},
        as_text,
        "text.en",
    ),
    "alias": (
        {"properties": {"text": ENGLISH, "al": {"type": "alias", "path": "text"}}},
        as_text,
        "al",
    ),
    "object": (
        {"properties": {"o.t": ENGLISH}},
        lambda t: {"o": [{"t": p} for p in halves(t)]},
        "o.t",
    ),
    "dotted key": ({"properties": {"o.t": ENGLISH}}, lambda t: {"o.t": t}, "o.t"),
    "array": (MAPPINGS, lambda t: {"text": [*halves(t), None]}, "text"),
    "beside a number": (
        {
            "properties": {
                "text": ENGLISH | {"fields": {"n": {"type": "integer", "ignore_malformed": True}}}
            }
        },
        as_text,
        "text",
    ),
    "strict": (MAPPINGS | {"dynamic": "strict"}, as_text, "text"),
    "copy_to": (copied(ENGLISH), as_halves, "all"),
    "copy_to, own value": (
        copied(ENGLISH),
        lambda t: dict(zip(("all", "a"), halves(t), strict=True)),
        "all",
    ),
    "copy_to, multi-field": (copied(STANDARD | {"fields": {"en": ENGLISH}}), as_halves, "all.en"),
    "copy_to, stored": (copied(ENGLISH | {"term_vector": "yes"}), as_halves, "all"),
    "no source, vectors": (
        {"_source": {"enabled": False}, "properties": {"text": ENGLISH | IN_ORDER}},
        as_text,
        "text",
    ),
    "excluded, stored": (
        {"_source": {"excludes": ["text"]}, "properties": {"text": ENGLISH | {"store": True}}},
        as_text,
        "text",
    ),
}


def reshaped(shape):
    return [{"_id": doc["_id"], **shape(doc["text"])} for doc in documents()]


@pytest.mark.parametrize("name", SHAPES)
def test_a_field_of_any_shape(wrap, make_index, clean, name):
    mappings, shape, field = SHAPES[name]
    index = make_index(reshaped(shape), mappings)
    for page in PAGES:
        assert values(wrap().search(index=index, body=match(TEXT, field, **page))) == clean


def test_vectors_without_positions_or_source_still_give_a_verdict(wrapped, index, make_index):
    field = ENGLISH | {"term_vector": "yes"}
    name = make_index(documents(), {"_source": {"enabled": False}, "properties": {"text": field}})
    for text, hard in ((TEXT, False), ("report on mortgage pension reform", True)):
        unordered, plain = (wrapped.search(index=i, body=match(text))["qpp"] for i in (name, index))
        assert (unordered["status"], unordered["hard"], plain["hard"]) == ("ok", hard, hard)
        assert unordered["predictors"] == pytest.approx(plain["predictors"])


@pytest.mark.parametrize(
    "child", [ENGLISH, ENGLISH | {"term_vector": "yes"}], ids=["plain", "stored"]
)
def test_a_nested_field(wrap, make_index, clean, child):
    index = make_index(reshaped(lambda text: {"c": [{"t": text}]}), nested(child))
    for page in PAGES:
        assert values(wrap().search(index=index, body=in_nested(TEXT) | page)) == clean
    block = wrap(predictors=["clarity"]).search(index=index, body=in_nested(TEXT))["qpp"]
    assert (block["reason"]["code"], block["predictors"]) == (
        "no_total_frequency",
        {"clarity": None},
    )


@pytest.mark.parametrize("note", ["", "a footnote"], ids=["always", "at first"])
def test_a_nested_field_of_empty_strings_costs_no_verdict(wrapped, make_index, clean, note):
    mappings = {"properties": {"c": {"type": "nested", "properties": {"t": ENGLISH, "u": ENGLISH}}}}
    filled = [{"c": {"t": doc["text"], "u": note * (doc["n"] > 50)}} for doc in documents()]
    query = {"multi_match": {"query": TEXT, "fields": ["c.t", "c.u"]}}
    body = {"query": {"nested": {"path": "c", "query": query}}}
    block = wrapped.search(index=make_index(filled, mappings), body=body)["qpp"]
    assert block["status"] == "ok"
    assert block["difficulty"] == pytest.approx(clean.expected["difficulty"], abs=1e-5)


def test_a_nested_field_searched_from_the_root(wrapped, make_index, clean):
    mappings = nested(ENGLISH)
    mappings["properties"]["c"]["include_in_root"] = True
    index = make_index(reshaped(lambda text: {"c": [{"t": text}]}), mappings)
    block = wrapped.search(index=index, body=match(TEXT, "c.t"))["qpp"]
    assert block["status"] == "ok"
    assert block["predictors"]["phm1@10"] == pytest.approx(clean.expected["phm1@10"])


def test_the_children_of_a_document_are_one_point(wrap, make_index):
    shards = {"number_of_shards": 2}
    docs = reshaped(lambda text: {"c": [{"t": part} for part in halves(text)]})[:9]
    index = make_index([*docs], nested(ENGLISH), shards)
    flat = make_index(documents()[:9], MAPPINGS, shards)
    everything = " ".join(doc["text"] for doc in documents()[:9])
    got, expected = (
        wrap(predictors=["phm1@10", "phmvar@10"]).search(index=name, body=body)["qpp"]["predictors"]
        for name, body in ((index, in_nested(everything)), (flat, match(everything)))
    )
    assert got == pytest.approx(expected)


@pytest.mark.parametrize("source", [{"enabled": False}, {"excludes": ["text"]}], ids=str)
def test_a_field_whose_text_is_gone(wrapped, make_index, clean, source):
    index = make_index(documents(), MAPPINGS | {"_source": source})
    block = wrapped.search(index=index, body=match(TEXT))["qpp"]
    assert (block["status"], block["reason"]["code"]) == ("partial", "no_term_vectors")
    assert "term_vector" in block["reason"]["message"]
    assert block["predictors"]["sigma@100"] == pytest.approx(clean.expected["sigma@100"])
    assert block["predictors"]["phm1@10"] is None


def test_a_hit_with_an_empty_field_is_left_out(wrap, make_index):
    docs = [{"title": "wing", "text": text} for text in ("a b", "a c", "", "the")]
    index = make_index([*docs, {"title": "wing"}], {"properties": {"text": ENGLISH}})
    for page in PAGES:
        block = wrap(fields=["text"]).search(index=index, body=match("wing", "title", **page))[
            "qpp"
        ]
        assert (block["status"], block["predictors"]["phm1@10"]) == ("ok", 1)
        assert block["predictors"]["phmvar@10"] is None


@pytest.mark.parametrize("partition", [1, 2])
@pytest.mark.parametrize("settings_visible", [True, False])
def test_required_routing(client, wrap, proxy, make_index, clean, partition, settings_visible):
    settings = {
        "number_of_shards": 4,
        "number_of_routing_shards": 4,
        "routing_partition_size": partition,
    }
    index = make_index([], MAPPINGS | {"_routing": {"required": True}}, settings)
    actions = (doc | {"_index": index, "_routing": f"r{doc['n'] % 9}"} for doc in documents())
    helpers.bulk(client, actions, refresh=True)
    proxy.spoil(None if settings_visible else 403, "_settings")
    for page in PAGES:
        response = wrap().search(
            index=index, body=match(TEXT, **page), search_type="dfs_query_then_fetch"
        )
        assert values(response) == clean


def test_one_id_under_two_routings(client, wrapped, make_index):
    index = make_index([], MAPPINGS, {"number_of_shards": 2})
    shard_of = {
        client.search_shards(index=index, routing=k)["shards"][0][0]["shard"]: k for k in "abcdef"
    }
    for key, text in zip(shard_of.values(), ("wing drag", "wing fuel"), strict=True):
        client.index(index=index, id="1", routing=key, body={"text": text}, refresh=True)
    blocks = [wrapped.search(index=index, body=match("wing", **page))["qpp"] for page in PAGES * 2]
    assert len({block["predictors"]["phm1@10"] for block in blocks}) == 1
    assert blocks[0]["predictors"]["phm1@10"] > 0.5


def test_an_alias_over_several_indices(client, wrap, make_index, clean, alias):
    for part in (documents()[:100], documents()[100:]):
        client.indices.put_alias(index=make_index(part, MAPPINGS), name=alias)
    for page in PAGES:
        response = wrap().search(
            index=alias, body=match(TEXT, **page), search_type="dfs_query_then_fetch"
        )
        assert values(response) == clean


@pytest.mark.parametrize(
    ("form", "stamp"),
    [
        (None, "2024-01-01"),
        ("epoch_millis", 1704067200000),
        ("dd.MM.yyyy HH:mm", "01.01.2024 00:00"),
    ],
)
def test_a_data_stream(client, wrap, clean, alias, form, stamp):
    dated = {"@timestamp": {"type": "date", "format": form}} if form else {}
    mappings = {"properties": MAPPINGS["properties"] | dated}
    template = {"index_patterns": [alias], "data_stream": {}, "template": {"mappings": mappings}}
    client.indices.put_index_template(name=alias, body=template)
    try:
        for part in (documents()[:100], documents()[100:]):
            stamped = {"_index": alias, "_op_type": "create", "@timestamp": stamp}
            helpers.bulk(client, (doc | stamped for doc in part), refresh=True)
            client.indices.rollover(alias=alias)
        for page in PAGES:
            response = wrap().search(
                index=alias, body=match(TEXT, **page), search_type="dfs_query_then_fetch"
            )
            assert values(response) == clean
    finally:
        client.indices.delete_data_stream(name=alias)
        client.indices.delete_index_template(name=alias)


def test_a_low_result_window(wrapped, proxy, make_index):
    index = make_index(documents(), MAPPINGS, {"max_result_window": 20})
    block = wrapped.search(index=index, body=match(TEXT))["qpp"]
    assert (block["status"], block["reason"]["code"]) == ("partial", "result_window")
    assert (block["predictors"]["sigma@100"], block["predictors"]["phm1@10"] is None) == (
        None,
        False,
    )


def test_a_low_result_window_that_holds_every_match(wrapped, make_index):
    index = make_index(documents(40), MAPPINGS, {"max_result_window": 50})
    assert wrapped.search(index=index, body=match(TEXT))["qpp"]["status"] == "ok"


def test_a_text_field_under_a_number_spoils_nothing(wrapped, make_index):
    number = {"type": "long", "fields": {"text": {"type": "text"}}}
    index = make_index(documents(), {"properties": {"text": ENGLISH, "n": number}})
    body = {"query": {"multi_match": {"query": f"{TEXT} 7"}}}
    assert wrapped.search(index=index, body=body)["qpp"]["status"] == "ok"


def test_a_remote_index_gets_score_predictors(wrapped, proxy, client, index):
    reply = client.search(index=index, body=match(TEXT, size=100))
    proxy.rule = lambda seen: reply
    block = wrapped.search(index="other:docs", body=match(TEXT))["qpp"]
    assert (block["reason"]["code"], block["predictors"]["sigma@100"] > 0) == ("remote_index", True)


def test_signals_and_log_do_not_tell_hidden_words_from_absent_ones(client, wrap, make_index, alias):
    hidden = [{"text": "merger", "kind": "secret"}] * 200
    index = make_index([*documents(), *hidden], MAPPINGS)
    visible = {"filter": {"bool": {"must_not": {"term": {"kind": "secret"}}}}}
    client.indices.put_alias(index=index, name=alias, body=visible)
    records = []
    wrapped = wrap(on_prediction=records.append)
    for prefix in ("wing flutter", "report", ""):
        told = []
        for word in ("merger", "zzzqqq"):
            wrapped.search(index=alias, body=match(f"{prefix} {word}"))
            block = records[-1]["qpp"]
            shown = [block | {"took_ms": 0, "query_id": 0}, records[-1]["missing_terms"]]
            told.append(json.dumps(shown).replace(word, "WORD"))
        assert told[0] == told[1]
