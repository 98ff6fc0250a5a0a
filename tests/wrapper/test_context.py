"""`context`, `prediction` and the block's `query_id`."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import opensearchpy
import pytest

import qpp_search
from tests.support.texts import QUERIES, match, same_values, values

BODY = match(QUERIES[0])


def test_the_block_has_the_id_that_is_logged(library, index):
    records = []
    wrapped = library.wrap(on_prediction=records.append)
    items = library.wait(wrapped.msearch(index=index, body=[{}, BODY] * 2))["responses"]
    ids = [qpp_search.prediction(item)["query_id"] for item in items]
    assert ids == [record["query_id"] for record in records]
    assert len(set(ids)) == 2


@pytest.mark.parametrize("mode", ["inline", "background"])
def test_the_context_reaches_the_log_and_ends_with_its_block(wrap, index, mode):
    records = []
    with wrap(mode=mode, on_prediction=records.append) as wrapped:
        with qpp_search.context(application="shop", query_id="outer"):
            with qpp_search.context(user_query="Wing", query_id=7):
                wrapped.search(index=index, body=BODY)
            wrapped.search(index=index, body=BODY)
        wrapped.search(index=index, body=BODY)
    inner, outer, after = ((r["user_query"], r["application"], r["query_id"]) for r in records)
    assert (inner, outer) == (("Wing", "shop", "7"), (QUERIES[0], "shop", "outer"))
    assert after[:2] == (QUERIES[0], None)
    assert after[2] != "outer"


def test_the_text_of_the_context_is_the_one_that_is_judged(wrapped, index):
    hidden = {"query": {"bool": {"should": [{"term": {"text": w}} for w in QUERIES[0].split()]}}}
    with qpp_search.context(user_query=QUERIES[0]):
        told = wrapped.search(index=index, body=hidden)
    assert values(told) == same_values(wrapped.search(index=index, body=BODY))


def test_a_search_that_is_not_sampled_keeps_its_id(wrap, index):
    with qpp_search.context(query_id="mine"):
        assert wrap(sample=0).search(index=index, body=BODY)["qpp"]["query_id"] == "mine"


def test_threads_keep_their_own_context(wrapped, index):
    together = threading.Barrier(4)

    def search(name):
        with qpp_search.context(query_id=name):
            together.wait(60)
            return wrapped.search(index=index, body=BODY)["qpp"]["query_id"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(search, "abcd")) == list("abcd")


@pytest.mark.parametrize("library", ["opensearch-async"], indirect=True)
def test_tasks_keep_their_own_context(library, index):
    wrapped = library.wrap()

    async def search(name):
        with qpp_search.context(query_id=name):
            await asyncio.sleep(0)
            return (await wrapped.search(index=index, body=BODY))["qpp"]["query_id"]

    async def search_all():
        return await asyncio.gather(*map(search, "abcd"))

    assert library.wait(search_all()) == list("abcd")


def test_prediction_takes_each_clients_response_and_its_dsls(library, index):
    def awaited(result):
        return library.loop.run_until_complete(result) if library.is_async else result

    wrapped = library.wrap()
    responses = [awaited(wrapped.search(index=index, body=BODY))]
    module = pytest.importorskip("elasticsearch.dsl") if library.elastic else opensearchpy
    if search := getattr(module, "AsyncSearch" if library.is_async else "Search", None):
        query = search(using=wrapped, index=index).query("match", text=QUERIES[0])
        responses.append(awaited(query.execute()))
    for block in map(qpp_search.prediction, responses):
        assert type(block) is type(block["predictors"]) is dict
        assert list(block) == list(qpp_search.Prediction.__annotations__)
        assert block["status"] == "ok"


def test_prediction_says_what_is_wrong_with_a_response_that_has_none(client, index):
    plain = client.search(index=index, body=BODY)
    for response in (plain, opensearchpy.Search(using=client, index=index).execute(), None):
        with pytest.raises(qpp_search.OptionError, match="has no prediction"):
            qpp_search.prediction(response)


@pytest.mark.parametrize("faults", [(403, 500), (500, 403)])
def test_of_two_problems_the_reason_is_the_same_whichever_came_first(wrapped, proxy, index, faults):
    by_endpoint = dict(zip(("_search", "_mtermvectors"), faults, strict=True))
    proxy.rule = lambda seen: by_endpoint.get(seen.endpoint) if seen.extra else None
    assert wrapped.search(index=index, body=BODY)["qpp"]["reason"]["code"] == "forbidden"


def test_capture_gets_each_block_of_its_own_with_block(library, index):
    wrapped = library.wrap()
    with qpp_search.capture() as outer:
        first = library.search(wrapped, index, match("wing"))["qpp"]
        with qpp_search.capture() as inner:
            second = library.search(library.wrap(sample=0), index, match("wing"))["qpp"]
    library.search(wrapped, index, match("wing"))
    assert (outer, inner) == ([first, second], [second])
