"""Two tenants' articles with real embeddings, on an engine that has the k-NN plugin."""

import json
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from opensearchpy import OpenSearch

import qpp_search
from qpp_search._demo.corpus import stdlib_documents
from qpp_search._model.onnx_model import load_onnx_model
from qpp_search.testing._index import throwaway_index
from tests.support.proxy import Proxy
from tests.support.texts import EMBEDDER, ENGLISH

ARTICLES = Path(__file__).parents[2] / "examples/help_center/articles.jsonl"
METHOD = {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"}
VECTOR = {"type": "knn_vector", "dimension": 384, "method": METHOD}
OURS = {"term": {"tenant": "ours"}}
ANSWERED = ["reset my password", "track my order", "return an item for a refund"]
OFF_TOPIC = [
    "symptoms of measles in toddlers",
    "who won the battle of hastings",
    "sourdough starter",
]


@cache
def embed(text):
    (vector,) = load_onnx_model(EMBEDDER)([text])
    return (vector / (vector @ vector) ** 0.5).astype(float).round(4).tolist()


@cache
def articles():
    """The other tenant has a copy of each help article, so any search that sees it finds it."""
    help_pages = [json.loads(line) for line in ARTICLES.read_text(encoding="utf-8").splitlines()]
    texts = [f"{each['title']}. {each['text']}" for each in help_pages]
    others = [each["text"][:150] for each in stdlib_documents(["asyncio", "logging", "tarfile"])]
    made = [("ours", text) for text in texts + others[:150]] + [("theirs", text) for text in texts]
    return [
        {"_id": f"{tenant}-{n}", "tenant": tenant, "text": text, "vector": embed(text)}
        for n, (tenant, text) in enumerate(made)
    ]


def mappings(vector=VECTOR):
    return {"properties": {"text": ENGLISH, "tenant": {"type": "keyword"}, "vector": vector}}


def knn(text, field="vector", **rest):
    return {"knn": {field: {"vector": embed(text), "k": 10, **rest}}}


class Site:
    """An engine with the articles, and a proxy in front of it."""

    def __init__(self, url, stack, vector, settings):
        self.url, self._stack, self._settings = url, stack, settings
        self.admin = stack.enter_context(OpenSearch(url, timeout=60))
        self.proxy = stack.enter_context(Proxy(url))
        self.client = stack.enter_context(OpenSearch(self.proxy.url, timeout=60))
        self.index = self.make_index(articles(), mappings(vector))

    @classmethod
    @contextmanager
    def on(cls, url, vector=VECTOR, settings=None):
        with ExitStack() as stack:
            yield cls(url, stack, vector, {"knn": True} if settings is None else settings)

    def reset(self):
        self.proxy.seen.clear()
        self.proxy.rule = lambda seen: None
        return self

    def make_index(self, documents, mappings, **settings):
        made = throwaway_index(self.admin, documents, mappings, self._settings | settings)
        return self._stack.enter_context(made)

    def send(self, method, path, body=None):
        return self.admin.transport.perform_request(method, path, body=body)

    def search(self, body, text=None, index=None, options=None, **params):
        """By a newly wrapped client. `text` is what the user typed."""
        with (
            qpp_search.wrap(self.client, deadline=None, **options or {}) as wrapped,
            qpp_search.context(user_query=text),
        ):
            return wrapped.search(index=index or self.index, body=body, **params)

    def second_opinions(self):
        """Those that were sent."""
        return [seen for seen in self.proxy.extras("_search") if b'"size":50,' in seen.body]

    def tenants_seen(self):
        """Whose documents the one second opinion found."""
        (seen,) = self.second_opinions()
        hits = self.send("POST", seen.path, seen.json)["hits"]["hits"]
        return {hit["_id"].partition("-")[0] for hit in hits}


def outcome(response):
    """Its reason's code, and whether it is hard."""
    block = response["qpp"]
    return block["reason"] and block["reason"]["code"], block["hard"]
