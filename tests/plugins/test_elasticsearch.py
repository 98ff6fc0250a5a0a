"""A real Elasticsearch 9 node, with its own client."""

import pytest
from elasticsearch import Elasticsearch

import qpp_search
from tests.support.elasticsearch_node import PASSWORD, elasticsearch_node
from tests.support.texts import ENGLISH, match, same_values, values
from tests.support.vector_site import ANSWERED, OFF_TOPIC, OURS, Site, articles, embed, outcome

TEXT = ANSWERED[0]
RIGHTS = ["read", "view_index_metadata"]  # those of the production guide
ROLES = {
    "least": {"names": ["qpp-*"], "privileges": RIGHTS},
    "reader": {"names": ["qpp-*"], "privileges": ["read"]},
    "aliased": {"names": ["articles"], "privileges": RIGHTS},
    "tenant": {"names": ["qpp-*"], "privileges": RIGHTS, "query": OURS},
}


@pytest.fixture(scope="module")
def elastic(maven):
    vector = {"type": "dense_vector", "dims": 384, "index_options": {"type": "flat"}}
    with elasticsearch_node(ROLES) as url, Site.on(url, vector, settings={}) as site:
        yield site


@pytest.fixture
def site(elastic):
    return elastic.reset()


@pytest.fixture
def search(site):
    def send(body, text=None, index=site.index, user="superuser"):
        with (
            Elasticsearch(site.proxy.url, basic_auth=(user, PASSWORD)) as plain,
            qpp_search.wrap(plain, deadline=None) as wrapped,
            qpp_search.context(user_query=text),
        ):
            return wrapped.search(index=index, body=body)

    return send


def knn(text, **rest):
    return {"field": "vector", "query_vector": embed(text), "k": 10, **rest}


def words(text):
    return {"bool": {"must": match(text)["query"], "filter": OURS}}


FORMS = {
    "top level": lambda text: {"knn": knn(text, filter=OURS)},
    "query": lambda text: {"query": {"knn": knn(text, filter=[OURS])}},
    "beside a query": lambda text: {"knn": knn(text, filter=OURS), "query": words(text)},
    "retriever": lambda text: {"retriever": {"knn": knn(text, num_candidates=20, filter=OURS)}},
    "standard retriever": lambda text: {
        "retriever": {"standard": {"query": {"knn": knn(text)}, "filter": OURS}}
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_a_vector_search_gets_a_verdict_under_its_filter(site, search, form):
    assert outcome(search(FORMS[form](OFF_TOPIC[0]), OFF_TOPIC[0])) == (None, True)
    site.reset()
    assert outcome(search(FORMS[form](TEXT), TEXT)) == (None, False)
    assert site.tenants_seen() == {"ours"}
    assert not any(b"knn" in seen.body for seen in site.proxy.extras())


@pytest.mark.parametrize(
    "body", [match(TEXT), match(TEXT, _source=False), FORMS["query"](TEXT) | {"_source": False}]
)
def test_a_role_needs_no_more_than_the_guide_says_even_on_an_alias_alone(site, search, body):
    site.admin.indices.put_alias(index=site.index, name="articles")
    expected = search(body, TEXT)
    assert outcome(expected) == (None, False)
    assert values(search(body, TEXT, user="least")) == same_values(expected)
    assert values(search(body, TEXT, "articles", "aliased")) == same_values(expected)
    assert outcome(search(body, TEXT, user="reader")) == ("forbidden", None)


def test_a_role_that_hides_documents(search):
    for body in (match(TEXT), {"knn": knn(TEXT)}):
        assert outcome(search(body, TEXT, user="tenant")) == (None, False)


def test_an_index_of_time_series_keeps_its_score_predictors(site, search):
    fields = {"text": ENGLISH, "host": {"type": "keyword", "time_series_dimension": True}}
    settings = {"mode": "time_series", "routing_path": ["host"], "number_of_shards": 2}
    site.admin.indices.create(
        index="qpp-series", body={"settings": settings, "mappings": {"properties": fields}}
    )
    for n, each in enumerate(articles()[:20]):
        document = {"@timestamp": "2026-01-01T00:00:00Z", "host": str(n), "text": each["text"]}
        site.admin.index(index="qpp-series", body=document, refresh=True)
    block = search(match("order"), index="qpp-series")["qpp"]
    assert block["predictors"]["sigma@100"] > 0
    assert (block["status"], block["reason"]["code"]) == ("partial", "unsupported")
