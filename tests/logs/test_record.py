import json
import logging
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qpp_search
from qpp_search.logs.record import MAX_TEXT, encode, make_record
from qpp_search.pipeline.prediction import Prediction
from tests.support.log_records import record as made_up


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


def prediction(text="wing", ubi=None, hit_ids=()):
    block = made_up()["qpp"]
    return Prediction(block, 1741000000.25, "docs", text, ubi or {}, list(hit_ids), None)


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


def test_ubi_names_are_taken_over_and_its_attributes_are_not():
    ubi = {"query_id": "q-7", "application": "shop", "query_attributes": {"email": "a@b.c"}}
    record = make_record(prediction(ubi=ubi))
    assert (record["query_id"], record["application"]) == ("q-7", "shop")
    assert record["timestamp"] == "2025-03-03T11:06:40.250Z"
    assert b"a@b.c" not in encode(record)


def test_ubi_text_goes_through_the_hook_too():
    unread = prediction(None, {"user_query": "Smithers"})
    assert make_record(unread)["user_query"] == "Smithers"
    assert make_record(unread, lambda text: None)["user_query"] is None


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
    record = make_record(prediction(text, {"query_id": text, "application": text}))
    line = encode(record)
    assert b"\n" not in line
    assert json.loads(line.decode()) == record
    assert len(record["user_query"]) == len(text)
