"""Searches each collection once, and keeps every query's page in a cache folder."""

import pickle
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.accuracy.data import METRIC
from benchmarks.accuracy.tasks import UNUSUAL, load_task
from qpp_search._evaluation.metrics import metric_values
from qpp_search._evaluation.runner import QueryRunner
from qpp_search._training.collecting import collect
from qpp_search._training.examples import Example
from qpp_search.inputs._collection import temporary_index
from qpp_search.inputs.template import Template


@dataclass
class JudgedPage:
    text: str
    example: Example
    hits: list[str]
    grades: list[float]  # of the hits, as shares of the collection's highest grade
    quality: float


def judged_pages(client, data: Path, cache: Path, name: str) -> list[JudgedPage]:
    path = cache / f"{name}.pickle"
    if not path.exists():
        print(f"Searching {name}", file=sys.stderr)
        cache.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(_search(client, data, name)))
    return list(map(_full_view_only, pickle.loads(path.read_bytes())))


def _full_view_only(page):
    """That is the view that serves these searches, and each other one would take as long to fit."""
    example = replace(page.example, features={"full": page.example.features["full"]})
    return replace(page, example=example)


def _search(client, data, name):
    task = load_task(data, name)
    documents = ({"_id": key, "text": text} for key, text in task.documents.items())
    # Queries that differ only in case would be one query in a log.
    distinct = {" ".join(text.casefold().split()): key for key, text in task.queries.items()}
    texts = {key: task.queries[key] for key in distinct.values()}
    with temporary_index(client, documents, analyzer=UNUSUAL.get(name, "english")) as index:
        found = collect(QueryRunner(client, index, Template.for_fields(["text"])), texts)
    quality = metric_values(METRIC, found.rankings, task.judgments)
    highest = max(max(grades.values()) for grades in task.judgments.values())
    return [
        JudgedPage(
            texts[key],
            replace(example, scores=example.scores[:0]),
            found.rankings[key],
            [max(task.judgments[key].get(hit, 0), 0) / highest for hit in found.rankings[key]],
            quality[key],
        )
        for key, example in found.examples.items()
        if example.features
    ]
