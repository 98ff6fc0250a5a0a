"""Dense retrieval for the gate's benchmark, on an engine that has no k-NN plugin.

The nearest documents are found here, by exact cosine, and the engine is asked for those.
"""

from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.gate.changes import TEXT, Setup
from benchmarks.vectors.corpus import minilm

LARGEST = 2_000_000  # characters; more take minutes to embed on a CPU
CANDIDATES = 50
# The dense side's weight, and whether ranks are fused instead of scores scaled to 0 to 1.
FUSIONS = {"dense": (1, False), "rrf": (0.5, True), "half": (0.5, False), "most": (0.7, False)}


def similarities(task, cache: Path):
    """The cosine of each query (row) and document (column), kept on disk."""
    path = cache / f"{task.name}-cosines.npy"
    if not path.exists():
        texts = [f"{source['title']} {source['text']}" for source in task.documents.values()]
        batches = (np.array(minilm(each, "")) for each in (list(task.queries.values()), texts))
        queries, documents = (
            rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in batches
        )
        cache.mkdir(parents=True, exist_ok=True)
        np.save(path, queries @ documents.T)
    return np.load(path)


def semantic_setups(client, task, index, cache):
    """The setups by name, and for the query that each sends, one that the engine can answer."""
    size = sum(len(source["text"]) for source in task.documents.values())
    if task.analyzer != "english" or size > LARGEST or len(task.documents) < 100:
        return {}, {}
    setups, stand_ins, ids = {}, {}, list(task.documents)
    for text, cosines in zip(task.queries.values(), similarities(task, cache), strict=True):
        dense = [(ids[at], float(cosines[at])) for at in np.argsort(-cosines)[:CANDIDATES]]
        body = {"query": {"match": {"plain": text}}, "size": CANDIDATES, "_source": False}
        hits = client.search(index=index, body=body)["hits"]["hits"]
        lexical = [(hit["_id"], hit["_score"]) for hit in hits]
        for name, fusion in FUSIONS.items():
            pinned = [
                {"constant_score": {"filter": {"ids": {"values": [key]}}, "boost": score}}
                for key, score in _fused(lexical, dense, *fusion)
            ]
            setup = Setup("semantic", index, {"neural": {name: {"query_text": TEXT}}})
            setups[f"semantic {name}"] = setup
            stand_ins[str(setup.template.body(text)["query"])] = {"bool": {"should": pinned}}
    return setups, stand_ins


def _fused(lexical, dense, weight, by_rank):
    scores = Counter()
    for ranking, share in ((lexical, 1 - weight), (dense, weight)):
        for rank, (key, score) in enumerate(ranking, 1):
            low, high = ranking[-1][1], ranking[0][1]
            scaled = 1 / (60 + rank) if by_rank else (score - low) / (high - low + 1e-9)
            scores[key] += share * scaled
    return scores.most_common(20)
