import json
import logging
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opensearchpy import OpenSearch

import qpp_search
from qpp_search._scoring.record import make_record
from qpp_search._scoring.result import ScoredSearch
from qpp_search.logs._record import MAX_TEXT, encode
from tests.support.log_records import record as made_up
from tests.support.proxy import Proxy


def match(text, **more):
    return {"query": {"match": {"text": text}}, **more}


@pytest.fixture
def logged(client, docs, tmp_path):
    """Searches once, and gives the response and the line that was logged."""

    def search(body, call=None, **options):
        path = tmp_path / f"{uuid.uuid4()}.jsonl"
        with qpp_search.wrap(client, log=path, deadline=None, **options) as wrapped:
            response = wrapped.search(index=docs, body=body, **(call or {}))
        return response, path.read_text(encoding="utf-8")

    return search


@pytest.fixture
def with_ubi(engine_url, docs):
    """Gives the record of a search with `ext.ubi`, which a proxy drops: the engine lacks UBI."""

    def drop_ext(seen):
        if not seen.extra:
            seen.body = json.dumps({"query": seen.json["query"]}).encode()

    def search(body, ubi, **options):
        records = []
        with qpp_search.wrap(
            OpenSearch(proxy.url), on_prediction=records.append, **options
        ) as ours:
            ours.search(index=docs, body=body | {"ext": {"ubi": ubi}})
        return records[0]

    with Proxy(engine_url) as proxy:
        proxy.rule = drop_ext
        yield search


def prediction(text="wing", application=None, hit_ids=()):
    block = made_up()["qpp"]
    return ScoredSearch(block, 1741000000.25, "docs", text, application, list(hit_ids))


def test_a_record_holds_the_search_its_block_and_its_curves(logged, docs):
    response, line = logged(match("wing Flutterr"))
    record, hits = json.loads(line), response["hits"]["hits"]
    assert record["format"] == 1
    assert (record["user_query"], record["index"]) == ("wing Flutterr", docs)
    assert record["qpp"] == response["qpp"]
    assert record["query_response_hit_ids"] == [hit["_id"] for hit in hits]
    assert record["scores"] == pytest.approx([hit["_score"] for hit in hits], rel=1e-3)
    assert len(record["barcode"]) == 9
    assert record["barcode"][-1] == pytest.approx(record["qpp"]["predictors"]["phm1@10"], rel=1e-3)
    assert record["missing_terms"] == ["Flutterr"]
    assert uuid.UUID(record["query_id"]).version == 4


def test_with_no_hits_every_word_is_missing_whether_or_not_the_index_has_it(logged):
    query = {"match": {"text": {"query": "wing zzz", "operator": "and"}}}
    _, line = logged({"query": query})
    assert json.loads(line)["missing_terms"] == ["wing", "zzz"]


def test_no_credential_document_text_or_filter_value_is_logged(logged):
    query = {"must": {"match": {"text": "wing"}}, "filter": {"term": {"owner": "acme"}}}
    response, line = logged({"query": {"bool": query}}, {"headers": {"x-api-key": "hunter2"}})
    assert response["hits"]["hits"]
    assert [secret for secret in ("acme", "hunter2", "flutter") if secret in line] == []


def failing(text):
    raise ValueError(text)


@pytest.mark.parametrize("text", ["wing Smithers typoo", "Smithers typoo"])
@pytest.mark.parametrize("hook", [lambda text: None, failing, lambda text: [text]])
def test_dropped_text_takes_its_terms_along(logged, caplog, text, hook):
    with caplog.at_level(logging.WARNING):
        _, line = logged(match(text), redact=hook)
    record = json.loads(line)
    assert (record["user_query"], record["missing_terms"]) == (None, [])
    assert "smithers" not in (line + caplog.text).lower()


def test_redacted_text_keeps_only_the_terms_that_it_still_shows(logged):
    _, line = logged(match("wing Smithers typoo"), redact=lambda t: t.replace("Smithers", "[name]"))
    record = json.loads(line)
    assert (record["user_query"], record["missing_terms"]) == ("wing [name] typoo", ["typoo"])


def test_ubi_names_are_taken_over_and_its_attributes_are_not(with_ubi):
    ubi = {"query_id": "q-7", "application": "shop", "query_attributes": {"email": "a@b.c"}}
    record = with_ubi(match("wing"), ubi)
    assert (record["query_id"], record["application"]) == ("q-7", "shop")
    assert make_record(prediction())["timestamp"] == "2025-03-03T11:06:40.250Z"
    assert b"a@b.c" not in encode(record)


def test_the_id_that_the_ubi_plugin_makes_and_its_object_ids_are_logged(engine_url, docs):
    """The proxy gives the reply that the plugin's source would."""
    hits = [{"_id": "1", "_score": 2, "_source": {"sku": "A-1"}}, {"_id": "2", "_score": 1}]
    reply, records = {"hits": {"hits": hits}, "ext": {"ubi": {"query_id": "made"}}}, []
    body = match("wing") | {"ext": {"ubi": {"object_id_field": "sku"}}}
    for mode in ("inline", "background"):
        with Proxy(engine_url) as proxy, OpenSearch(proxy.url) as plain:
            proxy.rule = lambda seen: None if seen.extra else reply
            with qpp_search.wrap(plain, on_prediction=records.append, mode=mode) as ours:
                ours.search(index=docs, body=body)
    found = [(each["query_id"], each["query_response_hit_ids"]) for each in records]
    assert found == [("made", ["A-1", "2"])] * 2


def test_ubi_text_goes_through_the_hook_too(with_ubi):
    unread = {"query": {"match_all": {}}}, {"user_query": "Smithers"}
    assert with_ubi(*unread)["user_query"] == "Smithers"
    assert with_ubi(*unread, redact=lambda text: None)["user_query"] is None


def test_the_context_outranks_query_text_which_outranks_ubi(with_ubi):
    ubi = {"user_query": "from ubi", "query_id": "q-7", "application": "shop"}
    assert with_ubi(match("wing"), ubi)["user_query"] == "from ubi"
    assert with_ubi(match("wing"), ubi, query_text=lambda _: "asked")["user_query"] == "asked"
    with qpp_search.context(user_query="told", query_id=8):
        record = with_ubi(match("wing"), ubi, query_text=lambda _: "asked")
    told = record["user_query"], record["query_id"], record["qpp"]["query_id"]
    assert (*told, record["application"]) == ("told", "8", "8", "shop")


def test_changing_a_record_leaves_the_response_alone():
    source = prediction(hit_ids=["a"])
    record = make_record(source)
    record["qpp"]["signals"].append("x")
    record["qpp"]["predictors"].clear()
    record["query_response_hit_ids"].clear()
    assert (source.block, source.hit_ids) == (made_up()["qpp"], ["a"])


def test_a_huge_search_gives_a_small_record():
    record = make_record(prediction("x" * 10**6, hit_ids=map(str, range(10_000))))
    assert (len(record["user_query"]), len(record["query_response_hit_ids"])) == (MAX_TEXT, 100)


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(st.characters(categories=["Cs", "Cc", "Zl", "L", "P"])))
def test_any_text_gives_one_line_of_strict_json(text):
    record = make_record(prediction(text, text))
    line = encode(record)
    assert b"\n" not in line
    assert json.loads(line.decode()) == record
    assert len(record["user_query"]) == len(text)
