"""Times a search with an embedder and with a judge, taking turns on each query.

python -m benchmarks.speed.models COLLECTION [--url URL]
"""

import argparse
import random
import tempfile
import time
from collections import defaultdict
from itertools import islice
from pathlib import Path

import numpy as np
from opensearchpy import OpenSearch

import qpp_search
from benchmarks.accuracy.data import EMBEDDER, JUDGE
from qpp_search._model.embedder import _remembered
from qpp_search.embeddings import fill_cache
from qpp_search.inputs._collection import read_collection, temporary_index
from qpp_search.inputs.template import Template

SEARCH = Template.for_fields(["text"])


def timed(client, index, text):
    started = time.perf_counter()
    response = client.search(index=index, body=SEARCH.body(text))
    assert response.get("qpp", {"status": "ok"})["status"] == "ok", response["qpp"]
    return time.perf_counter() - started


def measure(plain, index, texts, file):
    def wrap(**options):
        return qpp_search.wrap(plain, deadline=None, **options)

    lexical, judged = wrap(), wrap(judge=JUDGE)
    taken = defaultdict(list)
    for text in texts:
        # An embedder of its own for each query, so that no document's vector is in memory.
        _remembered.cache_clear()
        from_file, cold = wrap(embedder=EMBEDDER, embedding_cache=file), wrap(embedder=EMBEDDER)
        for client in (lexical, judged):  # another body, so that the prediction is not remembered
            client.search(index=index, body=SEARCH.body(text) | {"explain": False})
        for client in (from_file, cold):
            client.search(index=index, body=SEARCH.body("zzqq"))
        turns = [
            ("The plain search", plain, text),
            ("Lexical, with its documents cached", lexical, text),
            ("Embedder, with nothing cached", cold, text),
            ("Embedder, with new hits whose vectors are in the file", from_file, text),
            ("Embedder, with a new query and its hits in memory", from_file, f"{text}?"),
            ("Judge", judged, text),
        ]
        for row, client, asked in turns:
            taken[row].append(timed(client, index, asked))
    return {row: np.median(times) for row, times in taken.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("collection", type=Path)
    parser.add_argument("--url", default="http://localhost:9200")
    parser.add_argument("--documents", type=int, default=3000)
    parser.add_argument("--queries", type=int, default=60)
    arguments = parser.parse_args()
    plain, collection = OpenSearch(arguments.url), read_collection(arguments.collection)
    documents = list(islice(collection.documents(), arguments.documents))
    draw = random.Random(1)
    openings = (each["text"].split() for each in draw.sample(documents, arguments.queries))
    texts = [" ".join(words[: draw.randint(2, 6)]) for words in openings]
    with temporary_index(plain, documents) as index, tempfile.TemporaryDirectory() as folder:
        file, started = Path(folder) / "vectors.db", time.perf_counter()
        filled = fill_cache(plain, index, SEARCH, embedder=EMBEDDER, embedding_cache=file)
        print(
            f"Filled {filled.documents / (time.perf_counter() - started):.0f} documents a second."
        )
        medians = measure(plain, index, texts, file)
    print("\n| Search | Median, ms | The judge's time over it |\n|---|---|---|")
    for row, seconds in medians.items():
        print(f"| {row} | {seconds * 1000:.1f} | {medians['Judge'] / seconds:.1f} |")


if __name__ == "__main__":
    main()
