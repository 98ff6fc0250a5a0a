"""How far past the plain search and the deadline a search runs when an extra request fails.

python -m benchmarks.reliability.faults
"""

import time

from opensearchpy import OpenSearch

import qpp_search
from qpp_search.launcher import start_engine
from qpp_search.testing._index import throwaway_index
from tests.support.libraries import CLASSES, Library
from tests.support.proxy import FAULTS, Proxy
from tests.support.texts import MAPPINGS, QUERIES, documents, match

DEADLINE = 0.2


def timed(library, client, index):
    started = time.perf_counter()
    library.search(client, index, match(QUERIES[0]))
    return time.perf_counter() - started


def overruns(library, proxy, index, fault):
    """Spoils each extra request of a first search in turn, and then all of them."""
    proxy.spoil(None)
    proxy.seen.clear()
    timed(library, library.wrap(), index)
    for victim in [*{(seen.path, seen.body) for seen in proxy.extras()}, None]:
        proxy.rule = lambda s, v=victim: (
            fault if s.extra and v in (None, (s.path, s.body)) else None
        )
        plain = timed(library, library.plain, index)
        # A new client each time, since the wraps of one would back off together.
        library.opened.append(qpp_search.wrap(library.client(), deadline=DEADLINE))
        yield timed(library, library.opened[-1], index) - plain - DEADLINE


def main():
    with (
        start_engine() as url,
        throwaway_index(OpenSearch(url), documents(), MAPPINGS, {"number_of_shards": 2}) as index,
    ):
        for kind in CLASSES:
            with Proxy(url) as proxy:
                library = Library(kind, proxy.url)
                late = [each for fault in FAULTS for each in overruns(library, proxy, index, fault)]
                library.close()
            print(
                f"{kind}: {len(late)} faults, none failed, at most {max(late) * 1000:.0f} ms over"
            )


if __name__ == "__main__":
    main()
