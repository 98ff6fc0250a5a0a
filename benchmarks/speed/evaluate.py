"""Times `evaluate` and `--help` against what each would replace.

    python -m benchmarks.speed.evaluate DATA [--repeats 5]

The two sides of a row take turns, and each figure is a median.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import ir_measures
from opensearchpy import OpenSearch
from scipy import stats

from benchmarks.speed.textbook import textbook_search
from qpp_search._cli.main import main as qpp_search
from qpp_search.inputs._collection import read_collection, temporary_index
from qpp_search.launcher import start_engine

COLLECTIONS = ("cranfield", "scifact", "cosqa")
RUNS = ("robust03-InexpC2", "dl19-bm25", "robust04-bm25-k0.7-b0.3-d100")
SCRIPTS = Path(sys.executable).parent
BYTECODE = TemporaryDirectory()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", choices=("help", "run", "live"))
    arguments = parser.parse_args()
    print("| Ours | Against | Ours, s | Theirs, s | Ours over theirs |\n|---|---|---|---|---|")
    for name, rows in {"help": help_rows, "run": run_rows, "live": live_rows}.items():
        if arguments.only in (None, name):
            repeats = arguments.repeats * (1 if name == "live" else 3)
            for label, against, *sides in rows(arguments.data):
                ours, theirs = take_turns(sides, repeats)
                print(
                    f"| {label} | {against} | {ours:.3f} | {theirs:.3f} | {ours / theirs:.2f} |",
                    flush=True,
                )


def help_rows(data):
    ours, theirs = (
        process(SCRIPTS / "qpp-search", "--help"),
        process(sys.executable, "-c", "import click"),
    )
    yield "`--help`", "Python importing click", ours, theirs


def run_rows(data):
    for name in RUNS:
        run, qrels = (data / "runs" / name / f"{kind}.txt.gz" for kind in ("run", "qrels"))
        ours = process(SCRIPTS / "qpp-search", "evaluate", "--run", run, "--qrels", qrels)
        theirs = process(SCRIPTS / "ir_measures", qrels, run, "nDCG@10", "--by_query")
        yield f"`evaluate --run`, {name}", "the `ir_measures` command", ours, theirs


def live_rows(data):
    """Both run in this process, so neither pays for imports. Ours starts with empty caches."""
    with start_engine() as url:
        client = OpenSearch(url, timeout=120)
        for name in COLLECTIONS:
            folder = data / "collections" / name
            collection = read_collection(folder)
            with temporary_index(client, collection.documents()) as index:
                ours = partial(evaluate, url, index, folder)
                theirs = partial(textbook, client, index, collection)
                found = ours()  # a warm-up, which also checks that both do the same job
                for predictor, kendall in theirs().items():
                    assert abs(found[predictor]["kendall"] - kendall) < 0.01, predictor
                label = f"`evaluate --index`, {name}, {len(collection.queries)} queries"
                yield label, "a loop of textbook calls", ours, theirs


def evaluate(url, index, folder):
    words = ["evaluate", "--json", "--url", url, "--index", index, "--field", "text"]
    words += ["--queries", str(folder / "queries.jsonl"), "--qrels", str(folder / "qrels.tsv")]
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()):
        qpp_search(words, standalone_mode=False)
    return json.loads(output.getvalue())["predictors"]


def textbook(client, index, collection):
    """Four raw predictors and their Kendall correlations; no `difficulty` and no intervals."""
    run, rows = {}, {}
    for key, text in collection.queries.items():
        hits, values = textbook_search(client, index, {"query": {"match": {"text": text}}})
        if values is None:
            continue
        rows[key] = values
        run[key] = {hit["_id"]: -float(rank) for rank, hit in enumerate(hits)}
    measured = ir_measures.iter_calc([ir_measures.nDCG @ 10], collection.judgments, run)
    actual = {row.query_id: row.value for row in measured}
    names = ("sigma@100", "sigma_max@100", "phm1@10", "phmvar@10")
    return {
        name: stats.kendalltau(values, [actual[key] for key in rows]).statistic
        for name, values in zip(names, zip(*rows.values(), strict=True), strict=True)
    }


def process(*words):
    """Run once first, so that bytecode is cached as it is after `pip install`."""
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": BYTECODE.name}
    run = partial(subprocess.run, words, check=True, capture_output=True, env=variables)
    run()
    return run


def take_turns(sides, repeats):
    seconds = [[] for _ in sides]
    for _ in range(repeats):
        for side, taken in zip(sides, seconds, strict=True):
            start = time.perf_counter()
            side()
            taken.append(time.perf_counter() - start)
    return map(median, seconds)


if __name__ == "__main__":
    main()
