"""A wrapped client is a real client of its library, sync or async."""

import copy
import json
import pickle
import subprocess
import sys
from decimal import Decimal

import elasticsearch
import opensearchpy
import pytest
from opensearchpy import JSONSerializer, OpenSearch, RequestsHttpConnection, Transport

import qpp_search
from tests.support.texts import QUERIES, match, same_values, values

BODY = match(QUERIES[0])


@pytest.fixture
def expected(client, index):
    with qpp_search.wrap(client, deadline=None) as wrapped:
        return same_values(wrapped.search(index=index, body=BODY))


def test_search(library, index, expected):
    wrapped = library.wrap()
    assert type(wrapped) is type(library.plain)
    assert isinstance(wrapped.transport, type(library.plain.transport))
    assert values(library.search(wrapped, index, BODY)) == expected
    assert "qpp" not in library.search(library.plain, index, BODY)


def test_each_item_of_msearch(library, proxy, index, expected):
    lines = [{}, BODY, {"index": "no-such-index"}, BODY, {"index": [index]}, {"size": 0}]
    lines += [{"preference": "a"}, match(QUERIES[1]), {}, BODY | {"from": 10}]
    wrapped = library.wrap()
    items = library.wait(wrapped.msearch(index=index, body=lines))["responses"]
    assert [item["qpp"]["status"] for item in items] == ["ok", "skipped", "skipped", "ok", "ok"]
    assert values(items[0]) == expected
    assert values(items[4]) == expected
    proxy.seen.clear()
    others = [line for text in QUERIES[:2] for line in ({}, match(f"{text} zzqq"))]
    library.wait(wrapped.msearch(index=index, body=others))
    assert sorted(seen.endpoint for seen in proxy.extras()) == ["_msearch", "_mtermvectors"]


def test_msearch_items_that_filter_path_hides(wrapped, index):
    lines = [{}, match("zzzz"), {}, BODY]
    (item,) = wrapped.msearch(index=index, body=lines, filter_path="responses.hits.hits._id")[
        "responses"
    ]
    assert item["qpp"]["status"] == "skipped"


def test_other_calls_pass_untouched(library, proxy, index):
    wrapped = library.wrap()
    for call in (
        lambda c: c.count(index=index, body=BODY),
        lambda c: c.get(index=index, id="1"),
        lambda c: c.indices.get_mapping(index=index),
        lambda c: c.explain(index=index, id="1", body=BODY),
    ):
        assert library.wait(call(wrapped)) == library.wait(call(library.plain))
    assert not proxy.extras()


def test_closing_leaves_the_plain_client_usable(library, index):
    wrapped = library.wrap()

    async def use_async():
        async with wrapped as entered:
            return await entered.search(index=index, body=BODY)

    def use():
        with wrapped as entered:
            return entered.search(index=index, body=BODY)

    assert "qpp" in library.wait(use_async() if library.is_async else use())
    assert library.search(library.plain, index, BODY)["hits"]["hits"]


def test_transport_class(library, index, expected):
    base = type(library.plain.transport)
    made = library.client(transport_class=qpp_search.transport_class(base, deadline=None))
    assert values(library.search(made, index, BODY)) == expected


def test_wrapping_twice_scores_once(library, proxy, index):
    base = type(library.plain.transport)
    made = library.client(transport_class=qpp_search.transport_class(base))
    for inner in (library.wrap(), made):
        proxy.seen.clear()
        library.opened.append(qpp_search.wrap(inner, predictors=["sigma@5"], deadline=None))
        assert list(library.search(library.opened[-1], index, BODY)["qpp"]["predictors"]) == [
            "sigma@5"
        ]
        assert len(proxy.extras("_search")) == 1


def test_the_dsl(library, index, expected):
    module = pytest.importorskip("elasticsearch.dsl") if library.elastic else opensearchpy
    name = "AsyncSearch" if library.is_async else "Search"
    if not hasattr(module, name):
        pytest.skip(f"this release has no {name}")
    search = getattr(module, name)(using=library.wrap(), index=index).query(
        "match", text=QUERIES[0]
    )
    executed = search.execute()
    response = library.loop.run_until_complete(executed) if library.is_async else executed
    assert response.qpp.status == "ok"
    assert values(response.to_dict()) == expected


def test_the_dsl_in_batches(wrapped, index, expected):
    search = opensearchpy.Search().query("match", text=QUERIES[0])
    responses = (
        opensearchpy.MultiSearch(using=wrapped, index=index).add(search).add(search).execute()
    )
    assert [values(response.to_dict()) for response in responses] == [expected] * 2


def test_elasticsearch_options_keywords_and_generators(proxy, index, expected):
    with qpp_search.wrap(elasticsearch.Elasticsearch(proxy.url), deadline=None) as wrapped:
        response = wrapped.options(opaque_id="app").search(index=index, query=BODY["query"], size=3)
        assert values(response) == expected
        assert {seen.headers["x-opaque-id"] for seen in proxy.extras()} == {"qpp-search/app"}
        lines = (line for line in ({}, BODY))
        assert values(wrapped.msearch(index=index, searches=lines)["responses"][0]) == expected


def test_scan_yields_every_hit(wrapped, proxy, index):
    assert len(list(opensearchpy.helpers.scan(wrapped, index=index, size=120))) == 300
    assert not proxy.extras()


@pytest.mark.parametrize("encode", [json.dumps, lambda body: json.dumps(body).encode()])
def test_a_body_as_text_or_bytes(wrapped, index, expected, encode):
    assert values(wrapped.search(index=index, body=encode(BODY))) == expected


def test_a_call_straight_to_the_transport(wrapped, index, expected):
    response = wrapped.transport.perform_request(
        method="GET", url=f"/{index}/_search?size=2", body=BODY
    )
    assert values(response) == expected


def test_a_custom_serializer(proxy, index, expected):
    class Exotic(JSONSerializer):
        def default(self, data):
            return sorted(data) if isinstance(data, set) else super().default(data)

        def loads(self, text):
            return json.loads(text, parse_float=Decimal)

    body = {"query": {"bool": {"must": BODY["query"], "must_not": {"terms": {"kind": {"x", "y"}}}}}}
    with qpp_search.wrap(OpenSearch(proxy.url, serializer=Exotic()), deadline=None) as wrapped:
        assert values(wrapped.search(index=index, body=body)) == expected


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda c: pickle.loads(pickle.dumps(c))]
)
def test_a_client_that_could_be_copied_still_can(proxy, index, expected, clone):
    settings = {"connection_class": RequestsHttpConnection, "http_compress": True}
    ours = qpp_search.transport_class(Transport, deadline=None)
    for wrapped in (
        qpp_search.wrap(OpenSearch(proxy.url, **settings), deadline=None),
        OpenSearch(proxy.url, transport_class=ours, **settings),
    ):
        wrapped.search(index=index, body=BODY)
        assert values(clone(wrapped).search(index=index, body=BODY)) == expected


def test_wrapping_loads_nothing_heavy():
    program = (
        "import sys, opensearchpy, qpp_search; qpp_search.wrap(opensearchpy.OpenSearch());"
        "print(*{'sklearn', 'matplotlib', 'torch', 'ripser', 'jinja2'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
