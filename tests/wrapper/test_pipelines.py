"""A text search that goes through a search pipeline."""

import time

import pytest

from tests.support.texts import MAPPINGS, QUERIES, documents, match, same_values, values

TEXT = QUERIES[0]
SOME = {"range": {"n": {"lt": 200}}}
FILTERING = {"request_processors": [{"filter_query": {"query": SOME}}]}


@pytest.fixture
def store(client, alias):
    """Stores the one pipeline, and gives its name."""

    def put(definition):
        client.transport.perform_request("PUT", f"/_search/pipeline/{alias}", body=definition)
        return alias

    yield put
    client.transport.perform_request("DELETE", f"/_search/pipeline/{alias}")


@pytest.fixture
def filtered(wrap, index):
    body = {"query": {"bool": {"must": match(TEXT)["query"], "filter": SOME}}}
    return same_values(wrap().search(index=index, body=body))


def runs(client, name):
    nodes = client.nodes.stats(metric="search_pipeline")["nodes"].values()
    return sum(node["search_pipeline"]["pipelines"][name]["request"]["count"] for node in nodes)


@pytest.mark.parametrize("place", ["default", "url", "body"])
def test_it_runs_once_and_its_filter_holds(client, wrapped, make_index, store, filtered, place):
    name = store(FILTERING)
    index = make_index(
        documents(), MAPPINGS, {"search.default_pipeline": name} if place == "default" else {}
    )
    own = {key: {"search_pipeline": name} if key == place else {} for key in ("url", "body")}
    for page in ({}, {"from": 20}):
        body = match(TEXT, **page, **own["body"])
        assert values(wrapped.search(index=index, body=body, params=dict(own["url"]))) == filtered
    assert runs(client, name) == 2


@pytest.mark.parametrize("hidden", ["/_settings", "/_search/pipeline"])
def test_one_that_cannot_be_read_runs_once_and_gives_no_verdict(
    client, wrapped, proxy, make_index, store, hidden
):
    name = store(
        {"request_processors": [{"filter_query": {"query": {"range": {"n": {"lt": 40}}}}}]}
    )
    index = make_index(documents(), MAPPINGS, {"search.default_pipeline": name})
    proxy.rule = lambda seen: 403 if hidden in seen.path else None
    block = wrapped.search(index=index, body=match(TEXT))["qpp"]
    later = wrapped.search(index=index, body=match(TEXT) | {"from": 120})["qpp"]
    assert (block["status"], block["difficulty"], runs(client, name)) == ("partial", None, 2)
    assert set(later["predictors"].values()) == {None}  # they would be of documents that it hides


def test_a_default_is_not_applied_where_the_engine_does_not(wrap, make_index, store, clean, client):
    index = make_index(documents(), MAPPINGS, {"search.default_pipeline": store(FILTERING)})
    assert values(wrap().search(index=index, body=match(TEXT, search_pipeline="_none"))) == clean
    client.transport.perform_request("PUT", f"/_search/pipeline/{index}", body=FILTERING)
    other = make_index([], MAPPINGS, {"search.default_pipeline": index})
    assert values(wrap().search(index=f"{index},{other}", body=match(TEXT))) == clean
    client.transport.perform_request("DELETE", f"/_search/pipeline/{index}")


def test_hits_that_it_edits_are_read_from_the_index(wrapped, index, clean):
    renaming = {"rename_field": {"field": "text", "target_field": "body"}}
    body = match(TEXT, search_pipeline={"response_processors": [renaming]})
    assert values(wrapped.search(index=index, body=body)) == clean


def test_one_that_reorders_gets_a_second_opinion(wrapped, proxy, index):
    body = match(TEXT, search_pipeline={"response_processors": [{"collapse": {"field": "kind"}}]})
    response = wrapped.search(index=index, body=body)
    assert (len(response["hits"]["hits"]), response["qpp"]["status"]) == (3, "ok")
    assert [seen.json["size"] for seen in proxy.extras("_search")] == [50]


def test_a_change_to_it_ends_what_is_remembered(wrapped, index, store, monkeypatch):
    monkeypatch.setattr("qpp_search._fetch.layout_loader.LIFETIME", 1)
    name = store({"request_processors": [{"script": {"source": "ctx._source.size = 10"}}]})
    body = match(TEXT, search_pipeline=name)
    assert wrapped.search(index=index, body=body)["qpp"]["reason"]["code"] == "unreadable_filter"
    store({})
    time.sleep(1)
    wrapped.search(index=index, body=match("river"))  # reads the mapping again
    assert wrapped.search(index=index, body=body)["qpp"]["status"] == "ok"
