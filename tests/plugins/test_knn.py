"""Vector searches on the real k-NN plugin."""

import json
import random

import pytest
from click.testing import CliRunner

import qpp_search
from qpp_search._cli.main import main
from tests.support.texts import ENGLISH, match, same_values, values
from tests.support.vector_site import (
    ANSWERED,
    OFF_TOPIC,
    OURS,
    VECTOR,
    articles,
    embed,
    knn,
    mappings,
    outcome,
)

TEXT = ANSWERED[0]
THEIRS = {"term": {"tenant": "theirs"}}


def ours(text, **rest):
    return {"query": knn(text, filter=OURS), **rest}


def exact(inner):
    params = {"field": "vector", "query_value": embed(TEXT), "space_type": "cosinesimil"}
    script = {"source": "knn_score", "lang": "knn", "params": params}
    return {"script_score": {"query": inner, "script": script}}


@pytest.mark.parametrize("size", [4, 10])
def test_answered_questions_are_easy_and_others_are_hard(site, size):
    for texts, hard in ((ANSWERED, False), (OFF_TOPIC, True)):
        found = [outcome(site.search(ours(text, size=size), text)) for text in texts]
        assert found == [(None, hard)] * len(texts)


def test_a_clear_match_that_shares_no_word_is_not_hard(site):
    text = "Passwort vergessen"  # as from a model that knows both languages
    block = site.search(ours(articles()[0]["text"]), text)["qpp"]
    assert (block["status"], block["hard"]) == ("ok", False)


def test_without_the_text_the_reason_says_how_to_give_it(site):
    block = site.search(ours(TEXT))["qpp"]
    assert (block["reason"]["code"], block["difficulty"]) == ("no_query_text", None)
    assert "context()" in block["reason"]["message"]
    assert None not in block["predictors"].values()
    assert not site.second_opinions()


def test_the_scale_of_the_scores_makes_no_difference(site):
    def stretched(source):
        query = {"script_score": {"query": knn(TEXT, filter=OURS), "script": {"source": source}}}
        return site.search({"query": query}, TEXT)["qpp"]["difficulty"]

    assert stretched("_score / 20 + 0.9") == pytest.approx(stretched("_score"), abs=1e-3)


def test_the_engine_runs_each_vector_search_once(site):
    def count():
        (node,) = site.send("GET", "/_plugins/_knn/stats")["nodes"].values()
        return node["knn_query_requests"], node["script_query_requests"]

    def cost(client):
        before = count()
        with qpp_search.context(user_query=TEXT):
            client.search(index=site.index, body=ours(TEXT))
            client.search(index=site.index, body={"query": exact(OURS)})
            client.msearch(index=site.index, body=[{}, ours(ANSWERED[1]), {}, ours(ANSWERED[2])])
        return [now - then for now, then in zip(count(), before, strict=True)]

    with qpp_search.wrap(site.client, deadline=None) as wrapped:
        assert cost(wrapped) == cost(site.client) != [0, 0]
    assert not any(b"knn" in seen.body for seen in site.proxy.extras())


FILTERED = {
    "knn.filter": lambda: ours(TEXT),
    "bool.filter": lambda: {"query": {"bool": {"must": knn(TEXT), "filter": OURS}}},
    "bool.must": lambda: {"query": {"bool": {"must": [knn(TEXT), OURS]}}},
    "must_not": lambda: {"query": {"bool": {"must": knn(TEXT), "must_not": THEIRS}}},
    "should": lambda: {"query": {"bool": {"should": knn(TEXT, filter=OURS)}}},
    "required should": lambda: {
        "query": {"bool": {"must": knn(TEXT), "should": OURS, "minimum_should_match": 1}}
    },
    "post_filter": lambda: {"query": knn(TEXT), "post_filter": OURS},
    "script": lambda: {"query": exact(OURS)},
    "function_score": lambda: {
        "query": {"function_score": {"query": knn(TEXT, filter=OURS), "weight": 2}}
    },
    "each alternative": lambda: {
        "query": {
            "dis_max": {
                "queries": [
                    knn(TEXT, filter=OURS),
                    {"bool": {"must": match(TEXT)["query"], "filter": OURS}},
                ]
            }
        }
    },
    "own pipeline": lambda: {
        "query": knn(TEXT),
        "search_pipeline": {"request_processors": [{"filter_query": {"query": OURS}}]},
    },
}


