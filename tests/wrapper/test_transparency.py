"""Seeded random searches: the app cannot tell a wrapped client, or the proxy, from a plain one."""

import copy
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qpp_search._dsl.query_string import parts
from qpp_search._dsl.search import Search, SearchRequest
from tests.support.libraries import CLASSES, ProxiedLibrary, library_or_proxy
from tests.support.texts import COMMON, TOPICS

WORDS = [*(word for topic in TOPICS for word in topic), *COMMON[:4], "zzzz", "the", '"', "(", "é😀"]
KIND = {"term": {"kind": "k1"}}


@pytest.fixture(params=[*CLASSES, "proxy"])
def library(request, proxy):
    yield from library_or_proxy(request.param, proxy)


def random_query(rng, depth=0):
    text = " ".join(rng.choices(WORDS, k=rng.randint(1, 4)))
    leaves = [
        {"match": {"text": text}},
        {"match": {"text": {"query": text, "fuzziness": 1, "operator": "and"}}},
        {"match_phrase": {"text": {"query": text, "slop": 5}}},
        {"match_phrase_prefix": {"text": text}},
        {"multi_match": {"query": text, "fields": rng.choice([["text^2", "kind"], ["t*"], []])}},
        {"query_string": {"query": f"{text} -kind:k2"}},
        {"simple_query_string": {"query": f"{text}*"}},
        {"combined_fields": {"query": text, "fields": ["text"]}},
    ]
    if depth == 2 or rng.random() < 0.5:
        odd = [{"match_all": {}}, KIND, {"knn": {}}, {"match": 3}, {"nested": {"path": "text"}}]
        return rng.choice(leaves if rng.random() < 0.9 else odd)
    a, b = random_query(rng, depth + 1), random_query(rng, depth + 1)
    return rng.choice(
        [
            {"bool": {"must": a, "should": [b], "filter": KIND}},
            {"bool": {"should": [a], "must_not": b}},
            {"dis_max": {"queries": [a, b]}},
            {"boosting": {"positive": a, "negative": b, "negative_boost": 0.5}},
            {"function_score": {"query": a, "field_value_factor": {"field": "n"}}},
            {"function_score": {"query": a, "random_score": {"seed": 1, "field": "_seq_no"}}},
            {"script_score": {"query": a, "script": {"source": "_score + 1"}}},
        ]
    )


def random_search(rng):
    extras = {
        "size": rng.choice([0, 1, 5, 20, 150, 20_000]),
        "from": rng.choice([0, 3, 200]),
        "_source": rng.choice([False, ["kind"], "text", {"excludes": ["text"]}]),
        "stored_fields": rng.choice(["_none_", ["text"]]),
        "sort": rng.choice([["_score", "n"], [{"n": "desc"}], [{"_score": {"order": "desc"}}]]),
        "collapse": {"field": "kind", "inner_hits": {"name": "more", "size": 1}},
        "post_filter": KIND,
        "rescore": {"query": {"rescore_query": KIND, "query_weight": rng.choice([0.1, 1])}},
        "min_score": 1.5,
        "aggs": {"kinds": {"terms": {"field": "kind"}}},
        "highlight": {"fields": {"text": {}, "text.other": {}}},
        "track_total_hits": rng.choice([False, 7]),
        "fields": ["kind"],
        "explain": True,
        "terminate_after": 50,
    }
    params = {
        "filter_path": rng.choice(["hits.hits._id", "hits.total", "-hits.hits._score", "none"]),
        "q": "flutter",
        "routing": "a",
        "preference": "b",
        "search_type": "dfs_query_then_fetch",
        "rest_total_hits_as_int": True,
    }
    body = {"query": random_query(rng)} | {k: v for k, v in extras.items() if rng.random() < 0.12}
    return body, {key: value for key, value in params.items() if rng.random() < 0.08}


def outcome(library, client, index, body, params):
    try:
        response = library.search(client, index, body, **params)
    except Exception as error:
        return (type(error), getattr(error, "status_code", None), str(error)), None
    response.pop("took", None)
    return response, response.pop("qpp", "absent")


def test_responses_errors_and_requests_are_unchanged(library, proxy, index):
    rng, wrapped = random.Random(library.client_class.__name__), library.wrap()
    statuses = []
    for _ in range(120):
        body, params = random_search(rng)
        name = index if rng.random() < 0.97 else "no-such-index"
        before = copy.deepcopy(body)
        proxy.seen.clear()
        expected, _ = outcome(library, library.plain, name, body, params)
        got, block = outcome(library, wrapped, name, body, params)
        assert got == expected
        assert body == before
        plain_request, wrapped_request = (seen for seen in proxy.seen if not seen.extra)
        if isinstance(library, ProxiedLibrary):
            plain_request.headers.pop("connection", None)  # it is about one hop
        assert wrapped_request == plain_request
        if block is not None:
            assert json.loads(json.dumps(block, allow_nan=False)) == block
            assert (block["status"] == "ok") == (block["reason"] is None)
            code = block["reason"] and block["reason"]["code"]
            assert block["status"] != "error" or code == "unrepeatable", (body, params)
            assert code not in ("unsupported", "bad_reply"), (body, params)
            statuses.append(block["status"])
    assert statuses.count("ok") > 40


NAMES = """query bool must filter match text multi_match fields query_string function_score
functions nested path wrapper sort _score size from _source rescore retriever ext ubi pit neural"""
KEYS = st.sampled_from(NAMES.split())
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8) | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(JSON | st.fixed_dictionaries({"query": JSON}))
def test_any_body_is_read_or_skipped(body):
    search = Search(SearchRequest("i", {}, json.dumps(body).encode(), multi=False))
    assert search.skip or search.size != 0
    assert all(isinstance(clause.text, str | None) for clause in search.parsed.clauses)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text('ab ()"\\:-+~^*/[]{}<!|&NOT1', max_size=30), st.booleans())
def test_any_query_string_gives_words_made_of_its_own_characters(text, simple):
    for part in parts(text, simple):
        assert set(part.text) <= {*text, " "}
