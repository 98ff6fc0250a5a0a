"""Reproduces both papers: prints the tables of the README beside it and draws its plots.

    python -m benchmarks.papers DATA [--images FOLDER]

DATA holds runs/NAME/{run,qrels}.txt.gz and collections/NAME in BEIR layout.
"""

import argparse
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure
from opensearchpy import OpenSearch
from scipy.stats import rankdata

from qpp_search._cli.output import progress
from qpp_search._evaluation.measurement import measure_index, measure_run
from qpp_search._evaluation.runner import QueryRunner
from qpp_search.inputs._collection import FIELD, read_collection, temporary_index
from qpp_search.inputs._judgments import read_judgments
from qpp_search.inputs._runs import read_run
from qpp_search.inputs.template import Template
from qpp_search.launcher import start_engine

RUNS = {
    "Robust04 BM25": ("robust04-bm25-k0.7-b0.3-d100", "AP"),
    "Robust04 language model": ("robust04-qldir1000-d100", "AP"),
    "Robust03 InexpC2": ("robust03-InexpC2", "AP"),
    "Robust03 uwmtCR0": ("robust03-uwmtCR0", "AP"),
    "DL19 BM25": ("dl19-bm25", "AP(rel=2)"),
    "DL19 ANCE": ("dl19-ance", "AP(rel=2)"),
}
CLASSIC = ("cranfield", "cisi", "cacm", "npl", "med")
ONE_ANSWER = ("scifact", "squad-dev")
MOST_QUERIES = 1000
SIMILARITIES = {
    "BM25": {"type": "BM25"},
    "Language model": {"type": "LMDirichlet", "mu": 1000},
    # Lucene has dropped the Poisson model of the paper's PL2. This is InL2.
    "DFR": {"type": "DFR", "basic_model": "in", "after_effect": "l", "normalization": "h2"},
}
DISPERSION = ("sigma@1000", "sigma_max@1000", "sigma@100")
CUTS = (5, 10, 20, 30, 50, 75, 100, 150, 200, 300, 500, 1000)
PHM = ("phm1", "phmvar", "phmcomb")
POINTS = (3, 5, 10, 20, 50, 100)
LOOPS = [f"{name}@{k}" for k in (10, 20, 50) for name in ("h1_total", "h1_max")]
SCORE_NAMES = [*(f"sigma@{k}" for k in CUTS), "sigma_max@1000"]
DOCUMENT_NAMES = [
    "clarity@100",
    "max_nn@10",
    *(f"{name}@{k}" for name in PHM for k in POINTS),
    *LOOPS,
]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--images", type=Path, default=Path(__file__).parent)
    arguments = parser.parse_args()
    arguments.images.mkdir(parents=True, exist_ok=True)

    runs, on_runs = {}, {}
    for label, (name, metric) in RUNS.items():
        folder = arguments.data / "runs" / name
        runs[label] = read_run(folder / "run.txt.gz")
        judgments = read_judgments(folder / "qrels.txt.gz")
        on_runs[label] = measure_run(runs[label], judgments, SCORE_NAMES, metric)
    with start_engine() as url:
        client, folder = OpenSearch(url, timeout=300), arguments.data / "collections"
        live = {
            model: {name: search(client, folder / name, model) for name in CLASSIC}
            for model in SIMILARITIES
        }
        one_answer = {name: search(client, folder / name, "BM25") for name in ONE_ANSWER}

    dispersion_tables(on_runs, live)
    persistence_tables(live["BM25"], one_answer)
    draw_cuts(runs, on_runs, live).savefig(arguments.images / "papers-cuts.png")
    draw_curves(runs, on_runs).savefig(arguments.images / "papers-curves.png")
    draw_points(live["BM25"]).savefig(arguments.images / "papers-points.png")


def search(client, folder, model):
    collection = read_collection(folder)
    judged = [query for query in collection.queries if query in collection.judgments]
    spread = np.linspace(0, len(judged) - 1, min(len(judged), MOST_QUERIES)).round().astype(int)
    settings = {"similarity": {"default": SIMILARITIES[model]}}
    with temporary_index(client, collection.documents(), settings=settings) as index:
        searching = partial(progress, label=f"{collection.folder.name}, {model}")
        return measure_index(
            QueryRunner(client, index, Template.for_fields([FIELD]), progress=searching),
            collection.queries,
            {judged[at]: collection.judgments[judged[at]] for at in spread},
            SCORE_NAMES + (DOCUMENT_NAMES if model == "BM25" else []),
            "AP",
        )


def dispersion_tables(on_runs, live):
    def cells(measured):
        return [
            " / ".join(short(mean(measured, name, kind), 3) for kind in ("pearson", "kendall"))
            for name in DISPERSION
        ]

    table(
        "Dispersion on the runs: Pearson / Kendall",
        ["Run", "Queries", "MAP", *DISPERSION],
        [
            [label, len(one.actual), short(fmean(one.actual), 3), *cells([one])]
            for label, one in on_runs.items()
        ],
    )
    table(
        "Dispersion on the classic collections: mean Pearson / Kendall",
        ["Similarity", "MAP", *DISPERSION],
        [
            [
                model,
                short(fmean(fmean(one.actual) for one in each.values()), 3),
                *cells(each.values()),
            ]
            for model, each in live.items()
        ],
    )


