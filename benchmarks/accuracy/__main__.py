"""Prints the tables of the README beside it, and draws the reranking plot.

Each collection is tested with a profile that was trained without it.
"""

import sys
from functools import partial
from pathlib import Path

from benchmarks.accuracy.accessories import accessories
from benchmarks.accuracy.build_profile import profile_without
from benchmarks.accuracy.data import METRIC, Workbench, parser
from benchmarks.accuracy.rerank import draw, shares_table
from benchmarks.accuracy.runs import trec_runs, vector_runs
from benchmarks.accuracy.table import Table
from benchmarks.accuracy.tasks import FIFTEEN, TESTED, UNANSWERABLE, UNTOUCHED, UNUSUAL, load_task
from benchmarks.accuracy.trial import Trial

RERANKED, RERANKED_QUERIES = FIFTEEN[:9], 80  # the judge reads twice as many hits for these


def trials(bench, names, count=TESTED):
    for name in names:
        print(f"Testing {name}", file=sys.stderr)
        task = load_task(bench.data, name)
        # These share their questions or their paragraphs with squad-dev.
        related = "squad-dev" if name.startswith("xquad") or name == UNANSWERABLE else name
        with bench.index(task) as index:
            yield task, Trial(bench, name, profile_without(bench, related), index, count)


def fifteen(bench):
    correlations = Table(f"Kendall's tau against {METRIC}")
    degraded = Table("The same, with fewer inputs")
    traffic = Table("Share that is `hard`", "Pooled", "{:.0%}")
    fresh = Table("Learned from half of the queries", "Pooled", "{:.0%}")
    for _, trial in trials(bench, FIFTEEN):
        trial.correlations(correlations)
        trial.degraded(degraded)
        trial.traffic(traffic)
        trial.fresh_queries(fresh)
    return correlations, degraded, traffic, fresh


def untouched(bench):
    correlations = Table("Kendall's tau on collections that played no part in the design")
    traffic = Table("Share that is `hard` there", "Pooled", "{:.0%}")
    for _, trial in trials(bench, UNTOUCHED):
        trial.correlations(correlations)
        trial.traffic(traffic)
    return correlations, traffic


def unusual(bench):
    correlations = Table("Kendall's tau on code and on other languages")
    for _, trial in trials(bench, UNUSUAL):
        trial.correlations(correlations)
    return [correlations]


def missing(bench):
    removed, written = Table("AUC for a removed answer"), Table("AUC for a question with none")
    for _, trial in trials(bench, FIFTEEN):
        trial.removed_answer(removed)
    for task, trial in trials(bench, [UNANSWERABLE]):
        trial.unanswerable(written, task)
    return removed, written


def runs(bench):
    without = partial(profile_without, bench)
    return *trec_runs(bench.data, without), vector_runs(bench.runs(), without)


def rerank(bench):
    labelled = Table("Kendall's tau, with model-labelled queries")
    gains = [
        (trial.difficulty, trial.quality, trial.labelled(task, labelled))
        for task, trial in trials(bench, RERANKED, RERANKED_QUERIES)
    ]
    print("", *shares_table(gains), sep="\n")
    draw(gains, Path(__file__).with_name("rerank.png"))
    return [labelled]


PARTS = {
    part.__name__: part
    for part in (fifteen, untouched, unusual, missing, accessories, runs, rerank)
}


def main():
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = options.parse_args()
    bench = Workbench(arguments)
    for name in arguments.parts:
        for table in PARTS[name](bench):
            table.print()


if __name__ == "__main__":
    main()
