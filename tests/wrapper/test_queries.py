"""Reading the text and fields from each kind of query, and knowing which searches to leave."""

import base64
import json
import math
import statistics

import pytest

from tests.support.texts import ENGLISH, MAPPINGS, documents, match, merges, same_values, values

TEXT = "wing flutter report"
MATCH = match(TEXT)["query"]
KIND = {"term": {"kind": "k1"}}


def record_of(wrap, index, body, **options):
    records = []
    wrap(on_prediction=records.append, **options).search(index=index, body=body)
    return records[0]


@pytest.mark.parametrize(
    "query",
    [
        {"match": {"text": {"query": TEXT, "operator": "or"}}},
        {"multi_match": {"query": TEXT, "fields": ["text^1", "unmapped"]}},
        {"multi_match": {"query": TEXT, "fields": "te*"}},
        {"multi_match": {"query": TEXT}},
        {"query_string": {"query": "wing OR (flutter report^1) -zzz", "default_field": "text"}},
        {"query_string": {"query": 'text:(wing "flutter") text:report NOT text:zzz'}},
        {"simple_query_string": {"query": "wing | flutter | report", "fields": ["text"]}},
        {"bool": {"must": MATCH, "must_not": {"match": {"text": "zzz"}}}},
        {"bool": {"should": [MATCH], "filter": [], "minimum_should_match": 1}},
        {"dis_max": {"queries": [MATCH, MATCH]}},
        {"function_score": {"query": MATCH, "weight": 1}},
        {"wrapper": {"query": base64.b64encode(json.dumps(MATCH).encode()).decode()}},
    ],
    ids=lambda query: json.dumps(query)[:60],
)
def test_equal_queries_get_equal_values(wrap, index, query):
    record = record_of(wrap, index, {"query": query})
    assert record["user_query"] == TEXT
    assert values(record) == same_values(wrap().search(index=index, body=match(TEXT)))


def test_q_replaces_the_query_in_the_body(wrapped, index):
    response = wrapped.search(index=index, body=match("river"), q=TEXT, df="text")
    assert values(response) == same_values(wrapped.search(index=index, body=match(TEXT)))


def test_combined_fields(wrap, client, index):
    if client.info()["version"]["number"] < "3.2":
        pytest.skip("OpenSearch has combined_fields from 3.2")
    record = record_of(
        wrap, index, {"query": {"combined_fields": {"query": TEXT, "fields": ["text"]}}}
    )
    assert (record["user_query"], record["qpp"]["status"]) == (TEXT, "ok")


@pytest.mark.parametrize(
    "query",
    [
        {"bool": {"must": [MATCH, {"match": {"kind": "k1"}}]}},
        {"bool": {"must": MATCH, "filter": [KIND, {"match": {"text": "report study"}}]}},
        {"bool": {"must": MATCH, "should": {"match_phrase": {"text": TEXT}}}},
        {"query_string": {"query": f"kind:k1 AND ({TEXT}) AND n:[1 TO 250]", "fields": ["text"]}},
    ],
    ids=["keyword", "filter", "phrase", "syntax"],
)
def test_filter_values_are_not_query_text(wrap, index, query):
    record = record_of(wrap, index, {"query": query})
    assert (record["user_query"], record["qpp"]["status"]) == (TEXT, "ok")


@pytest.mark.parametrize(
    ("query", "missing"),
    [
        ({"match": {"text": "wing fluttre"}}, ["fluttre"]),
        ({"match": {"text": {"query": "wing fluttre", "fuzziness": "AUTO"}}}, []),
        ({"query_string": {"query": "wing fluttre~ qqqq~"}}, ["qqqq"]),
        ({"match_bool_prefix": {"text": "wing flut"}}, []),
        ({"simple_query_string": {"query": "wing flut*"}}, []),
    ],
    ids=["exact", "fuzzy", "tilde", "prefix", "star"],
)
def test_loose_words_count_as_matched(wrap, index, query, missing):
    assert record_of(wrap, index, {"query": query})["missing_terms"] == missing