@pytest.mark.parametrize("place", FILTERED)
def test_the_second_opinion_has_the_filter(site, place):
    assert outcome(site.search(FILTERED[place](), TEXT)) == (None, False)
    assert site.tenants_seen() == {"ours"}


def test_with_no_filter_it_sees_all(site):
    site.search({"query": knn(TEXT)}, TEXT)
    assert site.tenants_seen() == {"ours", "theirs"}


def test_it_goes_through_a_filtered_alias(site):
    site.admin.indices.put_alias(index=site.index, name="qpp-ours", body={"filter": OURS})
    assert outcome(site.search({"query": knn(TEXT)}, TEXT, "qpp-ours")) == (None, False)
    assert site.tenants_seen() == {"ours"}


@pytest.mark.parametrize("own", ["parent", "beside", "inside"])
def test_a_nested_vector_keeps_its_filter(site, own):
    parts = [{"parts": [{k: each[k] for k in ("tenant", "vector")}]} for each in articles()]
    documents = [
        each | part | {"vector": None} for each, part in zip(articles(), parts, strict=True)
    ]
    fields = mappings()["properties"]
    nested = {"type": "nested", "properties": {"tenant": fields["tenant"], "vector": VECTOR}}
    index = site.make_index(documents, {"properties": fields | {"parts": nested}})
    part = {"term": {"parts.tenant": "ours"}}
    inner = knn(TEXT, "parts.vector", filter=OURS if own == "parent" else part)
    if own == "beside":
        inner = {"bool": {"must": knn(TEXT, "parts.vector"), "filter": part}}
    body = {"query": {"nested": {"path": "parts", "query": inner}}}
    assert outcome(site.search(body, TEXT, index))[0] is None  # 3.5 finds nothing for "inside"
    assert site.tenants_seen() == {"ours"}


