"""Prints the tables of the README beside it, and draws the reranking plot.

Each collection is tested with a profile that was trained without it.
"""

import random
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import qpp_search
from benchmarks.accuracy.build_profile import batches
from benchmarks.accuracy.data import METRIC, TASKS, Workbench, judged_count, parser
from benchmarks.accuracy.rerank import draw, reranked_quality, shares_table
from benchmarks.accuracy.tasks import NINE, TESTED, UNTOUCHED, load_task
from benchmarks.accuracy.training import train
from qpp_search._evaluation.measurement import DIFFICULTY, measure_run
from qpp_search._evaluation.runner import QueryRunner
from qpp_search._evaluation.statistics import agreement
from qpp_search._training.calibration import MIN_QUERIES, calibrate
from qpp_search._training.collecting import collect
from qpp_search._training.examples import Example
from qpp_search._training.fitting import fit
from qpp_search._training.labels import MODEL_LABELLED
from qpp_search.inputs._judgments import read_judgments
from qpp_search.inputs._queries import read_queries
from qpp_search.inputs._runs import read_run
from qpp_search.inputs.template import Template
from qpp_search.predictors._evidence import Evidence

SPLITS = 10
RUN_BASELINES = ["sigma@100", "sigma_max@100", "sigma@1000", "nqc", "wig", "smv", "n_sigma"]
TRAFFIC = {
    "off_topic": "Off-topic",
    "gibberish": "Gibberish and one common word",
    "typo": "A typo that ruins the results",
    "title": "A whole title",
    "rare": "A rare word with 1 to 3 hits",
    "broad": "One or two common words",
    "judged": "Good results",
    "fuzzy": "Good results under `fuzziness`",
    "boosted": "Good results with a constant added",
}


class Table:
    """Rows of figures by collection, with a last column over all of them."""

    def __init__(self, title, summary="Mean", form="{:.2f}"):
        self.title, self.summary, self.form = title, summary, form
        self.rows = defaultdict(dict)

    def add(self, row, column, values):
        """A figure, or the outcomes to average."""
        if np.size(values):
            self.rows[row][column] = np.atleast_1d(values).astype(float)

    def print(self):
        columns = list(dict.fromkeys(column for row in self.rows.values() for column in row))
        print(f"\n{self.title}\n\n| | {' | '.join(columns)} | {self.summary} |")
        print("|---" * (len(columns) + 2) + "|")
        for name, row in self.rows.items():
            cells = [self.form.format(row[c].mean()) if c in row else "" for c in columns]
            parts = [v if self.summary == "Pooled" else [v.mean()] for v in row.values()]
            overall = self.form.replace(".2f", ".3f").format(np.concatenate(parts).mean())
            print(f"| {name} | {' | '.join(cells)} | **{overall}** |".replace("0.", "."))


def tau(difficulty, items):
    quality = [item.quality for item in items]
    return -agreement(difficulty, quality, resamples=0).values["kendall"]


def unjudged(item):
    return replace(item.evidence, judge_scores=None)


def verdicts(profile, items):
    return [profile.assess(unjudged(item)) for item in items]


def examples(items):
    return [Example.of(unjudged(item)) for item in items]


