"""The gate on what an application's own function gives."""

import asyncio
import random
import sys
from types import SimpleNamespace

import pytest
from elasticsearch import Elasticsearch
from opensearchpy import AsyncOpenSearch, Search

from qpp_search import InputError
from qpp_search.inputs.template import Template
from qpp_search.regression import compare, record
from tests.support.texts import MAPPINGS, TOPICS, documents, match

QUERIES = [f"{topic[n]} {topic[n + 1]} report" for topic in TOPICS for n in range(0, 8, 2)]


@pytest.fixture
def index(make_index):
    return make_index(documents(), MAPPINGS)


@pytest.fixture
def hits(client, index):
    return lambda text, **rest: client.search(index=index, body=match(text, **rest))["hits"]["hits"]


@pytest.fixture
def verdict(client, index):
    def between(before, after, **options):
        return compare(
            record(client, index, QUERIES, before), client, index, after, **options
        ).verdict

    return between


def test_every_form_of_the_same_results_gives_the_same_baseline(client, proxy, index, hits):
    def dsl(text):
        return Search(using=client, index=index).query("match", text=text)

    expected = record(client, index, QUERIES, match)
    with Elasticsearch(proxy.url) as elastic:
        with_scores = [
            lambda text: client.search(index=index, body=match(text, _source=False)),
            lambda text: elastic.search(index=index, body=match(text)),
            lambda text: hits(text, size=30),
            lambda text: dsl(text).execute(),
            lambda text: list(dsl(text).execute()),
            lambda text: dsl(text).execute().hits.hits,
            dsl,
        ]
        assert [record(client, index, QUERIES, each) for each in with_scores] == [expected] * 7
    only_ids = [
        lambda text: [hit["_id"] for hit in hits(text)],
        lambda text: [SimpleNamespace(id=hit["_id"], meta={"a": 1}) for hit in hits(text)],
        lambda text: (int(hit["_id"]) for hit in hits(text)),
        lambda text: [{"id": hit["_id"], "sort": "by name"} for hit in hits(text) for _ in "12"],
    ]
    first, *others = (record(client, index, QUERIES, each) for each in only_ids)
    assert others == [first] * 3
    assert [sorted(e.matches) for e in first.entries] == [
        sorted(e.matches) for e in expected.entries
    ]


def test_an_async_function_keeps_its_client_and_works_inside_a_loop(engine_url, index, verdict):
    own = AsyncOpenSearch(engine_url)

    async def search(text):
        return await own.search(index=index, body=match(text))

    async def closing(text):
        await own.close()
        return match(text)

    async def inside():
        return verdict(search, search)

    assert (verdict(search, search), asyncio.run(inside())) == ("unchanged", "unchanged")
    assert verdict(match, closing) == "unchanged"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda found: found[::-1],
        lambda found: found[:1],
        lambda found: found[:1] * 10,
        lambda found: found[5:],
        lambda found: [*(f"old-{hit['_id']}" for hit in found[1:]), found[0]],
        lambda found: [],
    ],
    ids=["reversed", "one hit", "repeated", "second page", "unknown ids", "none"],
)
def test_what_the_application_does_to_its_hits_is_seen(hits, verdict, spoil):
    assert verdict(hits, lambda text: spoil(hits(text))) == "worse"


def test_an_inverted_page_is_seen_however_it_comes(client, index, hits, verdict):
    def unscored(text):
        return [hit | {"_score": 0.0} for hit in hits(text)]

    def sorted_in_place(text):
        response = Search(using=client, index=index).query("match", text=text).execute()
        response.hits.reverse()
        return response

    assert verdict(hits, lambda text: hits(text)[::-1], by_meaning=True) == "worse"
    assert verdict(unscored, lambda text: unscored(text)[::-1]) == "worse"
    assert verdict(hits, sorted_in_place) == "worse"


def test_judgments_do_not_excuse_a_cut_page(hits, verdict):
    judgments = {text: {hits(text)[0]["_id"]: 1} for text in QUERIES}
    assert verdict(hits, lambda text: hits(text)[:1], judgments=judgments) == "worse"


def test_a_body_may_leave_its_page_open_or_have_no_query(verdict):
    assert verdict(match, Template(match("{{query}}", **{"from": "{{from}}"}))) == "unchanged"
    assert verdict(match, lambda text: match(text, size=None, **{"from": None})) == "unchanged"
    assert verdict(match, lambda _: {"sort": ["_doc"], "size": 10}) == "worse"


def test_an_async_function_that_exits_leaves_the_loop_running(hits, verdict):
    async def leaving(_):
        sys.exit("no config")

    async def search(text):
        return hits(text)

    with pytest.raises(SystemExit, match="no config"):
        verdict(hits, leaving)
    assert verdict(hits, search) == "unchanged"


def test_results_are_not_compared_on_another_index(client, index, make_index, hits):
    other = make_index([{"_id": "other", "text": "a report on other things"}])
    with pytest.raises(InputError, match="must give each document's _id"):
        compare(record(client, index, QUERIES, hits), client, other, hits)


@pytest.mark.parametrize(
    "make",
    [
        lambda **rest: Template(match("{{query}}", **rest)),
        lambda **rest: lambda text: match(text, **rest),
    ],
    ids=["template", "function"],
)
def test_a_bodys_own_page_is_what_users_see(verdict, make):
    assert verdict(make(), make(size=1)) == "worse"
    assert verdict(make(), make(**{"from": 10})) == "worse"
    assert verdict(make(size=3), make(size="3")) == "unchanged"
    assert verdict(make(), make(size=50)) == "unchanged"
    assert verdict(make(size=1), make()) == "changed"


def test_a_tie_at_the_end_of_a_short_page_changes_nothing(client, make_index):
    lamps = [{"_id": str(n), "text": f"red lamp {n}"} for n in range(30)]
    search = Template(match("{{query}}", size=3))
    recorded = record(client, make_index(lamps), ["red lamp"], search)
    random.Random(1).shuffle(lamps)
    assert compare(recorded, client, make_index(lamps), search).verdict == "unchanged"


@pytest.mark.parametrize(
    "returned",
    [
        None,
        "1",
        7,
        {},
        {"1"},
        [None],
        [1.5],
        [{"name": "a"}],
        {"query": "a", "results": ["1"]},
        {"took": 3, "results": ["1"]},
    ],
    ids=str,
)
def test_anything_else_is_refused_with_what_to_return(client, index, returned):
    with pytest.raises(InputError, match="return a search body, a list of document ids"):
        record(client, index, QUERIES, lambda _: returned)


def test_results_that_cannot_be_trusted_give_no_baseline(client, index):
    for search, message in [
        (lambda _: ["sku-1", "sku-2"], "must give each document's _id"),
        (lambda _: {"timed_out": True, "hits": {"hits": []}}, "only part of its results"),
    ]:
        with pytest.raises(InputError, match=message):
            record(client, index, QUERIES, search)
