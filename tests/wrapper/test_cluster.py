"""A real two-node cluster loses a node under load."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import pytest
from opensearchpy import OpenSearch

import qpp_search
from qpp_search.launcher import start_node
from qpp_search.testing._index import throwaway_index
from tests.support.texts import MAPPINGS, QUERIES, documents, match

pytestmark = pytest.mark.slow


def test_the_wrapped_client_fails_no_more_searches_than_the_plain_one():
    copies = {"number_of_shards": 2, "number_of_replicas": 1}
    with (
        start_node() as first,
        start_node(join=first) as second,
        throwaway_index(admin := OpenSearch(first.url), documents(), MAPPINGS, copies) as index,
    ):
        admin.cluster.health(index=index, wait_for_status="green", request_timeout=60)
        hosts = [first.url, second.url]
        clients = {"plain": OpenSearch(hosts), "wrapped": qpp_search.wrap(OpenSearch(hosts))}
        outcomes = {name: Counter() for name in clients}
        loaded, dying, killed = threading.Barrier(5), threading.Event(), threading.Event()

        def search(name):
            after = 0
            for number, text in zip(range(20_000), cycle(QUERIES)):
                if number == 20:
                    loaded.wait(120)
                began_after = killed.is_set()
                try:
                    response = clients[name].search(index=index, body=match(text))
                    outcome = response.get("qpp", {"status": "ok"})["status"]
                except Exception:
                    # Which client has a search on the node as it dies is a matter of luck.
                    outcome = "cut off" if dying.is_set() and not began_after else "failed"
                outcomes[name][outcome] += 1
                after += killed.is_set() and outcome == "ok"
                if after == 30:
                    return True
            return False

        with ThreadPoolExecutor(4) as pool:
            recovered = pool.map(search, [*clients] * 2)
            loaded.wait(120)
            dying.set()
            second.kill()
            killed.set()
            assert all(recovered)
    assert outcomes["wrapped"]["failed"] <= outcomes["plain"]["failed"]
