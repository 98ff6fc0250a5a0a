"""The cost does not grow with the shards, with a document's length or with the writes."""

import math
import random

import pytest
from opensearchpy import helpers

import qpp_search
from tests.support.shop import SETTINGS
from tests.support.texts import MAPPINGS, QUERIES, documents, match, same_values, values

FILLER = " ".join(doc["text"] for doc in documents(800, seed=4))  # over 100,000 characters


def most_shards_asked(proxy):
    entries = (seen.json["docs"] for seen in proxy.extras("_mtermvectors"))
    return max(len({(each["_index"], each["routing"]) for each in docs}) for docs in entries)


def test_many_shards_are_sampled_and_the_values_stay_near(wrap, proxy, make_index):
    docs, options = documents(2000), {"predictors": ["phm1@10", "avg_idf"]}
    many, one = (make_index(docs, MAPPINGS, {"number_of_shards": n}) for n in (32, 1))
    for text in QUERIES:
        sampled, exact = (
            wrap(**options).search(index=name, body=match(text), search_type="dfs_query_then_fetch")
            for name in (many, one)
        )
        assert (sampled["qpp"]["status"], sampled["qpp"]["hard"]) == ("ok", exact["qpp"]["hard"])
        assert sampled["qpp"]["predictors"] == pytest.approx(exact["qpp"]["predictors"], rel=0.1)
    assert most_shards_asked(proxy) == 16


def test_a_large_index_is_not_missed_for_many_small_ones(wrap, proxy, make_index):
    small = [make_index([{"text": "other"}], MAPPINGS) for _ in range(17)]
    large = make_index(documents(), MAPPINGS)
    among, alone = (
        wrap(predictors=["avg_idf"]).search(index=names, body=match(QUERIES[0]))["qpp"]
        for names in (",".join([*small, large]), large)
    )
    assert among["predictors"] == pytest.approx(alone["predictors"], rel=0.1)
    assert most_shards_asked(proxy) <= 16


def test_a_small_index_beside_one_of_many_shards_is_asked_too(wrap, make_index):
    many = make_index(documents(), MAPPINGS, {"number_of_shards": 20})
    small = make_index([{"text": "samovar tray"}, {"text": "tray"}, {"text": "tray"}], MAPPINGS)
    client = wrap(predictors=["max_idf"])
    rare, common = (
        client.search(index=f"{many},{small}", body=match(text, size=1))["qpp"]["predictors"]
        for text in ("samovar", "tray")
    )
    assert rare["max_idf"] - common["max_idf"] == pytest.approx(math.log(3))


def test_routed_documents_are_not_sampled(wrap, make_index):
    docs = [doc | {"_routing": doc["text"].split()[0]} for doc in documents()]
    routed, one = (make_index(docs, MAPPINGS, {"number_of_shards": n}) for n in (24, 1))
    wrapped = wrap()
    for text in QUERIES:
        got, exact = (
            wrapped.search(index=name, body=match(text), search_type="dfs_query_then_fetch")
            for name in (routed, one)
        )
        assert got["qpp"]["predictors"] == pytest.approx(exact["qpp"]["predictors"], abs=1e-5)


def test_a_long_text_with_few_spaces_is_cut_near_the_limit(wrap, make_index):
    docs = [{"text": f"wing {n}\n" + "\n".join(FILLER.split()[n * 900 :] * 2)} for n in range(3)]
    spaced = [{"text": doc["text"].replace("\n", " ")} for doc in docs]
    got, expected = (
        wrap().search(index=make_index(each, MAPPINGS), body=match("wing"))
        for each in (docs, spaced)
    )
    assert values(got) == same_values(expected)


@pytest.mark.parametrize("settings_visible", [True, False], ids=["by word", "whole"])
@pytest.mark.parametrize("page", [{}, {"_source": False}], ids=str)
def test_only_the_start_of_a_very_long_text_is_sent(
    wrap, proxy, make_index, page, settings_visible
):
    ends = [" ".join(f"late{n}x{k}" for k in range(3000)) for n in range(4)]
    docs = [
        {"text": f"{FILLER[n * 90 :]} {end} {'samovar' * (n < 3)}"} for n, end in enumerate(ends)
    ]
    index, records = make_index(docs, MAPPINGS), []
    proxy.spoil(None if settings_visible else 403, "_settings")
    wrapped = wrap(on_prediction=records.append)
    block = wrapped.search(index=index, body=match("samovar zzqq", **page))["qpp"]
    assert (block["status"], block["reason"]["code"]) == ("partial", "document_too_large")
    assert None not in (block["difficulty"], block["predictors"]["phm1@10"])
    assert records[0]["missing_terms"] == ["zzqq"]  # the engine tells what comes later
    assert not any(
        b"late0x" in seen.body or b'"_id"' in seen.body for seen in proxy.extras("_mtermvectors")
    )
    by_scores = wrap(predictors=["sigma"]).search(index=index, body=match("samovar zzqq"))["qpp"]
    assert (by_scores["status"], by_scores["difficulty"]) == (
        "ok",
        pytest.approx(block["difficulty"]),
    )


def test_constant_writes_leave_the_caches_until_their_time_is_up(
    client, wrap, wrapped, make_index, monkeypatch
):
    docs, draw = documents(3000), random.Random(1)
    index = make_index(docs, MAPPINGS)

    def write_and_search():
        helpers.bulk(client, draw.sample(docs, 40), index=index, refresh=True)
        before = qpp_search.counters(wrapped)["cache_misses"]
        responses = [wrapped.search(index=index, body=match(text)) for text in QUERIES]
        return qpp_search.counters(wrapped)["cache_misses"] - before, responses[-1]

    misses = [write_and_search()[0] for _ in range(10)]
    assert sum(misses[1:]) < 0.1 * 9 * 40
    monkeypatch.setattr("qpp_search._fetch.corpus.YOUNG", 0)
    last = write_and_search()[1]
    assert values(last) == same_values(wrap().search(index=index, body=match(QUERIES[-1])))


def test_a_very_long_text_whose_rest_cannot_be_asked_about_gets_no_verdict(wrap, make_index):
    mappings = {"properties": {"text": {"type": "text", "analyzer": "trigrams"}}}
    index = make_index([{"text": f"{FILLER} samovar"}], mappings, SETTINGS)
    records = []
    block = wrap(on_prediction=records.append).search(index=index, body=match("samovar"))["qpp"]
    assert records[0]["missing_terms"] == []
    assert (block["reason"]["code"], block["difficulty"]) == ("document_too_large", None)
