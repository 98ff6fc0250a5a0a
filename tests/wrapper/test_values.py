"""The block's values against a separate computation, and on any page or history."""

import json
from collections import Counter

import pytest

from tests.support.texts import (
    ENGLISH,
    MAPPINGS,
    QUERIES,
    documents,
    expected_values,
    match,
    same_values,
    values,
)

KEYS = [
    *("status", "reason", "difficulty", "hard", "signals", "fixes", "predictors"),
    *("expected", "profile", "took_ms", "query_id"),
]
LANGUAGES = {
    "german": "Häuser Straße größer Universitäten Flüsse Brücken Städte Bücher über laufen",
    "russian": "дома улицы университеты реки мосты города книги бегущий большая студенты",
    "arabic": "المنازل الشوارع الجامعات الأنهار الجسور المدن الكتب الطلاب كبيرة يركض",
    "cjk": "房屋建筑 街道交通 大学教育 河流桥梁 城市发展 图书馆藏 学生老师 跑步运动 𠮷野家 天气",
}


def term_counts(client, texts, analyzer="english"):
    """By the engine's `_analyze`, which the wrapper does not use."""
    words = sorted({word for text in texts for word in text.split()})
    terms, at = {word: [] for word in words}, 0
    starts = {}
    for word in words:
        width = len(word.encode("utf-16-le")) // 2 + 1
        starts |= dict.fromkeys(range(at, at + width), word)
        at += width
    for token in client.indices.analyze(body={"analyzer": analyzer, "text": " ".join(words)})[
        "tokens"
    ]:
        terms[starts[token["start_offset"]]].append(token["token"])
    return [Counter(term for word in text.split() for term in terms[word]) for text in texts]


def check(client, wrapped, index, body, counts):
    hits = client.search(index=index, body=body | {"size": 100})["hits"]["hits"]
    top = [counts[hit["_id"]] for hit in hits[:10]]
    expected = expected_values([hit["_score"] for hit in hits], top, counts.values())
    for variant in (body, body | {"_source": False}):
        block = wrapped.search(index=index, body=variant)["qpp"]
        assert block["status"] == "ok", block["reason"]
        assert {name: block["predictors"][name] for name in expected} == pytest.approx(
            expected, abs=1e-6
        )


def counts_by_id(client, docs, analyzer="english", field="text"):
    counts = term_counts(client, [doc.get(field, "") for doc in docs], analyzer)
    return {doc["_id"]: each for doc, each in zip(docs, counts, strict=True)}


@pytest.mark.parametrize(
    "settings",
    [
        {"number_of_shards": 1},
        {"number_of_shards": 3},
        {"number_of_shards": 7},
        {"number_of_shards": 3, "number_of_routing_shards": 15},
    ],
    ids=str,
)
def test_values_match_the_whole_corpus(client, wrapped, make_index, settings):
    docs = [*documents(), {"_id": "empty", "text": ""}, {"_id": "none"}]
    index = make_index(docs, MAPPINGS, settings)
    counts = counts_by_id(client, docs)
    for text in QUERIES:
        check(client, wrapped, index, match(text), counts)


def test_frequencies_are_summed_over_indices_with_empty_shards(client, wrapped, make_index):
    docs = documents()
    names = [
        make_index(docs[:297], MAPPINGS),
        make_index(docs[297:], MAPPINGS, {"number_of_shards": 6}),
    ]
    check(client, wrapped, ",".join(names), match(QUERIES[0]), counts_by_id(client, docs))


def test_indices_with_different_analyzers(client, wrapped, make_index):
    stemmed, whole = (
        documents()[:150],
        [d | {"text": d["text"] + " wing"} for d in documents()[150:]],
    )
    plain = {"properties": {"text": {"type": "text"}}}
    names = f"{make_index(stemmed, MAPPINGS)},{make_index(whole, plain)}"
    counts = counts_by_id(client, stemmed) | counts_by_id(client, whole, "standard")
    check(client, wrapped, names, match("wings flutter"), counts)


def test_with_two_fields_a_term_is_a_pair(client, wrapped, make_index):
    docs = [a | {"title": b["text"]} for a, b in zip(documents(), documents(seed=2), strict=True)]
    index = make_index(docs, {"properties": {"text": ENGLISH, "title": ENGLISH}})
    text, title = (counts_by_id(client, docs, field=field) for field in ("text", "title"))
    counts = {key: text[key] | Counter({(t,): n for t, n in title[key].items()}) for key in text}
    body = {"query": {"multi_match": {"query": QUERIES[0], "fields": ["title^2", "text"]}}}
    check(client, wrapped, index, body, counts)


