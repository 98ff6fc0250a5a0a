"""Which searches may lose words of the query and pass, because their hits hold together."""

import random

import pytest

from qpp_search.inputs.template import Template
from qpp_search.regression import compare, record

WORDS = {"match": {"text": "{{query}}"}}
NEURAL = {"neural": {"embedding": {"query_text": "{{query}}"}}}
KNN = {"field": "embedding", "query_vector_builder": {"text_embedding": {"model_text": "x"}}}
LEARNED = {"learning_to_rank": {"model_id": "ranker"}}
SLTR = {"sltr": {"model": "ranker"}}
STANDARD = {"standard": {"query": WORDS}}


def scripted(source):
    return {"query": {"script_score": {"query": WORDS, "script": {"source": source}}}}


BY_MEANING = {
    "neural": {"query": NEURAL},
    "hybrid": {"query": {"hybrid": {"queries": [WORDS, NEURAL]}}},
    "knn query": {"query": {"bool": {"should": [WORDS, {"knn": KNN}]}}},
    "neural_sparse": {"query": {"neural_sparse": NEURAL["neural"]}},
    "sparse_vector": {"query": {"sparse_vector": {"field": "tokens", "query": "{{query}}"}}},
    "semantic": {"query": {"semantic": {"field": "body", "query": "{{query}}"}}},
    "vector script": scripted("1 + innerProduct(params.vector, doc['embedding'])"),
    "top-level knn": {"query": WORDS, "knn": KNN},
    "knn retriever": {"retriever": {"rrf": {"retrievers": [STANDARD, {"knn": KNN}]}}},
    "reranking retriever": {"retriever": {"text_similarity_reranker": {"retriever": STANDARD}}},
    "rescoring retriever": {"retriever": {"rescorer": {"retriever": STANDARD, "rescore": LEARNED}}},
    "rerank": {"query": WORDS, "ext": {"rerank": {"query_context": {"query_text": "{{query}}"}}}},
    "learning_to_rank": {"query": WORDS, "rescore": LEARNED},
    "sltr": {"query": WORDS, "rescore": {"query": {"rescore_query": SLTR}}},
}
UNKNOWN = {
    "unknown query": {"query": {"from_a_plugin": {"text": "{{query}}"}}},
    "lexical hybrid": {"query": {"hybrid": {"queries": [WORDS, WORDS]}}},
    "lexical retriever": {"retriever": {"rrf": {"retrievers": [STANDARD, STANDARD]}}},
    "pipeline": {"query": WORDS, "search_pipeline": "mine"},
    "ext": {"query": WORDS, "ext": {"tracing": {}}},
    "logged features": {"query": {"bool": {"must": WORDS, "filter": SLTR}}},
}


class PluginEngine:
    """The test engine has no such plugins, so their searches are answered with chosen documents."""

    def __init__(self, client, topics, choose):
        self.client, self.topics, self.choose = client, topics, choose

    def search(self, *, body, **options):
        if topic := next((t for t in self.topics if f"'{t}'" in str(body)), None):
            assert "search_type" not in options  # a hybrid query refuses dfs_query_then_fetch
            body = {"query": {"ids": {"values": self.choose(topic)}}}
        return self.client.search(body=body, **options)


@pytest.fixture
def corpus(client, make_index):
    """Half of a topic's documents name it. The others only keep to its core."""
    rng = random.Random(3)

    def word():
        return "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=7))

    def document(name, vocabulary, n):
        words = [name, *rng.sample(vocabulary, 7)] if n < 10 else rng.sample(vocabulary[:9], 8)
        return {"_id": f"{name}{n}", "text": " ".join(words)}

    topics = {word(): [word() for _ in range(12)] for _ in range(12)}
    documents = [document(*topic, n) for topic in topics.items() for n in range(20)]
    index = make_index(documents)
    recorded = record(client, index, list(topics), Template({"query": WORDS}))
    on_topic = PluginEngine(client, topics, lambda text: [f"{text}{n}" for n in range(6, 16)])
    return index, recorded, on_topic, [document["_id"] for document in documents]


def test_only_a_search_that_is_known_to_rank_by_meaning_is_excused(corpus):
    index, recorded, on_topic, _ = corpus
    results = {
        name: compare(recorded, on_topic, index, Template(body))
        for name, body in (BY_MEANING | UNKNOWN).items()
    }
    excused = {name for name, result in results.items() if "by meaning" in result.reason}
    assert excused == BY_MEANING.keys()
    assert {name for name, each in results.items() if each.verdict == "worse"} == UNKNOWN.keys()


def test_a_function_is_excused_only_if_the_user_says_that_it_ranks_by_meaning(client, corpus):
    index, recorded, on_topic, _ = corpus
    results = (
        compare(recorded, client, index, on_topic.choose, by_meaning=b) for b in (False, True)
    )
    assert [result.verdict for result in results] == ["worse", "changed"]


def test_a_search_by_meaning_that_scatters_is_worse(client, corpus):
    index, recorded, on_topic, ids = corpus
    rng, hybrid = random.Random(3), Template(BY_MEANING["hybrid"])
    own = record(on_topic, index, recorded.queries, hybrid)
    assert compare(own, on_topic, index, hybrid).verdict == "unchanged"
    at_random = PluginEngine(client, on_topic.topics, lambda _: rng.sample(ids, 10))
    result = compare(own, at_random, index, hybrid)
    assert result.verdict == "worse"
    assert "scattered_documents" in result.to_dict()["moved"][0]["causes"]


def test_a_larger_boost_is_not_excused_for_hits_that_resemble_each_other(client, make_index):
    rng = random.Random(5)
    topics = ["lamp", "desk", "sofa", "oven", "sink", "door"]

    def filler():
        return " ".join("".join(rng.choices("abcdefghijklmnop", k=6)) for _ in range(30))

    advert = filler()
    documents = [
        {"title": "a guide", "text": f"{topic} " * 6 + filler()}
        if n % 2
        else {"title": f"{topic} offer", "text": f"{topic} {topic} {advert} {n}"}
        for topic in topics
        for n in range(20)
    ]
    index = make_index([*documents, *({"title": " ".join(topics), "text": "x"},) * 180])
    before, after = (Template.for_fields([f"title^{boost}", "text"]) for boost in (2, 10))
    result = compare(record(client, index, topics, before), client, index, after)
    assert all(move.coherence > 0 and -0.3 < move.change < 0 for move in result.changes)
    assert (result.verdict, "by meaning" in result.reason) == ("worse", False)
