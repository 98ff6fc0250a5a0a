"""What the wrapper costs under the security plugin's roles, and on vector and hybrid searches.

    python -m benchmarks.speed.plugins DATA

DATA holds collections/bulk-arxiv in BEIR layout. It starts OpenSearch 2.19, and needs mvn.
"""

import json
import time
from contextlib import ExitStack
from itertools import islice

import numpy as np
from opensearchpy import OpenSearch

import qpp_search
from benchmarks.speed.bench import ENGLISH, Bench, match, parser
from tests.support.secured_node import add_user, secured_node
from tests.support.vector_site import VECTOR

WARM_UP, TIMED, EMBEDDED = 400, 150, 5000
ROLES = {
    "No limits": {},
    "Nine tenths of the documents": {"dls": json.dumps({"range": {"group": {"gt": 0}}})},
    "One field hidden": {"fls": ["~group"]},
}


def row(label, client, index, texts, body):
    """Each search is new to the wrapper, and the engine has just run it."""
    taken = []
    with qpp_search.wrap(client, deadline=None) as wrapped:
        for text in islice(texts, WARM_UP + TIMED):
            asked, times = body(text), []
            for each in (client, client, wrapped):
                started = time.perf_counter()
                with qpp_search.context(user_query=text):
                    response = each.search(index=index, body=asked)
                times.append(time.perf_counter() - started)
            if response["qpp"]["status"] == "ok":  # a text of stop words is not
                taken.append(times[1:])
    assert len(taken) >= 0.99 * (WARM_UP + TIMED)
    plain, ours = np.median(taken[WARM_UP:], axis=0)
    print(f"| {label} | {plain * 1000:.1f} | {ours / plain:.1f} |", flush=True)


def main():
    arguments = parser(__doc__).parse_args()
    draw = np.random.default_rng(arguments.seed)

    def vector():
        return draw.normal(size=VECTOR["dimension"]).round(4).tolist()

    def knn(_text):
        return {"query": {"knn": {"vector": {"vector": vector(), "k": 10}}}}

    def both(text):
        return {"query": {"bool": {"should": [match(text)["query"], knn(text)["query"]]}}}

    with secured_node(jvm_options=["-Xms2g", "-Xmx2g"]) as url, ExitStack() as stack:
        bench = Bench(arguments.data, arguments.seed, url, stack)
        texts, papers = bench.queries("bulk-arxiv"), bench.collection("bulk-arxiv").documents
        grouped = (each | {"group": n % 10} for n, each in enumerate(papers()))
        index = bench.indexed(grouped, {"number_of_shards": 2}, {"text": ENGLISH})
        print("| Search | Plain, ms | Ours over plain |\n|---|---|---|")
        for number, (label, limits) in enumerate(ROLES.items()):
            login = add_user(bench.admin, f"user{number}", **limits)
            row(label, OpenSearch(url, http_auth=login), index, texts, match)
        some = (each | {"vector": vector()} for each in islice(papers(), EMBEDDED))
        index = bench.indexed(some, {"knn": True}, {"text": ENGLISH, "vector": VECTOR})
        lean = {"_source": {"excludes": ["vector"]}}
        row("`knn`", bench.admin, index, texts, knn)
        row(
            "`knn`, with no vectors in the hits", bench.admin, index, texts, lambda t: knn(t) | lean
        )
        row("`knn` beside `match`", bench.admin, index, texts, both)


if __name__ == "__main__":
    main()