def test_the_search_analyzer_is_used(wrap, make_index):
    synonyms = {"type": "synonym_graph", "synonyms": ["aerofoil, airfoil"]}
    analyzer = {"tokenizer": "standard", "filter": ["lowercase", "synonyms"]}
    analysis = {"filter": {"synonyms": synonyms}, "analyzer": {"default_search": analyzer}}
    index = make_index(
        documents(), {"properties": {"text": {"type": "text"}}}, {"analysis": analysis}
    )
    assert record_of(wrap, index, match("Aerofoil zzz"))["missing_terms"] == ["zzz"]


def test_a_constant_added_to_all_scores_changes_nothing(wrapped, index):
    shifted = {"function_score": {"query": MATCH, "weight": 50, "boost_mode": "sum"}}
    response = wrapped.search(index=index, body={"query": shifted})
    assert values(response) == same_values(wrapped.search(index=index, body=match(TEXT)))


@pytest.mark.parametrize(
    "rest",
    [
        {"query": {"function_score": {"query": MATCH, "field_value_factor": {"field": "n"}}}},
        {"post_filter": KIND},
        {"min_score": 2},
        {"collapse": {"field": "kind", "inner_hits": {"name": "more"}}},
        {"rescore": {"window_size": 30, "query": {"rescore_query": match("drag")["query"]}}},
    ],
    ids=lambda rest: next(iter(rest)),
)
def test_sigma_is_of_the_scores_served(client, wrapped, index, rest):
    body = match(TEXT) | rest
    hits = client.search(index=index, body=body | {"size": 100})["hits"]["hits"]
    block = wrapped.search(index=index, body=body)["qpp"]
    assert block["status"] == "ok"
    assert block["predictors"]["sigma@100"] == pytest.approx(
        statistics.pstdev(h["_score"] for h in hits)
    )


def test_a_point_in_time(client, wrapped, proxy, make_index):
    names = ",".join(make_index(part, MAPPINGS) for part in (documents(), [{"text": "other"}] * 9))
    expected = wrapped.search(index=names, body=match(TEXT))
    pit = client.transport.perform_request("POST", f"/{names}/_search/point_in_time?keep_alive=1m")
    response = wrapped.search(body=match(TEXT, pit={"id": pit["pit_id"], "keep_alive": "1m"}))
    assert values(response) == same_values(expected)
    assert not any(b"keep_alive" in seen.body for seen in proxy.extras())


def test_query_text_covers_a_query_that_hides_its_text(wrap, index):
    body = {"query": {"bool": {"should": [{"term": {"text": w}} for w in TEXT.split()]}}}
    block = wrap().search(index=index, body=body)["qpp"]
    assert (block["status"], block["reason"]["code"]) == ("partial", "no_query_text")
    assert None not in block["predictors"].values()

    def text_of(body):
        return " ".join(each["term"]["text"] for each in body["query"]["bool"].pop("should"))

    told = wrap(query_text=text_of)
    for each in (body, match(TEXT)):  # it raises on the second, whose text can be read
        assert values(told.search(index=index, body=each)) == same_values(
            wrap().search(index=index, body=match(TEXT))
        )


def nest(query, levels):
    for _ in range(levels):
        query = {"bool": {"must": query}}
    return query