UNREADABLE = {
    "a vector as a filter": lambda: {
        "query": {"bool": {"must": match(TEXT)["query"], "filter": knn(TEXT, filter=OURS)}}
    },
    "a script in a pipeline": lambda: ours(
        TEXT, search_pipeline={"request_processors": [{"script": {"source": "ctx._source.size=5"}}]}
    ),
    "a cut on a function": lambda: {
        "min_score": 0.1,
        "query": {
            "function_score": {"query": knn(TEXT), "functions": [{"filter": THEIRS, "weight": 0}]}
        },
    },
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_filter_that_cannot_be_copied_stops_the_second_opinion(site, name):
    assert outcome(site.search(UNREADABLE[name](), TEXT)) == ("unreadable_filter", None)
    assert not site.second_opinions()


@pytest.mark.parametrize("hidden", ["/_settings", "/_search/pipeline"])
def test_so_does_a_default_pipeline_that_cannot_be_read(site, hidden):
    site.send("PUT", "/_search/pipeline/ours", FILTERED["own pipeline"]()["search_pipeline"])
    index = site.make_index(articles(), mappings(), **{"search.default_pipeline": "ours"})
    assert outcome(site.search({"query": knn(TEXT)}, TEXT, index)) == (None, False)
    assert site.tenants_seen() == {"ours"}
    site.reset().proxy.rule = lambda seen: 403 if hidden in seen.path else None
    assert outcome(site.search({"query": knn(TEXT)}, TEXT, index)) == ("forbidden", None)
    assert not site.second_opinions()


def test_a_filter_written_as_a_match_is_not_the_text(site):
    documents = [each | {"owner": f"{each['tenant']} team"} for each in articles()]
    index, records = site.make_index(documents, mappings()), []
    body = {"query": {"bool": {"must": [knn(TEXT), {"match": {"owner": "ours"}}]}}}
    options = {"on_prediction": records.append}
    assert outcome(site.search(body, None, index, options)) == ("no_query_text", None)
    assert outcome(site.search(body, f"{TEXT} ours", index, options)) == (None, False)
    assert site.tenants_seen() == {"ours"}
    assert (records[0]["user_query"], records[1]["filters"]) == (None, ["owner"])


@pytest.mark.parametrize(
    "rest", [{"_source": False}, {"_source": {"excludes": ["vector"]}}], ids=str
)
def test_what_the_hits_hold_makes_no_difference(site, rest):
    expected = same_values(site.search(ours(TEXT), TEXT))
    assert values(site.search(ours(TEXT, **rest), TEXT)) == expected


@pytest.mark.parametrize("fault", [500, "garble"])
def test_a_failed_second_opinion_gives_no_verdict(site, fault):
    site.proxy.rule = lambda seen: fault if seen.extra and b'"size":50' in seen.body else None
    block = site.search(ours(TEXT), TEXT)["qpp"]
    assert (block["status"], block["difficulty"]) == ("partial", None)


def test_a_vector_field_with_no_method_spoils_no_search(site):
    bare = {"properties": {"text": ENGLISH, "vector": {"type": "knn_vector", "dimension": 384}}}
    index = site.make_index(articles(), bare, knn=False)
    expected = same_values(site.search(match(TEXT), options={"fields": ["text"]}))
    assert values(site.search(match(TEXT), index=index)) == expected


def test_a_stored_vector_script_is_not_repeated(site):
    source = "1 + cosineSimilarity(params.asked, doc['vector'])"
    site.admin.put_script(id="near", body={"script": {"lang": "painless", "source": source}})
    script = {"id": "near", "params": {"asked": embed(TEXT)}}
    body = {"query": {"script_score": {"query": OURS, "script": script}}}
    assert outcome(site.search(body, TEXT)) == (None, False)
    assert not any(b"near" in seen.body for seen in site.proxy.extras())


def test_calibrate_rebases_the_verdict_of_a_hybrid_template(site, tmp_path):
    both = {"bool": {"should": [match("{{query}}")["query"], knn(TEXT)], "filter": OURS}}
    (tmp_path / "body.json").write_text(json.dumps({"query": both}))
    titles = [each["text"].partition(".")[0] for each in articles()[:40]]
    (tmp_path / "queries.txt").write_text("\n".join(titles))
    words = ["calibrate", "--url", site.url, "--index", site.index, "-o", tmp_path / "p.json"]
    words += ["--template", tmp_path / "body.json", "--queries", tmp_path / "queries.txt"]
    assert CliRunner().invoke(main, list(map(str, words))).exit_code == 0
    body = json.loads(json.dumps({"query": both}).replace("{{query}}", TEXT))
    before, after = (
        site.search(body, options=options)["qpp"]
        for options in ({}, {"profile": tmp_path / "p.json"})
    )
    assert (after["status"], after["profile"][:10]) == ("ok", "calibrated")
    assert after["difficulty"] != before["difficulty"]


def any_query(draw, depth=0):
    """Vector queries and filters, in any nest of compound queries."""
    some = [each["_id"] for each in articles() if draw.random() < 0.8]
    leaves = [{"ids": {"values": some}}, match("order password")["query"], OURS]
    if depth > 2 or (depth and draw.random() < 0.3):
        return draw.choice(
            [*leaves, knn(TEXT, k=500), knn(TEXT, k=500, filter=draw.choice(leaves))]
        )
    parts = [any_query(draw, depth + 1) for _ in range(2)]
    return draw.choice(
        [
            {"bool": {"must": parts}},
            {"bool": {"should": parts, "minimum_should_match": draw.choice([1, 2])}},
            {
                "bool": {
                    "must": parts[0],
                    "should": parts[1],
                    "must_not": {"ids": {"values": some[::7]}},
                }
            },
            {"bool": {"must": parts[0], "filter": leaves[0]}},
            {"dis_max": {"queries": parts}},
            {"boosting": {"positive": parts[0], "negative": OURS, "negative_boost": 0.5}},
            {"function_score": {"query": parts[0], "weight": 2}},
        ]
    )


@pytest.mark.parametrize("seed", range(25))
def test_the_second_opinion_has_just_the_documents_that_the_search_can_reach(knn_site, seed):
    def ids(query):
        body = {"query": query, "size": 500, "_source": False}
        return {
            hit["_id"] for hit in site.admin.search(index=site.index, body=body)["hits"]["hits"]
        }

    site, text = knn_site.reset(), "order password account"
    query = {"bool": {"must": [any_query(random.Random(seed)), knn(TEXT, k=500)]}}
    site.search({"query": query}, text)
    (sent,) = site.second_opinions()
    assert ids(sent.json["query"]) == ids(query) & ids(match(text)["query"])
