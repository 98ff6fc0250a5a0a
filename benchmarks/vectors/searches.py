"""Runs vector and hybrid searches on the real plugins, and keeps what the wrapper found."""

import pickle
import sys
from dataclasses import dataclass
from functools import partial
from itertools import cycle

from benchmarks.accuracy.tasks import match
from benchmarks.vectors.corpus import load_corpus
from qpp_search._clients.batch_runner import observe
from qpp_search._evaluation.metrics import metric_values
from qpp_search.inputs._collection import temporary_index
from qpp_search.predictors._evidence import Evidence

_METHOD = {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"}
_MAPPINGS = {
    "properties": {
        "text": {"type": "text", "analyzer": "english"},
        "vector": {"type": "knn_vector", "dimension": 384, "method": _METHOD},
    },
}


def _knn(query, **rest):
    return {"knn": {"vector": {"vector": query.vector, "k": 30, **rest}}}


def dense(query, size=10):
    return {"query": _knn(query), "size": size}


def hybrid(query, size=10, processor="normalization-processor"):
    """By default, the mean of both sides' scores, each scaled to 0 to 1."""
    options = {"combination": {"technique": "rrf"}} if "ranker" in processor else {}
    return {
        "query": {"hybrid": {"queries": [match(query.text), _knn(query)]}},
        "search_pipeline": {"phase_results_processors": [{processor: options}]},
        "size": size,
    }


def summed(query):
    return {"query": {"bool": {"should": [match(query.text), _knn(query, boost=20)]}}}


def reordered(query):
    """As a reranker leaves them: only hits that hold a word, in the order of their vectors."""
    return {"query": {"bool": {"must": [match(query.text, boost=0.001), _knn(query)]}}}


MAIN = {"dense": dense, "hybrid": hybrid}
# Each query is also run in one of these ways, in turn.
OTHER = {
    "dense, 4 hits": partial(dense, size=4),
    "rank fusion": partial(hybrid, processor="score-ranker-processor"),
    "dense, 2 hits": partial(dense, size=2),
    "sum of scores": summed,
    "dense, 1 hit": partial(dense, size=1),
    "hybrid, 4 hits": partial(hybrid, size=4),
    "matches by vector": reordered,
}
UNWORDED = "dense, no shared word"  # the text is spelt backwards, and the vector is left as it is


@dataclass
class Found:
    evidence: Evidence
    quality: float | None  # nDCG of the page; None if the query is off topic
    source: str | None  # the collection that an off-topic query came from


def found(bench, name, model="MiniLM"):
    """By the way of searching. The other ways are run for MiniLM alone."""
    path = bench.cache / "vectors" / f"{name}-{model}.pickle"
    if not path.exists():
        corpus = load_corpus(bench.data, path.parent, name, model)
        print(f"Searching {name} with {model}", file=sys.stderr)
        plan = [(way, query, query.text) for way in MAIN for query in corpus.queries]
        if model == "MiniLM":
            plan += [(w, q, q.text) for w, q in zip(cycle(OTHER), corpus.queries, strict=False)]
            plan += [(UNWORDED, query, query.text[::-1]) for query in corpus.queries[::3]]
        path.write_bytes(pickle.dumps(_search(bench.client, corpus, plan)))
    return pickle.loads(path.read_bytes())


def _search(client, corpus, plan):
    ways, results = MAIN | OTHER | {UNWORDED: dense}, {}
    bodies = [ways[way](query) | {"stats": [text]} for way, query, text in plan]
    with temporary_index(
        client, corpus.documents, settings={"knn": True}, mappings=_MAPPINGS
    ) as index:
        observed = observe(client, index, bodies, query_text=lambda body: body["stats"][0])
        for (way, query, _), body, (_, scored) in zip(plan, bodies, observed, strict=True):
            key, metric = query.judged_as, f"nDCG@{body.get('size', 10)}"
            quality = key and metric_values(metric, {key: scored.hit_ids}, corpus.judgments)[key]
            assert scored.evidence and not scored.lacks, scored.block
            results.setdefault(way, []).append(Found(scored.evidence, quality, query.source))
    return results
