"""A seeded corpus with topics, and what the predictors should be on it, worked out naively."""

import math
import random
import statistics
from collections import Counter
from itertools import combinations

import pytest

TOPICS = [
    ["wings", "flutter", "lifting", "airfoil", "stalls", "vortex", "drag", "aileron"],
    ["engines", "turbine", "fuel", "thrust", "nozzle", "burning", "compressor", "exhaust"],
    ["houses", "universities", "students", "teaching", "lectures", "library", "degrees", "campus"],
    ["rivers", "flooding", "banks", "fishing", "bridges", "rainfall", "valley", "boats"],
]
COMMON = ["report", "study", "results", "method"] + [f"word{n}x" for n in range(300)]
EMBEDDER = "Xenova/all-MiniLM-L6-v2"
ENGLISH = {"type": "text", "analyzer": "english"}
MAPPINGS = {"properties": {"text": ENGLISH, "kind": {"type": "keyword"}, "n": {"type": "long"}}}
QUERIES = ["wing flutter report", "turbines burning fuel", "university houses", "river study"]


def documents(count=300, seed=1):
    rng = random.Random(seed)
    weights = [1 / (rank + 2) for rank in range(len(COMMON))]
    made = []
    for n in range(count):
        words = rng.choices(rng.choice(TOPICS), k=rng.randint(2, 14))
        # Lengths under 40 are exact in the engine's norms, and they vary, so few scores tie.
        words += rng.choices(COMMON, weights, k=rng.randint(4, 25))
        made.append({"_id": str(n), "text": " ".join(words), "kind": f"k{n % 3}", "n": n})
    return made


def match(text, field="text", **rest):
    return {"query": {"match": {field: text}}, **rest}


def values(response):
    """The parts of a block that depend on the search alone."""
    block = response["qpp"]
    verdict = {key: block[key] for key in ("status", "difficulty")}
    return verdict | {"signals": " ".join(block["signals"])} | block["predictors"]


def same_values(response):
    return pytest.approx(values(response), abs=1e-5)


def expected_values(scores, top_counts, corpus_counts):
    """From the top 100 scores, and term counts for the top ten and for the whole corpus."""
    holding = [counts for counts in corpus_counts if counts]
    df = Counter(term for counts in holding for term in counts)
    vectors = [
        {t: tf * math.log(1 + (len(holding) - df[t] + 0.5) / (df[t] + 0.5)) for t, tf in c.items()}
        for c in top_counts
        if c
    ]
    bars = merges(vectors)
    return {
        "sigma@100": statistics.pstdev(scores[:100]),
        "phm1@10": bars[-1],
        "phmvar@10": statistics.pvariance([b - a for a, b in zip([0, *bars], bars, strict=False)]),
    }


def merges(vectors):
    """Kruskal's algorithm on cosine distances between dicts."""

    def distance(a, b):
        product = sum(weight * b.get(term, 0) for term, weight in a.items())
        return 1 - product / math.hypot(*a.values()) / math.hypot(*b.values())

    group, bars = list(range(len(vectors))), []
    pairs = combinations(range(len(vectors)), 2)
    for length, i, j in sorted((distance(vectors[i], vectors[j]), i, j) for i, j in pairs):
        if group[i] != group[j]:
            old, new = group[i], group[j]
            group = [new if g == old else g for g in group]
            bars.append(length)
    return bars