class Trial:
    """One collection, under the profile that never saw it."""

    def __init__(self, bench, name, kinds, profile, index):
        self.bench, self.name, self.kinds = bench, name, kinds
        self.profile, self.index = profile, index
        self.tested = kinds["judged"][:TESTED]
        self.quality = [item.quality for item in self.tested]
        self.has_judge = bench.judge and judged_count(name, "judged")
        self.blocks = self.search(self.tested, predictors=["nqc"])
        self.difficulty = [block[DIFFICULTY] for block in self.blocks]

    def search(self, items, **options):
        """The `qpp` block of each search, from a wrapped client."""
        path = self.bench.cache / "profile.json"
        path.write_bytes(self.profile.to_json())
        client = qpp_search.wrap(self.bench.client, profile=path, deadline=None, **options)
        bodies = ({"query": item.search.query} for item in items)
        blocks = [client.search(index=self.index, body=body)["qpp"] for body in bodies]
        client.close()
        return blocks

    def correlations(self, table):
        def add(row, difficulty):
            table.add(row, self.name, tau(difficulty, self.tested))

        plain = examples(self.tested)
        table.add(
            "NQC", self.name, -tau([b["predictors"]["nqc"] for b in self.blocks], self.tested)
        )
        add("Built in", self.difficulty)
        calibrated = calibrate(self.profile, plain).profile
        add("After `calibrate`", [v.difficulty for v in verdicts(calibrated, self.tested)])
        table.add("After `fit`", self.name, fit(self.profile, plain, self.quality, METRIC).after)
        if self.has_judge:
            blocks = self.search(self.tested, judge=self.bench.judge)
            add("With the judge", [block[DIFFICULTY] for block in blocks])
            judged = [item.example for item in self.tested]
            calibrated = calibrate(self.profile, judged).profile
            add(
                "Judge and `calibrate`",
                [calibrated.assess(i.evidence).difficulty for i in self.tested],
            )
            after = fit(self.profile, judged, self.quality, METRIC).after
            table.add("Judge and `fit`", self.name, after)

    def degraded(self, table):
        def without(**changes):
            return (replace(unjudged(item), **changes) for item in self.tested)

        page = [replace(e, scores=e.scores[:10], depth=10) for e in without()]
        cases = {
            "100 scores": without(documents=None),
            "10 scores and their terms": page,
            "10 scores": (replace(evidence, documents=None) for evidence in page),
        }
        if self.has_judge:
            cases["The judge alone"] = (replace(i.evidence, repeatable=False) for i in self.tested)
        for row, evidence in cases.items():
            difficulty = [self.profile.assess(item).difficulty for item in evidence]
            table.add(row, self.name, tau(difficulty, self.tested))

    def labelled(self, task, table):
        """Fits on the judge's labels. Returns each query's quality once the judge reranks it."""
        template, keywords = Template.for_fields(["text"]), {"judge": self.bench.judge}
        runner = QueryRunner(self.bench.client, self.index, template, keywords)
        found = collect(
            runner, {i.search.judged_as: i.search.text for i in self.tested}, label=True
        )
        labels = list(found.labels.values())
        fitted = fit(self.profile, list(found.examples.values()), labels, MODEL_LABELLED).profile
        difficulty = [verdict.difficulty for verdict in verdicts(fitted, self.tested)]
        table.add("After `fit` on the judge's labels", self.name, tau(difficulty, self.tested))
        return [
            reranked_quality(task, i.search, found.rankings, self.bench.judge) for i in self.tested
        ]

    def traffic(self, table):
        before = {item.search.judged_as: item.quality for item in self.tested}
        keep = {
            "typo": lambda i: 0.3 <= before[i.search.judged_as] > 3 * i.quality,
            "rare": lambda i: 1 <= len(i.hits) <= 3,
        } | dict.fromkeys(("judged", "fuzzy", "boosted"), lambda i: i.quality >= 0.5)
        for kind, row in TRAFFIC.items():
            items = list(filter(keep.get(kind), self.kinds[kind][:TESTED]))
            table.add(row, self.name, [block["hard"] for block in self.search(items)])
        table.add("All judged queries", self.name, [block["hard"] for block in self.blocks])

    def removed_answer(self, table):
        removed = self.kinds["removed"]
        pairs = self.tested[: len(removed)] + removed
        judges = {"Built in": None} | (
            {"With the judge": self.bench.judge} if self.has_judge else {}
        )
        for row, judge in judges.items():
            difficulty = [block[DIFFICULTY] for block in self.search(pairs, judge=judge)]
            lost = np.repeat([0, 1], len(removed))
            table.add(row, self.name, roc_auc_score(lost, difficulty))

    def fresh_queries(self, table):
        """Learns from half of the queries, and tests on the other half."""
        for seed in range(SPLITS):
            draw = random.Random(seed)
            items = draw.sample(self.tested, len(self.tested))
            junk = draw.sample(self.kinds["off_topic"], len(self.kinds["off_topic"]))
            half = max(len(items) // 2, MIN_QUERIES)
            seen, fresh = examples(items[:half]), items[half:]
            clean = calibrate(self.profile, seen).profile
            mixed = calibrate(self.profile, seen + examples(junk[: half // 2])).profile
            fitted = fit(
                self.profile, seen, [item.quality for item in items[:half]], METRIC
            ).profile
            outcomes = {
                "Fresh queries that are `hard`, after `calibrate`": [
                    verdict.hard for verdict in verdicts(clean, fresh)
                ],
                "Off-topic ones, after `calibrate` on a third of junk": [
                    verdict.hard for verdict in verdicts(mixed, junk[half // 2 :])
                ],
                "Fresh queries inside the interval, after `fit`": [
                    verdict.expected["low"] <= item.quality <= verdict.expected["high"]
                    for verdict, item in zip(verdicts(fitted, fresh), fresh, strict=True)
                ],
            }
            for row, values in outcomes.items():
                table.add(row, self.name, [*table.rows[row].get(self.name, ()), *values])


def trec_runs(data, profile_without):
    tables = {
        metric: Table(f"Kendall's tau on TREC runs, against {metric}") for metric in (METRIC, "AP")
    }
    profiles = {family: profile_without(family) for family in ("dl19", "robust")}
    for folder in sorted((data / "runs").iterdir()):
        run, judgments = read_run(folder / "run.txt.gz"), read_judgments(folder / "qrels.txt.gz")
        judgments = {query: grades for query, grades in judgments.items() if query in run}
        texts = read_queries(folder / "topics.tsv")
        profile = next(p for family, p in profiles.items() if folder.name.startswith(family))
        for metric, table in tables.items():
            measured = measure_run(run, judgments, RUN_BASELINES, metric, texts, profile)
            taus = {n: measured.agreement(n, 0).values["kendall"] for n in measured.predicted}
            table.add("Built in", folder.name, -taus.pop(DIFFICULTY))
            for name in ("sigma@100", "nqc"):
                table.add(f"`{name}`", folder.name, taus[name])
            table.add("The best baseline on each run", folder.name, max(taus.values()))
    return tables.values()


def vector_runs(runs, profile_without):
    """Only the first page is seen, as on a live vector search. No judgments are learned from."""
    table = Table("The same, on the first page of dense and learned-sparse runs")
    base = profile_without("dl19")
    for name, found, quality in runs:
        if name.startswith("dl19") and "bm25" not in name:
            pages = [Evidence(example.scores[:10], repeatable=False) for example in found]
            profile = calibrate(base, [Example.of(page) for page in pages]).profile
            difficulty = [profile.assess(page).difficulty for page in pages]
            kendall = agreement(difficulty, quality, resamples=0).values["kendall"]
            table.add("After `calibrate`", name, -kendall)
    return table


def main():
    options = parser(__doc__)
    options.add_argument("--plot", type=Path, default=Path(__file__).with_name("rerank.png"))
    arguments = options.parse_args()
    bench = Workbench(arguments)
    found = {name: bench.found(name) for name in TASKS}
    runs = list(bench.runs())

    def profile_without(name):
        return train(list(batches(found, runs, name)))

    nine = Table(f"Kendall's tau against {METRIC}")
    untouched = Table("The same, on collections that played no part in the design")
    degraded = Table("The same, with fewer inputs")
    traffic = Table("Share that is `hard`", "Pooled", "{:.0%}")
    removed = Table("AUC for a removed answer")
    fresh = Table("Learned from half of the queries", "Pooled", "{:.0%}")
    gains = []
    for name in (*NINE, *UNTOUCHED):
        print(f"Testing {name}", file=sys.stderr)
        task = load_task(bench.data, name)
        # The xquad questions are translations of those in squad-dev.
        profile = profile_without("squad-dev" if name.startswith("xquad") else name)
        with bench.index(task) as index:
            trial = Trial(bench, name, found.get(name) or bench.found(name), profile, index)
            trial.correlations(nine if name in NINE else untouched)
            if name in NINE:
                trial.degraded(degraded)
                trial.traffic(traffic)
                trial.removed_answer(removed)
                trial.fresh_queries(fresh)
            if name in NINE and bench.judge:
                gains.append((trial.difficulty, trial.quality, trial.labelled(task, nine)))
    for table in (nine, untouched, degraded, traffic, removed, fresh):
        table.print()
    for table in trec_runs(bench.data, profile_without):
        table.print()
    vector_runs(runs, profile_without).print()
    if gains:
        print("", *shares_table(gains), sep="\n")
        draw(gains, arguments.plot)


if __name__ == "__main__":
    main()
