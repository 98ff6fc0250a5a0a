"""Runs the tasks' searches once, and keeps what they found in a cache folder."""

import argparse
import hashlib
import pickle
import sqlite3
import sys
import threading
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from opensearchpy import OpenSearch

from benchmarks.accuracy.tasks import (
    DERIVED,
    FIFTEEN,
    LONG,
    TESTED,
    TRAINED,
    UNANSWERABLE,
    UNTOUCHED,
    UNUSUAL,
    Search,
    load_task,
    searches,
)
from benchmarks.shapes.collection import indexed, load
from benchmarks.shapes.frameworks import FRAMEWORKS
from benchmarks.shapes.patterns import PATTERNS
from qpp_search._clients.batch_runner import observe
from qpp_search._evaluation.metrics import metric_values, run_values
from qpp_search._model.familiarity import suits
from qpp_search._model.features.group import TOP
from qpp_search._model.features.meaning import EMBEDDED
from qpp_search._model.judge import load_judge
from qpp_search._scoring.embedding import Patience
from qpp_search._scoring.options import Options
from qpp_search._training.examples import RANGE_DEPTHS, Example
from qpp_search.inputs._collection import temporary_index
from qpp_search.inputs._judgments import read_judgments
from qpp_search.inputs._runs import read_run
from qpp_search.predictors._evidence import Documents, Evidence
from qpp_search.predictors.definition import Needs

METRIC = "nDCG@10"
JUDGE = "cross-encoder/ms-marco-MiniLM-L6-v2"
EMBEDDER = "Xenova/all-MiniLM-L6-v2"
TASKS = (*FIFTEEN, LONG, *DERIVED)
TRAINING_SHAPES = ("Wagtail", "ElasticPress", "Magento 2", "trigrams", "storefront")
SHAPED_QUERIES = 120
_CELLS = ("rows", "terms", "counts", "idf", "background")
DEEP_VECTORS = 40  # judged queries of each task whose top 100 vectors are read, for the ranges


@dataclass
class Found:
    search: Search
    evidence: Evidence
    hits: list[str]  # the top 30
    quality: float | None  # the metric, if the search has judgments
    example: Example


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

    def pieces(self, text):
        return load_judge(JUDGE).pieces(text)

    def _row(self, key):
        return self._store.execute("select score from scores where pair = ?", (key,)).fetchone()


