"""The tables for TREC runs, which hold only scores."""

from benchmarks.accuracy.data import METRIC
from benchmarks.accuracy.table import Table
from qpp_search._evaluation.measurement import DIFFICULTY, measure_run
from qpp_search._evaluation.statistics import agreement
from qpp_search._training.calibration import calibrate
from qpp_search._training.examples import Example
from qpp_search.inputs._judgments import read_judgments
from qpp_search.inputs._queries import read_queries
from qpp_search.inputs._runs import read_run
from qpp_search.predictors._evidence import Evidence

RUN_BASELINES = ["sigma@100", "sigma_max@100", "sigma@1000", "nqc", "wig", "smv", "n_sigma"]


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