@pytest.mark.parametrize(
    ("body", "params", "code"),
    [
        (None, {}, "constant_scores"),
        ({"query": {"match_all": {}}}, {}, "constant_scores"),
        ({"query": {"bool": {"filter": MATCH}}}, {}, "constant_scores"),
        ({"query": {"bool": {"filter": {"term": {"kind": "none"}}}}}, {}, "constant_scores"),
        ({"query": {"constant_score": {"filter": MATCH}}}, {}, "constant_scores"),
        ({"query": KIND}, {}, "constant_scores"),
        (match(TEXT, size=0), {}, "no_hits_requested"),
        (match(TEXT, size=5), {"size": 0}, "no_hits_requested"),
        (match(TEXT, sort=["n"], track_scores=True), {}, "field_sort"),
        (match(TEXT, sort={"_score": "asc"}), {}, "field_sort"),
        (match(TEXT), {"sort": "n:desc"}, "field_sort"),
        (match(TEXT, terminate_after=3), {}, "terminated_early"),
        (match(TEXT), {"scroll": "1s"}, "scroll"),
        (match("wing" + " " * 20_000), {}, "too_large"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_search_without_a_ranking_is_skipped_at_no_cost(
    wrapped, proxy, index, body, params, code
):
    block = wrapped.search(index=index, body=body, **params)["qpp"]
    assert (block["status"], block["reason"]["code"]) == ("skipped", code)
    assert {block["difficulty"], block["hard"], *block["predictors"].values()} == {None}
    assert not proxy.extras()


@pytest.mark.parametrize(
    "query",
    [
        {"query_string": {"query": "win*"}},
        {"match_bool_prefix": {"text": "win"}},
        {"match": {"text": {"query": "the", "zero_terms_query": "all"}}},
    ],
    ids=str,
)
def test_text_that_scores_every_hit_alike_is_skipped(wrapped, index, query):
    block = wrapped.search(index=index, body={"query": query})["qpp"]
    assert block["reason"]["code"] == "constant_scores"


@pytest.mark.parametrize("rest", [{}, {"sort": ["n"]}, {"size": 0}], ids=str)
@pytest.mark.parametrize("mapping_visible", [True, False])
def test_a_filter_value_is_never_logged_as_text(wrap, proxy, index, rest, mapping_visible):
    proxy.spoil(None if mapping_visible else 403, "_mapping")
    secret = match("k1", "kind")["query"]
    assert record_of(wrap, index, {"query": secret} | rest)["user_query"] is None
    record = record_of(wrap, index, {"query": {"bool": {"must": [secret, MATCH]}}} | rest)
    assert record["user_query"] == (TEXT if mapping_visible else None)
    lone = record_of(wrap, index, match(TEXT) | rest)["user_query"]
    assert lone == (TEXT if mapping_visible or not rest else None)


def test_deep_nesting_is_refused(wrapped, proxy, index):
    proxy.rule = lambda seen: {"hits": {"hits": []}}
    assert (
        wrapped.search(index=index, body={"query": nest(MATCH, 200)})["qpp"]["reason"]["code"]
        == "too_large"
    )


def test_a_match_on_a_keyword_is_a_filter(wrapped, index):
    assert wrapped.search(index=index, body=match("k1", "kind"))["qpp"]["status"] == "skipped"


def test_an_ignored_error_is_skipped(wrapped):
    response = wrapped.search(index="no-such-index", body=match(TEXT), ignore=404)
    assert (response["status"], response["qpp"]["status"]) == (404, "skipped")


def test_a_rescore_that_lowers_scores_is_read_from_the_page(wrapped, index):
    rescore = {
        "window_size": 10,
        "query": {"rescore_query": KIND, "rescore_query_weight": 0.01, "score_mode": "multiply"},
    }
    response = wrapped.search(index=index, body=match(TEXT, rescore=rescore))
    scores = [hit["_score"] for hit in response["hits"]["hits"]]
    assert response["qpp"]["reason"]["code"] == "unrepeatable"
    assert response["qpp"]["predictors"]["sigma@100"] == pytest.approx(statistics.pstdev(scores))


def test_a_field_may_be_named_like_a_query(wrapped, make_index):
    index = make_index([{"neural": doc["text"]} for doc in documents(30)])
    assert wrapped.search(index=index, body=match(TEXT, "neural"))["qpp"]["status"] == "ok"


def test_vector_field_uses_embeddings(wrap, make_index):
    docs = [d | {"v": [math.cos(d["n"]), math.sin(d["n"]), 1.0]} for d in documents(80)]
    index = make_index(docs, {"properties": {"text": ENGLISH}})
    for rest in ({}, {"_source": {"excludes": ["v"]}}):
        response = wrap(vector_field="v").search(index=index, body=match(TEXT, **rest))
        vectors = [dict(enumerate(docs[int(hit["_id"])]["v"])) for hit in response["hits"]["hits"]]
        assert response["qpp"]["status"] == "ok"
        assert response["qpp"]["predictors"]["phm1@10"] == pytest.approx(merges(vectors)[-1])
    wrong = wrap(vector_field="text").search(index=index, body=match(TEXT))["qpp"]
    assert (wrong["status"], wrong["reason"]["code"]) == ("partial", "no_embeddings")
