"""Indices that change under a running client."""

import time

import pytest
from opensearchpy import helpers

from tests.support.texts import MAPPINGS, QUERIES, documents, match, same_values, values

TEXT = QUERIES[0]
PAGES = [{}, {"_source": False}]
STANDARD = {"type": "text", "analyzer": "standard"}


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_an_alias_swapped_under_a_running_client(client, wrapped, make_index, clean, alias, page):
    old, new = make_index(documents(seed=2), MAPPINGS), make_index(documents(), MAPPINGS)
    client.indices.put_alias(index=old, name=alias)
    wrapped.search(index=alias, body=match(TEXT, **page))
    actions = [{"remove": {"index": old, "alias": alias}}, {"add": {"index": new, "alias": alias}}]
    client.indices.update_aliases(body={"actions": actions})
    assert values(wrapped.search(index=alias, body=match(TEXT, **page))) == clean


def recreate(client, index, docs):
    client.indices.delete(index=index)
    client.indices.create(index=index, body={"mappings": MAPPINGS})
    helpers.bulk(client, (doc | {"_index": index} for doc in docs), refresh=True)


@pytest.mark.parametrize("page", PAGES, ids=str)
@pytest.mark.parametrize(
    "before",
    [
        (documents(200, seed=2), MAPPINGS),
        (documents(), {"properties": {"text": STANDARD}}),
        (documents(), MAPPINGS, {"number_of_shards": 3}),
    ],
    ids=["documents", "analyzer", "shards"],
)
def test_an_index_recreated_under_a_running_client(
    client, wrapped, make_index, clean, before, page
):
    index = make_index(*before)
    wrapped.search(index=index, body=match(TEXT, **page))
    recreate(client, index, documents())
    assert values(wrapped.search(index=index, body=match(TEXT, **page))) == clean


@pytest.mark.parametrize("settings_visible", [True, False])
def test_a_change_that_no_reply_shows_is_noticed_in_time(
    client, wrapped, proxy, make_index, clean, monkeypatch, settings_visible
):
    monkeypatch.setattr("qpp_search._fetch.layout_loader.LIFETIME", 0)
    proxy.spoil(None if settings_visible else 403, "_settings")
    docs, body = documents(), match(TEXT, _source=False)
    # The same texts under other ids: totals and sequence numbers are equal.
    index = make_index(
        [a | {"text": b["text"]} for a, b in zip(docs, docs[::-1], strict=True)], MAPPINGS
    )
    wrapped.search(index=index, body=match("report study", _source=False))
    wrapped.search(index=index, body=body)
    recreate(client, index, docs)
    assert values(wrapped.search(index=index, body=body)) == clean


def test_an_index_made_after_the_first_search(client, wrapped, make_index, clean):
    index = make_index([])
    client.indices.delete(index=index)
    wrapped.search(index=index, body=match(TEXT), ignore=404)
    client.indices.create(index=index)
    assert wrapped.search(index=index, body=match(TEXT))["qpp"]["difficulty"] == 1
    recreate(client, index, documents())
    assert values(wrapped.search(index=index, body=match(TEXT))) == clean


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_an_updated_document_is_read_again(client, wrap, wrapped, make_index, page):
    index = make_index(documents(), MAPPINGS)
    before = wrapped.search(index=index, body=match(TEXT, **page))
    text = "wing wing flutter flutter report unheard novel words"
    client.index(
        index=index, id=before["hits"]["hits"][0]["_id"], body={"text": text}, refresh=True
    )
    got, fresh = (c.search(index=index, body=match(TEXT, **page))["qpp"] for c in (wrapped, wrap()))
    assert got["predictors"]["phm1@10"] == pytest.approx(fresh["predictors"]["phm1@10"], abs=0.003)
    assert got["predictors"]["phm1@10"] > before["qpp"]["predictors"]["phm1@10"] + 0.01


def test_frequencies_are_dropped_once_the_index_has_grown(client, wrapped, make_index, clean):
    index = make_index(documents()[:290], MAPPINGS)
    wrapped.search(index=index, body=match(TEXT))
    helpers.bulk(client, (doc | {"_index": index} for doc in documents()[290:]), refresh=True)
    assert values(wrapped.search(index=index, body=match(TEXT))) == clean


@pytest.mark.parametrize("change", ["update", "delete"])
@pytest.mark.parametrize(("page", "status"), [(PAGES[0], "ok"), (PAGES[1], "partial")], ids=str)
def test_a_document_that_changes_between_two_requests(
    client, wrapped, proxy, make_index, change, page, status
):
    index = make_index(documents(), MAPPINGS)
    first = client.search(index=index, body=match(TEXT))["hits"]["hits"][0]["_id"]
    changes = {"body": {"doc": {"text": "other"}}} if change == "update" else {}

    def rule(seen):
        if seen.endpoint == "_mget" or (status == "ok" and b" zebra " in seen.body):
            getattr(client, change)(index=index, id=first, refresh=True, **changes)

    proxy.rule = rule
    block = wrapped.search(index=index, body=match(TEXT, **page))["qpp"]
    assert (block["status"], block["predictors"]["phm1@10"] is None) == (status, False)
    assert status == "ok" or block["reason"]["code"] == "documents_changed"


def test_a_failed_reload_keeps_what_was_known(wrapped, proxy, make_index, clean, monkeypatch):
    monkeypatch.setattr("qpp_search._fetch.layout_loader.LIFETIME", 0)
    docs = [doc | {"other": "wing"} for doc in documents()]
    index = make_index(docs, MAPPINGS, {"query.default_field": "text"})
    for fault in (None, 500):
        proxy.spoil(fault, "_settings")
        assert (
            values(wrapped.search(index=index, body={"query": {"multi_match": {"query": TEXT}}}))
            == clean
        )


def test_an_alias_that_moves_behind_the_same_page_shows_in_time(
    client, wrap, wrapped, make_index, alias, monkeypatch
):
    """One of its two indices is swapped, and neither has a top hit. The memory must let go."""
    monkeypatch.setattr("qpp_search._fetch.layout_loader.LIFETIME", 1)
    main, old = make_index(documents(), MAPPINGS), make_index([], MAPPINGS)
    new = make_index([{"text": "wing other"}] * 5, MAPPINGS)
    client.indices.put_alias(index=f"{main},{old}", name=alias)
    body = match("wing", track_total_hits=False)
    before = wrapped.search(index=alias, body=body)
    actions = [{"remove": {"index": old, "alias": alias}}, {"add": {"index": new, "alias": alias}}]
    client.indices.update_aliases(body={"actions": actions})
    time.sleep(1)
    after = wrapped.search(index=alias, body=body)
    assert (after["hits"], after["_shards"]) == (before["hits"], before["_shards"])
    assert values(after) == same_values(wrap().search(index=alias, body=body))
    assert values(after) != same_values(before)