def persistence_tables(classic, one_answer):
    names = ["clarity@100", *(f"{name}@10" for name in PHM), "max_nn@10"]
    rows = []
    for label, one in (classic | one_answer).items():
        low, high = one.agreement("phmcomb@10").intervals["spearman"]
        values = [short(mean([one], name)) for name in names]
        rows.append([label, len(one.actual), *values, f"{short(low)} to {short(high)}"])
    total = sum(len(one.actual) for one in classic.values())
    means = [short(mean(classic.values(), name)) for name in names]
    rows.insert(len(classic), ["Mean of these five", total, *means, ""])
    table("Persistence: Spearman", ["Collection", "Queries", *names, "Interval of phmcomb"], rows)
    table(
        "Persistence by depth: mean Spearman",
        ["k", *POINTS],
        [[name, *(short(mean(classic.values(), f"{name}@{k}")) for k in POINTS)] for name in PHM],
    )
    rows = []
    for name in LOOPS:
        alone = [mean([one], name) for one in classic.values()]
        added, low, high = partial_correlation(classic.values(), name, "phmcomb@10")
        spans = f"{short(min(alone))} to {short(max(alone))}", f"{short(low)} to {short(high)}"
        rows.append([name, short(fmean(alone)), spans[0], short(added), spans[1]])
    table(
        "Loops: mean Spearman",
        ["Predictor", "Alone", "Range", "Given phmcomb@10", "Interval"],
        rows,
    )


def partial_correlation(measured, name, given):
    """Mean Spearman correlation with the metric once `given` is regressed out, and its interval."""
    random, draws = np.random.default_rng(0), []
    for one in measured:
        columns = np.array([one.predicted[name], one.actual, one.predicted[given]], dtype=float)
        columns = columns[:, ~np.isnan(columns).any(axis=0)]
        size = columns.shape[1]
        samples = [np.arange(size), *random.integers(size, size=(1000, size))]
        matrices = np.array([np.corrcoef(rankdata(columns[:, rows], axis=1)) for rows in samples])
        xy, xz, yz = matrices[:, 0, 1], matrices[:, 0, 2], matrices[:, 1, 2]
        draws.append((xy - xz * yz) / np.sqrt((1 - xz**2) * (1 - yz**2)))
    means = np.mean(draws, axis=0)
    return means[0], *np.nanpercentile(means[1:], [2.5, 97.5])


def draw_cuts(runs, on_runs, live):
    figure, (left, right) = panels(2, sharey=True)
    for label, one in on_runs.items():
        cuts = [k for k in CUTS if k <= max(map(len, runs[label].values()))]
        left.plot(cuts, [mean([one], f"sigma@{k}", "kendall") for k in cuts], ".-", label=label)
    for model, each in live.items():
        right.plot(
            CUTS, [mean(each.values(), f"sigma@{k}", "kendall") for k in CUTS], ".-", label=model
        )
    left.set(title="TREC runs", ylabel="Kendall correlation of sigma@k with AP")
    right.set(title="Classic collections, mean of five")
    for axes in (left, right):
        depth_axis(axes, (5, 10, 20, 50, 100, 200, 500, 1000))
        axes.legend(frameon=False, fontsize=8, ncols=2, loc="lower right")
    left.set_ylim(bottom=-0.05)
    return figure


def draw_curves(runs, on_runs):
    figure, both = panels(2)
    for axes, label in zip(both, ("Robust04 BM25", "Robust03 InexpC2"), strict=True):
        one = on_runs[label]
        ordered = [query for _, query in sorted(zip(one.actual, one.queries, strict=True))]
        for queries, kind, style in ((ordered[-5:], "best", "C0-"), (ordered[:5], "worst", "C1--")):
            for query in queries:
                scores = sorted(runs[label][query].values(), reverse=True)[:100]
                (line,) = axes.plot(range(1, len(scores) + 1), scores, style, linewidth=1.2)
            line.set_label(f"five {kind} by AP")
        axes.set(title=label, xlabel="Rank", ylabel="Score")
        axes.legend(frameon=False)
    return figure


def draw_points(classic):
    figure, three = panels(3, sharey=True)
    for axes, name in zip(three, PHM, strict=True):
        for label, one in classic.items():
            axes.plot(
                POINTS, [mean([one], f"{name}@{k}") for k in POINTS], linewidth=1, label=label
            )
        means = [mean(classic.values(), f"{name}@{k}") for k in POINTS]
        axes.plot(POINTS, means, "k.-", linewidth=2, label="mean")
        axes.axhline(0, color="grey", linewidth=0.5)
        axes.set_title(f"{name}@k")
        depth_axis(axes, POINTS)
    three[0].set_ylabel("Spearman correlation with AP")
    figure.legend(*three[0].get_legend_handles_labels(), frameon=False, loc="outside right center")
    return figure


def panels(count, **shared):
    figure = Figure(figsize=(10, 3.8), dpi=100, layout="constrained")
    every = figure.subplots(1, count, **shared)
    for axes in every:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, every


def depth_axis(axes, ticks):
    axes.set(xscale="log", xlabel="k")
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()


def mean(measured, name, statistic="spearman"):
    return fmean(one.agreement(name, resamples=0).values[statistic] for one in measured)


def short(value, digits=2):
    return f"{value:z.{digits}f}".replace("0.", ".", 1)


def table(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")


if __name__ == "__main__":
    main()
