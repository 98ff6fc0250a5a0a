"""The search never waits for the embedder past its deadline."""

import time

import pytest

import qpp_search
from tests.support.libraries import CLASSES, Library
from tests.support.proxy import Proxy
from tests.support.texts import EMBEDDER, match

BODY = match("read the lines of a file")


@pytest.fixture
def proxy(engine_url):
    with Proxy(engine_url) as server:
        yield server


@pytest.fixture(params=CLASSES)
def library(request, proxy):
    made = Library(request.param, proxy.url)
    yield made
    made.close()


def until(search, code):
    """On a busy machine, other requests may miss the deadline first."""
    for _ in range(200):
        block = search()
        if (block["reason"] or {}).get("code") == code:
            return block
        time.sleep(0.05)
    raise AssertionError(block)


def test_the_lexical_verdict_stands_until_the_vectors_are_there(library, index, watched):
    def difficulty(**options):
        return library.search(library.wrap(**options), index, BODY)["qpp"]["difficulty"]

    watched.open.clear()  # a search that waited for the model would never return
    hurried = library.wrap(embedder=watched, deadline=0.2)

    def search():
        return library.search(hurried, index, BODY)["qpp"]

    early = until(search, "embedding_pending")
    assert (early["status"], early["difficulty"]) == ("partial", difficulty())
    watched.open.set()
    assert until(search, None)["difficulty"] == difficulty(embedder=EMBEDDER)


def test_background_mode_logs_the_verdict_with_meaning(client, index):
    records = []
    options = {"embedder": EMBEDDER, "deadline": None, "on_prediction": records.append}
    for mode in ("inline", "background"):
        with qpp_search.wrap(client, mode=mode, **options) as wrapped:
            wrapped.search(index=index, body=BODY)
    inline, background = (record["qpp"] for record in records)
    assert (background["status"], background["difficulty"]) == ("ok", inline["difficulty"])


def test_a_search_with_cached_hits_adds_one_request_for_the_embedder(library, proxy, index):
    counts = []
    for wrapped in (library.wrap(), library.wrap(embedder=EMBEDDER)):
        library.search(wrapped, index, BODY)
        before = len(proxy.extras())
        library.search(wrapped, index, BODY)
        counts.append(len(proxy.extras()) - before)
    assert counts[1] <= counts[0] + 1
    assert not proxy.extras("_mget")
