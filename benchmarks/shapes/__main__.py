"""Compares the verdict under each shape of mapping and query with that under a plain `match`."""

import argparse
import re
import sys
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from opensearchpy import OpenSearch, helpers

import qpp_search
from benchmarks.shapes.collection import load
from benchmarks.shapes.frameworks import FRAMEWORKS
from benchmarks.shapes.patterns import PATTERNS
from benchmarks.shapes.shape import Shape, index_body, text_field, whole_text
from qpp_search._evaluation.metrics import metric_values
from qpp_search._evaluation.statistics import agreement

COLLECTIONS = ("crowdflower", "dbpedia-names", "scifact", "cosqa", "squad-dev")
GOOD = 0.5  # nDCG@10
PLAIN = Shape(
    "A plain `match`",
    "",
    index_body({"text": text_field("english")}),
    lambda item: [{"_id": item.id, "text": whole_text(item)}],
    lambda text: {"query": {"match": {"text": text}}},
)
SHAPES = [PLAIN, *FRAMEWORKS, *PATTERNS]


class Outcome(NamedTuple):
    """What the wrapper made of one search."""

    difficulty: float | None
    hard: bool | None
    has_text: bool  # the log holds the typed words, in order, and no others
    quality: float | None  # None if it is off topic


@contextmanager
def indexed(client, shape, collection):
    name = "qpp-search-shapes"
    settings = shape.index["settings"] | {"number_of_shards": 1, "number_of_replicas": 0}
    client.indices.create(index=name, body=shape.index | {"settings": settings})
    try:
        actions = (action for item in collection.items for action in shape.documents(item))
        helpers.bulk(client, actions, index=name)
        client.indices.refresh(index=name)
        yield name
    finally:
        client.indices.delete(index=name)


def outcomes(client, index, shape, collection):
    records = []
    with qpp_search.wrap(
        client, deadline=None, mask=False, on_prediction=records.append
    ) as wrapped:
        for key, text in [*collection.queries.items(), *((None, t) for t in collection.off_topic)]:
            block = wrapped.search(index=index, body=shape.body(text))["qpp"]
            hits, logged = records[-1]["query_response_hit_ids"], records[-1]["user_query"]
            quality = key and metric_values("nDCG@10", {key: hits}, collection.judgments)[key]
            has_text = words(logged or "") == words(text)
            yield Outcome(block["difficulty"], block["hard"], has_text, quality)


def words(text):
    """Frameworks change case, punctuation and spacing before we see the text."""
    return re.findall(r"[^\W_]+", text.casefold())


def figures(runs):
    """Tau is the mean over the collections, and the shares are pooled."""
    taus = []
    for run in runs:
        judged = [each for each in run if each.quality is not None]
        pairs = [each.difficulty for each in judged], [each.quality for each in judged]
        taus.append(-(agreement(*pairs, resamples=0).values["kendall"] or 0))
    pooled = [each for run in runs for each in run]
    good = [each for each in pooled if (each.quality or 0) >= GOOD]
    return (
        fmean(taus),
        fmean(each.hard is True for each in good),
        fmean(each.hard is True for each in pooled if each.quality is None),
        fmean(each.has_text for each in pooled),
        fmean(each.hard is not None for each in pooled),
        fmean(each.quality for each in pooled if each.quality is not None),
    )


def print_table(runs):
    print("| Shape | τ | Good flagged | Off-topic flagged | Text right | Verdicts | nDCG@10 |")
    print("|---" * 7 + "|")
    for name, each in runs.items():
        tau, *shares, quality = figures(each)
        cells = [f"{tau:.3f}", *(f"{share:.1%}" for share in shares), f"{quality:.2f}"]
        print(
            f"| {name} | {' | '.join(cell.replace('0.', '.', '%' not in cell) for cell in cells)} |"
        )


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path, help="a folder that holds collections/")
    options.add_argument("--url", default="http://localhost:9200")
    options.add_argument("--collections", nargs="+", default=COLLECTIONS)
    options.add_argument("--shapes", default="", help="only those whose name matches this pattern")
    arguments = options.parse_args()
    client = OpenSearch(arguments.url, timeout=120)
    shapes = [s for s in SHAPES if s is PLAIN or re.search(arguments.shapes, s.name)]
    runs = {shape.name: [] for shape in shapes}
    for name in arguments.collections:
        others = [other for other in arguments.collections if other != name]
        collection = load(arguments.data, name, others)
        for shape in shapes:
            print(f"{name}: {shape.name}", file=sys.stderr)
            with indexed(client, shape, collection) as index:
                runs[shape.name].append(list(outcomes(client, index, shape, collection)))
    print_table(runs)


if __name__ == "__main__":
    main()
