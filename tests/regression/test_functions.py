"""The gate on what an application's own function gives."""

import asyncio
import random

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
            dsl,
        ]
        assert [record(client, index, QUERIES, each) for each in with_scores] == [expected] * 6
    only_ids = [
        lambda text: [hit["_id"] for hit in hits(text)],
        lambda text: (int(hit["_id"]) for hit in hits(text)),
        lambda text: [{"id": hit["_id"], "sort": "by name"} for hit in hits(text) for _ in "12"],
    ]
    first, *others = (record(client, index, QUERIES, each) for each in only_ids)
    assert others == [first] * 2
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
        lambda found: [f"old-{hit['_id']}" for hit in found],
        lambda found: [],
    ],
    ids=["reversed", "one hit", "repeated", "second page", "unknown ids", "none"],
)
def test_what_the_application_does_to_its_hits_is_seen(hits, verdict, spoil):
    assert verdict(hits, lambda text: spoil(hits(text))) == "worse"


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
