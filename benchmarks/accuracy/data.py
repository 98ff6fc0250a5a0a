"""Runs the tasks' searches once, and keeps what they found in a cache folder."""

import argparse
import hashlib
import pickle
import sqlite3
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from opensearchpy import OpenSearch

from benchmarks.accuracy.tasks import (
    DERIVED,
    FIFTEEN,
    LONG,
    TESTED,
    UNTOUCHED,
    UNUSUAL,
    Search,
    load_task,
    searches,
)
from qpp_search._clients.batch_runner import observe
from qpp_search._evaluation.metrics import metric_values, run_values
from qpp_search._model.judge import load_judge
from qpp_search._training.examples import RANGE_DEPTHS, Example
from qpp_search.inputs._collection import temporary_index
from qpp_search.inputs._judgments import read_judgments
from qpp_search.inputs._runs import read_run
from qpp_search.predictors._evidence import Evidence
from qpp_search.predictors.definition import Needs

METRIC = "nDCG@10"
JUDGE = "cross-encoder/ms-marco-MiniLM-L6-v2"
TASKS = (*FIFTEEN, LONG, *DERIVED)
DEEP_VECTORS = 40  # judged queries of each task whose top 100 vectors are read, for the ranges


@dataclass
class Found:
    search: Search
    evidence: Evidence
    hits: list[str]
    quality: float | None  # the metric, if the search has judgments
    example: Example | None = None


class CachedJudge:
    """The product's cross-encoder, with its scores kept on disk."""

    def __init__(self, path: Path):
        self._store = sqlite3.connect(path, timeout=60, check_same_thread=False)
        self._store.execute("pragma synchronous = off")
        self._store.execute("create table if not exists scores (pair blob primary key, score real)")
        self._lock = threading.Lock()

    def __call__(self, query, texts):
        pairs = (f"{' '.join(query.split())}\n{' '.join(text.split())}" for text in texts)
        keys = [hashlib.sha1(pair.encode()).digest() for pair in pairs]
        with self._lock, self._store:
            new = {key: text for key, text in zip(keys, texts, strict=True) if not self._row(key)}
            if new:
                rows = list(zip(new, load_judge(JUDGE)(query, list(new.values())), strict=True))
                self._store.executemany("insert or replace into scores values (?, ?)", rows)
            return [self._row(key)[0] for key in keys]

    def _row(self, key):
        return self._store.execute("select score from scores where pair = ?", (key,)).fetchone()


class Workbench:
    def __init__(self, arguments):
        self.data, self.cache = arguments.data, arguments.cache
        self.cache.mkdir(parents=True, exist_ok=True)
        self.client = OpenSearch(arguments.url, timeout=120)
        self.judge = None if arguments.no_judge else CachedJudge(self.cache / "judge.sqlite")

    @contextmanager
    def index(self, task):
        documents = ({"_id": key, "text": text} for key, text in task.documents.items())
        analyzer = UNUSUAL.get(task.name, "english")
        with temporary_index(self.client, documents, analyzer=analyzer) as name:
            yield name

    def found(self, name) -> dict[str, list[Found]]:
        """What each kind of search found on a task."""
        path = self.cache / f"{name}.pickle"
        if not path.exists():
            path.write_bytes(pickle.dumps(self._search(name)))
        documents, kinds = pickle.loads(path.read_bytes())
        for kind, items in kinds.items():
            for place, item in enumerate(items):
                if self.judge and item.hits and place < judged_count(name, kind):
                    texts = [documents[key] for key in item.hits]
                    item.evidence.judge_scores = np.array(self.judge(item.search.text, texts))
                deep = kind == "judged" and place < DEEP_VECTORS
                item.example = Example.of(item.evidence, RANGE_DEPTHS if deep else [10])
        return kinds

    def runs(self):
        """For each TREC run: its name, and each query's example and metric."""
        for folder in sorted((self.data / "runs").iterdir()):
            run = read_run(folder / "run.txt.gz")
            quality = run_values(METRIC, run, read_judgments(folder / "qrels.txt.gz"))
            scores = (np.sort(list(run[query].values()))[::-1] for query in quality)
            yield (
                folder.name,
                [Example.of(Evidence(row), []) for row in scores],
                list(quality.values()),
            )

    def _search(self, name):
        print(f"Searching {name}", file=sys.stderr)
        task = load_task(self.data, name)
        kinds = {}
        with self.index(task) as index:
            for kind, items in searches(self.data, task).items():
                deep = DEEP_VECTORS if kind == "judged" else 0
                kinds[kind] = [
                    *self._observe(task, index, items[:deep], Needs(documents=100)),
                    *self._observe(task, index, items[deep:], Needs()),
                ]
        return task.documents, kinds

    def _observe(self, task, index, items, needs):
        bodies = ({"query": item.query, "size": 10} for item in items)
        observed = observe(self.client, index, bodies, needs=needs)
        for item, (_, prediction) in zip(items, observed, strict=True):
            assert prediction.block["status"] == "ok", prediction.block
            hits = prediction.hit_ids
            yield Found(item, prediction.evidence, hits, quality_of(task, item, hits))


def quality_of(task, search, hits):
    if search.judged_as is None:
        return None
    return metric_values(METRIC, {search.judged_as: hits}, task.judgments)[search.judged_as]


def judged_count(name, kind):
    """How many searches of a kind the judge reads. It takes a third of a second for each."""
    if name in FIFTEEN:
        some = {"judged": TESTED, "removed": 30, "off_topic": 20, "gibberish": 5}
        return some.get(kind, 5 if kind in ("title", "rare", "broad") else 0)
    return TESTED if name in (*UNTOUCHED, "stdlib") else 60 if name in UNUSUAL else 0


def parser(description):
    options = argparse.ArgumentParser(description=description)
    options.add_argument("data", type=Path, help="a folder that holds collections/ and runs/")
    options.add_argument("--url", default="http://localhost:9200")
    options.add_argument("--cache", type=Path, default=Path(".accuracy_cache"))
    options.add_argument("--no-judge", action="store_true", help="leave out the cross-encoder")
    return options
