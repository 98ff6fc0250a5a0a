"""The search never waits for the embedder past its deadline."""

import subprocess
import sys
import threading
import time

import qpp_search
from tests.support.texts import EMBEDDER, match

BODY = match("read the lines of a file")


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


def test_new_hits_cost_background_mode_no_verdict(client, index, watched):
    records = []
    watched.open.clear()
    options = {"mode": "background", "embedder": watched, "on_prediction": records.append}
    with qpp_search.wrap(client, **options) as wrapped:

        def search():
            wrapped.search(index=index, body=BODY)
            return records[-1]["qpp"] if records else {"reason": None}

        block = until(search, "embedding_pending")
    assert block["difficulty"] is not None


def test_a_client_for_each_search_shares_the_vectors_and_the_threads(client, index, watched):
    for count in range(10):
        with qpp_search.wrap(client, embedder=watched, deadline=None) as wrapped:
            watched.texts.clear()
            wrapped.search(index=index, body=BODY)
        assert bool(watched.texts) == (count == 0)
    assert sum(thread.name.startswith("qpp-embed") for thread in threading.enumerate()) <= 4


def test_a_program_may_end_while_the_embedder_works(engine_url, index):
    code = f"""
import qpp_search
from opensearchpy import OpenSearch
client = qpp_search.wrap(OpenSearch({engine_url!r}), embedder={EMBEDDER!r}, deadline=0.05)
for text in ("file", "string", "socket", "class", "value", "list"):
    client.search(index={index!r}, body={{"query": {{"match": {{"text": text}}}}}})
"""
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, check=False)
    assert ended.returncode == 0, ended.stderr
