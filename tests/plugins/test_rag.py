"""The recipes of docs/frameworks.md and the RAG example, with the real frameworks and plugin."""

import asyncio
import re
import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import qpp_search
from qpp_search._scoring.options import DEFAULTS
from tests.support.vector_site import ANSWERED, OFF_TOPIC, VECTOR, articles, embed

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore::DeprecationWarning")]
ROOT = Path(__file__).parents[2]
QUESTIONS = [*ANSWERED, *OFF_TOPIC] * 3
EXPECTED = [(True, "ok", question in OFF_TOPIC) for question in QUESTIONS]


@pytest.fixture
def recipes(monkeypatch):
    monkeypatch.setenv("HAYSTACK_TELEMETRY_ENABLED", "False")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    for defaults in (qpp_search.wrap.__kwdefaults__, DEFAULTS):  # the machine may be busy
        monkeypatch.setitem(defaults, "deadline", None)
    names, page = {}, (ROOT / "docs/frameworks.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    return names


def indexed(site, text, vector, **rest):
    """Our articles, under a framework's names for the fields."""
    ours = (each for each in articles() if each["tenant"] == "ours")
    documents = [{text: each["text"], vector: each["vector"], **rest} for each in ours]
    return site.make_index(documents, {"properties": {text: {"type": "text"}, vector: VECTOR}})


def outcomes(answers):
    return [(bool(documents), block["status"], block["hard"]) for documents, block in answers]


def in_threads(recipes, retrieve):
    with ThreadPoolExecutor(6) as pool:
        return outcomes(pool.map(lambda question: recipes["ask"](retrieve, question), QUESTIONS))


def in_tasks(recipes, retrieve):
    async def ask_all():
        return await asyncio.gather(*(recipes["ask_async"](retrieve, each) for each in QUESTIONS))

    return outcomes(asyncio.run(ask_all()))


def test_langchain(knn_site, recipes):
    from langchain_community.vectorstores import OpenSearchVectorSearch
    from langchain_core.embeddings import Embeddings

    class MiniLM(Embeddings):
        embed_query, embed_documents = staticmethod(embed), None

    index = indexed(knn_site, "text", "vector_field", metadata={"source": "help"})
    store = OpenSearchVectorSearch(knn_site.url, index, MiniLM())
    retriever = recipes["langchain_retriever"](store)
    assert in_threads(recipes, retriever.invoke) == EXPECTED
    assert in_tasks(recipes, retriever.ainvoke) == EXPECTED


def test_llama_index(knn_site, recipes):
    from llama_index.core.embeddings import MockEmbedding

    class MiniLM(MockEmbedding):
        def _get_query_embedding(self, query):
            return embed(query)

        async def _aget_query_embedding(self, query):
            return embed(query)

    index = indexed(knn_site, "content", "embedding", metadata={"source": "help"})
    retriever = recipes["llama_index_retriever"](knn_site.url, index, MiniLM(384), 384)
    assert in_threads(recipes, retriever.retrieve) == EXPECTED
    assert in_tasks(recipes, retriever.aretrieve) == EXPECTED


def test_haystack(knn_site, recipes):
    from haystack import component

    @component
    class MiniLM:
        @component.output_types(embedding=list[float])
        def run(self, text: str):
            return {"embedding": embed(text)}

    index = indexed(knn_site, "content", "embedding")
    assert (
        in_threads(recipes, recipes["haystack_retrieve"](knn_site.url, index, MiniLM())) == EXPECTED
    )


def test_the_example_declines_what_the_articles_do_not_answer(knn_site):
    example = runpy.run_path(str(ROOT / "examples/rag/assistant.py"))
    index = indexed(knn_site, "text", "vector")
    assistant = example["Assistant"](knn_site.admin, index, embed, lambda _, passages: passages[0])
    assert "password" in assistant.answer(ANSWERED[0])
    assert {assistant.answer(question) for question in OFF_TOPIC} == {example["DECLINED"]}
    assistant.client.close()