class Workbench:
    def __init__(self, arguments, lexical=False):
        """With `lexical`, no language model reads the hits, which saves most of the time."""
        self.data, self._lexical = arguments.data, lexical
        self.cache = arguments.cache / "lexical" if lexical else arguments.cache
        self.cache.mkdir(parents=True, exist_ok=True)
        self.client = OpenSearch(arguments.url, timeout=120)
        self.judge = CachedJudge(self.cache / "judge.sqlite")
        self.models = {  # the keywords of `wrap` that bring in each
            "judge": {"judge": self.judge},
            "embedder": {"embedder": EMBEDDER, "embedding_cache": self.cache / "vectors.sqlite"},
        }

    @contextmanager
    def index(self, task):
        documents = ({"_id": key, "text": text} for key, text in task.documents.items())
        analyzer = UNUSUAL.get(task.name, "english")
        with temporary_index(self.client, documents, analyzer=analyzer) as name:
            yield name

    def found(self, name) -> dict[str, list[Found]]:
        """What each kind of search found on a task."""
        return self._cached(name, self._search)

    def shaped(self, name) -> dict[str, list[Found]]:
        """The same, for judged and off-topic queries under several shapes of search."""
        return self._cached(name, self._search_in_shapes)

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

    def _cached(self, name, make):
        path = self.cache / f"{name}{make.__name__}.pickle"
        if not path.exists():
            print(f"Searching {name}", file=sys.stderr)
            path.write_bytes(pickle.dumps(make(name)))
        return pickle.loads(path.read_bytes())

    def _search(self, name):
        task = load_task(self.data, name)
        embedding = Options({} if self._lexical else self.models["embedder"]).embedding
        kinds = defaultdict(list)
        with self.index(task) as index:
            for kind, items in searches(self.data, task).items():
                deep = DEEP_VECTORS if kind == "judged" and name in TASKS else 0
                observed = chain(
                    self._observe(index, items[:deep], Needs(documents=100)),
                    self._observe(index, items[deep:], Needs()),
                )
                for place, (item, evidence, hits) in enumerate(observed):
                    texts = [task.documents[key] for key in hits]
                    is_read = hits and not self._lexical
                    if is_read and place < judged_count(name, kind):
                        evidence.judge_scores = np.array(self.judge(item.text, texts[:TOP]))
                        evidence.judge_suits = suits(self.judge, item.text, texts[:TOP])
                    if is_read and place < embedded_count(name, kind):
                        evidence.meaning = embedding.start(
                            [item.text, *texts], Patience.ENDLESS
                        ).result()
                    depths = RANGE_DEPTHS if place < deep else [TOP]
                    kinds[kind].append(_found(task, item, evidence, hits, depths))
        return dict(kinds)

    def _search_in_shapes(self, name):
        collection = load(self.data, name, [other for other in FIFTEEN if other != name])
        judged = list(collection.queries.items())[:SHAPED_QUERIES]
        kinds = {"judged": [], "off_topic": []}
        for shape in (shape for shape in (*FRAMEWORKS, *PATTERNS) if shape.name in TRAINING_SHAPES):
            items = [Search(text, shape.body(text), key) for key, text in judged]
            items += [Search(t, shape.body(t), source=s) for t, s in collection.off_topic[::2]]
            with indexed(self.client, shape, collection) as index:
                observed = observe(self.client, index, (item.query for item in items))
                for item, (_, scored) in zip(items, observed, strict=True):
                    if scored.block["status"] == "ok":
                        found = _found(collection, item, scored.evidence, scored.hit_ids, [TOP])
                        found.evidence = None  # training reads only the example
                        kinds["judged" if item.judged_as else "off_topic"].append(found)
        return kinds

    def _observe(self, index, items, needs):
        bodies = ({"query": item.query, "size": EMBEDDED} for item in items)
        observed = observe(self.client, index, bodies, needs=needs)
        for item, (_, scored) in zip(items, observed, strict=True):
            assert scored.block["status"] == "ok", scored.block
            yield item, scored.evidence, scored.hit_ids


def _found(task, search, evidence, hits, depths):
    example = Example.of(evidence, depths)
    if evidence.content:  # the terms below the top ten are most of its size
        top = evidence.documents.top(TOP)
        top = Documents(top.size, *(np.copy(getattr(top, name)) for name in _CELLS))
        evidence.documents = evidence.content.documents = evidence.as_analysed.documents = top
    return Found(search, evidence, hits, quality_of(task, search, hits[:TOP]), example)


def quality_of(task, search, hits):
    if search.judged_as is None:
        return None
    return metric_values(METRIC, {search.judged_as: hits}, task.judgments)[search.judged_as]


def ruinous_typos(kinds):
    """Those that cut a fair nDCG@10 to under a third."""
    before = {item.search.judged_as: item.quality for item in kinds["judged"]}
    return [i for i in kinds["typo"] if 0.3 <= before[i.search.judged_as] > 3 * i.quality]


def judged_count(name, kind):
    """How many searches of a kind the judge reads. It takes a third of a second for each."""
    if name in FIFTEEN:
        some = {"judged": TESTED, "removed": 30, "off_topic": 20, "gibberish": 5}
        return some.get(kind, 5 if kind in ("title", "rare", "broad") else 0)
    return TESTED * (name in (*UNTOUCHED, "stdlib", "xquad-de", UNANSWERABLE))


def embedded_count(name, kind):
    """How many the embedder reads. Of the derived tasks, it reads those with short texts."""
    if DERIVED.get(name, ("title",))[0] != "title":
        return 0
    some = {"judged": TRAINED, "removed": 50, "off_topic": 60, "title": 25, "rare": 25}
    return some.get(kind, 15 if kind in ("gibberish", "broad") else 0)


def parser(description):
    options = argparse.ArgumentParser(description=description)
    options.add_argument("data", type=Path, help="a folder that holds collections/ and runs/")
    options.add_argument("--url", default="http://localhost:9200")
    options.add_argument("--cache", type=Path, default=Path(".accuracy_cache"))
    return options
