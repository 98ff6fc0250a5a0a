"""Vectors are kept by content, in memory and in a file that workers share."""

import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

import qpp_search
from qpp_search.embeddings import fill_cache
from qpp_search.errors import InputError, OptionError
from qpp_search.inputs.template import Template
from tests.support.gate_corpus import DOCUMENTS, mappings
from tests.support.texts import EMBEDDER, match

TEXT = "parcel returned by card"
SEARCH = Template.for_fields(["title", "text"])


@pytest.fixture
def articles(make_index):
    return make_index(DOCUMENTS, mappings())


@pytest.fixture
def file(tmp_path):
    return tmp_path / "my vectors?.db"


def ask(client, index, **options):
    with qpp_search.wrap(client, deadline=None, **options) as wrapped:
        block = wrapped.search(index=index, body=SEARCH.body(TEXT))["qpp"]
    assert block["status"] == "ok"
    return block["difficulty"]


def articles_among(texts):
    return [text for text in texts if any(each["text"] in text for each in DOCUMENTS)]


def stored(file):
    with closing(sqlite3.connect(file)) as store:
        return store.execute("select count(*) from vectors").fetchone()[0]


def test_a_text_is_embedded_once_and_again_when_it_changes(client, articles, watched):
    with qpp_search.wrap(client, embedder=watched, deadline=None) as wrapped:
        wrapped.search(index=articles, body=match(TEXT))
        watched.texts.clear()
        wrapped.search(index=articles, body=match(TEXT))
        wrapped.search(index=articles, body=match("parcel"))
        client.index(index=articles, id="004", body={"text": "Post the parcel."}, refresh=True)
        wrapped.search(index=articles, body=match("parcel"))
    assert watched.texts == ["parcel", "Post the parcel."]


def test_a_filled_cache_leaves_only_the_query_to_embed(client, articles, file, watched):
    options = {"embedder": EMBEDDER, "embedding_cache": file}
    assert fill_cache(client, articles, SEARCH, **options) == (20, 20)
    assert fill_cache(client, articles, SEARCH, **options) == (20, 0)
    difficulty = ask(client, articles, embedder=watched, embedding_cache=file)
    assert (TEXT in watched.texts, articles_among(watched.texts)) == (True, [])
    assert difficulty == ask(client, articles, embedder=EMBEDDER)


def test_workers_fill_the_file_for_each_other_and_keep_queries_out(client, articles, file, watched):
    def worker(_):
        return ask(client, articles, embedder=EMBEDDER, embedding_cache=file)

    with ThreadPoolExecutor(4) as pool:
        (difficulty,) = set(pool.map(worker, range(4)))
    assert ask(client, articles, embedder=watched, embedding_cache=file) == difficulty
    assert articles_among(watched.texts) == []
    assert stored(file) == len(
        client.search(index=articles, body=SEARCH.body(TEXT))["hits"]["hits"]
    )
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_another_model_does_not_get_these_vectors(client, articles, file, watched):
    ask(client, articles, embedder=EMBEDDER, embedding_cache=file)
    before = stored(file)
    ask(client, articles, embedder=lambda t: [v[::-1] for v in watched(t)], embedding_cache=file)
    assert (len(articles_among(watched.texts)), stored(file)) == (before, 2 * before)


def test_the_file_keeps_to_its_bound(client, articles, file, monkeypatch):
    monkeypatch.setattr("qpp_search._model.vector_file.MAX_VECTORS", 3)
    ask(client, articles, embedder=EMBEDDER, embedding_cache=file)
    assert stored(file) == 3
    monkeypatch.setattr("qpp_search.embeddings.MAX_VECTORS", 3)
    with pytest.raises(InputError, match="has 20 documents, and a cache holds 3"):
        fill_cache(client, articles, SEARCH, embedder=EMBEDDER, embedding_cache=file)


@pytest.mark.parametrize("spoil", ["removed", "overwritten"])
def test_a_file_that_is_lost_costs_no_verdict(client, articles, file, spoil):
    with qpp_search.wrap(client, embedder=EMBEDDER, embedding_cache=file, deadline=None) as wrapped:
        file.unlink() if spoil == "removed" else file.write_text("no database " * 99)
        block = wrapped.search(index=articles, body=SEARCH.body(TEXT))["qpp"]
    assert (block["status"], block["difficulty"]) == (
        "ok",
        ask(client, articles, embedder=EMBEDDER),
    )


def test_a_file_of_something_else_is_refused_and_left_alone(client, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("Do not lose this. " * 20)
    with closing(sqlite3.connect(orders := tmp_path / "orders.db")) as store:
        store.execute("create table orders (id)")
    for path in (notes, orders):
        before = path.read_bytes()
        with pytest.raises(OptionError, match="cannot be used"):
            qpp_search.wrap(client, embedder=EMBEDDER, embedding_cache=path)
        assert path.read_bytes() == before


def test_a_locked_file_costs_no_verdict(client, articles, file):
    expected = ask(client, articles, embedder=EMBEDDER)
    with closing(sqlite3.connect(file)) as store:
        store.execute("begin exclusive")
        assert ask(client, articles, embedder=EMBEDDER, embedding_cache=file) == expected


def test_vectors_from_another_processor_are_found(client, articles, file, watched):
    def slightly_off(texts):
        return [vector * (1 + 0.01 * np.sin(np.arange(384))) for vector in watched(texts)]

    fill_cache(client, articles, SEARCH, embedder=EMBEDDER, embedding_cache=file)
    ask(client, articles, embedder=slightly_off, embedding_cache=file)
    assert articles_among(watched.texts) == []


def test_half_of_an_emoji_is_embedded_like_any_text(client, make_index, file):
    name = make_index([], mappings())
    client.index(index=name, body=b'{"text": "parcel \\ud83d"}', refresh=True)
    assert fill_cache(client, name, SEARCH, embedder=EMBEDDER, embedding_cache=file) == (1, 1)