@pytest.mark.parametrize("analyzer", LANGUAGES)
def test_other_scripts(client, wrap, make_index, analyzer):
    words = LANGUAGES[analyzer].split()
    docs = [
        doc
        | {"text": " ".join(words[sum(map(ord, word)) % 10] for word in doc["text"].split()[:7])}
        for doc in documents(60)
    ]
    mappings = {"properties": {"text": {"type": "text", "analyzer": analyzer}}}
    index = make_index(docs, mappings, {"number_of_shards": 2})
    records = []
    wrapped = wrap(on_prediction=records.append)
    body = match(f"{words[8]} {words[2]} Zyxw")
    check(client, wrapped, index, body, counts_by_id(client, docs, analyzer))
    assert records[0]["missing_terms"] == ["Zyxw"]


def test_long_documents(client, wrapped, make_index):
    parts = [doc["text"] for doc in documents(3000)]
    docs = [{"_id": str(n), "text": " ".join(parts[n * 200 : n * 201 + 150])} for n in range(14)]
    check(
        client, wrapped, make_index(docs, MAPPINGS), match(QUERIES[0]), counts_by_id(client, docs)
    )


def test_the_block_has_its_keys_in_strict_json(wrapped, index):
    for body in (match(QUERIES[0]), match("zzzz"), {"size": 0}, {}):
        block = wrapped.search(index=index, body=body)["qpp"]
        assert list(block) == KEYS
        assert json.loads(json.dumps(block, allow_nan=False)) == block
        assert len(block["predictors"]) == 5


def test_no_hits_is_as_hard_as_can_be(wrapped, index):
    block = wrapped.search(index=index, body=match("zzzz"))["qpp"]
    assert (block["status"], block["difficulty"], block["hard"]) == ("ok", 1, True)
    assert set(block["predictors"].values()) == {None}


@pytest.mark.parametrize(("hits", "defined"), [(1, 0), (2, 3), (3, 5)])
def test_undefined_values_are_null(wrapped, make_index, hits, defined):
    docs = [{"text": "rare " + "filler " * n + f"own{n}"} for n in range(hits)]
    block = wrapped.search(index=make_index([*docs, {"text": "x"}]), body=match("rare"))["qpp"]
    assert block["status"] == "ok"
    assert sum(value is not None for value in block["predictors"].values()) == defined
    assert block["difficulty"] is not None


def test_duplicates_merge_at_zero(wrapped, make_index):
    block = wrapped.search(index=make_index([{"text": "same words"}] * 4), body=match("same"))[
        "qpp"
    ]
    assert (block["predictors"]["phm1@10"], block["predictors"]["sigma@100"]) == (0, 0)


@pytest.mark.parametrize(
    "variant",
    [
        {"size": 1},
        {"size": 100},
        {"size": 250},
        {"from": 20},
        {"from": 5000},
        {"_source": False},
        {"_source": ["kind"]},
        {"_source": {"excludes": ["te*"]}},
        {"stored_fields": "_none_"},
        {"sort": ["_score", "_doc"]},
        {"sort": ["_score", "_doc"], "search_after": [1.0, 0]},
        {"track_total_hits": False},
        {"script_fields": {"one": {"script": "1"}}},
        {"highlight": {"fields": {"text": {}}}, "aggs": {"k": {"terms": {"field": "kind"}}}},
    ],
    ids=str,
)
def test_values_do_not_depend_on_the_page(wrap, index, variant):
    expected = wrap().search(index=index, body=match(QUERIES[0]))
    assert values(wrap().search(index=index, body=match(QUERIES[0], **variant))) == same_values(
        expected
    )


@pytest.mark.parametrize(
    "params",
    [
        {"size": 3, "from_": 7},
        {"_source": "false"},
        {"_source_excludes": "text"},
        {"_source_includes": "text"},
        {"filter_path": "hits.hits._id"},
        {"filter_path": "nothing"},
        {"filter_path": "hits.hits._score,hits.hits._source.kind"},
        {"rest_total_hits_as_int": True},
    ],
    ids=str,
)
def test_values_do_not_depend_on_the_url(wrap, index, params):
    expected = wrap().search(index=index, body=match(QUERIES[0]))
    response = wrap().search(index=index, body=match(QUERIES[0], size=10), **params)
    assert values(response) == same_values(expected)


def test_values_do_not_depend_on_earlier_traffic_or_other_predictors(wrap, index):
    warm, deep = wrap(), wrap(predictors=["sigma@1000", "phm1@100"])
    for text in QUERIES * 2:
        cold = wrap().search(index=index, body=match(text))
        assert values(warm.search(index=index, body=match(text))) == values(cold)
        difficulty = deep.search(index=index, body=match(text))["qpp"]["difficulty"]
        assert difficulty == pytest.approx(cold["qpp"]["difficulty"])


def test_cached_hits_cost_one_round_of_two_requests_at_the_most(wrapped, proxy, index):
    text = f"{QUERIES[0]} zzqq"
    wrapped.search(index=index, body=match(text))
    proxy.seen.clear()
    wrapped.search(index=index, body=match(text, size=11))
    assert sorted(seen.endpoint for seen in proxy.extras()) == ["_mtermvectors", "_search"]
    proxy.seen.clear()
    wrapped.search(index=index, body=match(text, size=100))
    assert [seen.endpoint for seen in proxy.extras()] == ["_mtermvectors"]
