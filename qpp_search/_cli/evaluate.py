"""`qpp-search evaluate`: how well each predictor tracks a metric."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qpp_search._cli.cluster import ClusterOptions, SearchTarget
from qpp_search._cli.options import (
    cluster_options,
    file_option,
    json_option,
    model_options,
    profile_option,
    search_options,
    split_names,
)
from qpp_search._cli.output import note, print_json, print_table, progress, say
from qpp_search._runtime.extras import require
from qpp_search._runtime.files import atomic_output, make_folder
from qpp_search._runtime.terminal import plain
from qpp_search.errors import OptionError

if TYPE_CHECKING:
    from qpp_search._evaluation.matching import Matched
    from qpp_search._evaluation.measurement import Measurement
    from qpp_search._evaluation.statistics import Agreement

PLOT_FORMATS = (".png", ".svg", ".pdf")
HEADINGS = ("Pearson", "Kendall", "Spearman", "sMARE", "AUC")


@click.command()
@search_options(required=False)
@file_option("--queries", help="Topics, a table or one query a line.")
@file_option("--qrels", help="The judgments.")
@file_option("--collection", metavar="DIR", help="A BEIR folder, for a temporary index.")
@click.option("--analyzer", metavar="NAME", help="For --collection.  [default: english]")
@file_option("--run", help="A TREC run; needs no cluster.")
@click.option("--metric", default="nDCG@10", show_default=True, help="An ir_measures name.")
@click.option("--predictors", metavar="A,B", help="Such as sigma@50,nqc,phmcomb@5, or 'all'.")
@click.option("--vector-field", metavar="FIELD", help="Dense vectors to use, not term vectors.")
@profile_option
@model_options
@file_option("--plot", help="Draw to a .png, .svg or .pdf file.")
@file_option("--values", metavar="DIR", help="Write qid<TAB>value for each predictor.")
@json_option
@cluster_options
def evaluate(
    metric: str, plot: Path | None, values: Path | None, as_json: bool, **sources: Any
) -> None:
    """Measure how well each predictor tracks a metric.

    \b
    Examples:
      qpp-search evaluate --index docs --field text --queries queries.tsv --qrels qrels.txt
      qpp-search evaluate --collection scifact --predictors all
      qpp-search evaluate --run run.txt --qrels qrels.txt --metric AP
    """
    from qpp_search._evaluation.metrics import parse_metric

    metric = str(parse_metric(metric))
    if sum(map(bool, (sources["target"].index, sources["collection"], sources["run"]))) != 1:
        raise OptionError("give exactly one of --index, --collection and --run.")
    if not (sources["qrels"] or sources["collection"]):
        raise OptionError("give --qrels, the judgments.")
    if sources["analyzer"] and not sources["collection"]:
        raise OptionError("--analyzer applies only to --collection.")
    if plot and plot.suffix.lower() not in PLOT_FORMATS:
        raise OptionError(f"--plot must end in one of {', '.join(PLOT_FORMATS)}.")
    if plot:
        require("evaluate", "matplotlib")

    with ExitStack() as outputs:
        picture = outputs.enter_context(atomic_output(plot)) if plot else None
        if values:
            make_folder(values)
        matched, measured = (_on_run if sources["run"] else _on_cluster)(metric, **sources)
        agreements = {name: measured.agreement(name) for name in measured.predicted}
        if picture:
            from qpp_search._evaluation.plot import draw

            draw(measured, agreements, picture)
        if values:
            for name, column in {metric: measured.actual, **measured.predicted}.items():
                path = values / (re.sub(r"[^\w@=().-]", "_", name) + ".tsv")
                _write_values(outputs.enter_context(atomic_output(path)), measured.queries, column)
    _note_gaps(matched, measured)
    if as_json:
        print_json(_summary(matched, measured, agreements))
    else:
        _print_summary(measured, agreements)


def _on_run(
    metric: str,
    run: Path,
    qrels: Path,
    queries: Path | None,
    predictors: str | None,
    profile: Path | None,
    target: SearchTarget,
    **others: Any,
) -> tuple[Matched, Measurement]:
    from qpp_search._evaluation.matching import examples, match, paired_ids
    from qpp_search._evaluation.measurement import measure_run, works_on_runs
    from qpp_search._model.profile import load_profile
    from qpp_search.inputs._judgments import read_judgments
    from qpp_search.inputs._queries import read_queries
    from qpp_search.inputs._runs import read_run
    from qpp_search.predictors._catalog import predictor

    live = ("vector_field", "judge", "embedder", "embedding_cache")
    if target.fields or target.template_file or any(others[name] for name in live):
        raise OptionError(
            "--field, --template, --vector-field, --judge and --embedder do not apply to --run."
        )
    names = _names(predictors)
    if predictors in (None, "all"):
        names = [name for name in names if works_on_runs(predictor(name), bool(queries))]
    loaded = load_profile(profile) if profile else None
    texts = read_queries(queries) if queries else {}
    judgments, scores = read_judgments(qrels), read_run(run)
    topics = paired_ids(scores, texts)
    if texts and not topics:
        raise OptionError(f"--queries names {examples(texts)}, but the run {examples(scores)}.")
    texts = {query: texts[topic] for query, topic in topics.items()}
    matched = match({query: texts.get(query, query) for query in scores}, judgments)
    return matched, measure_run(scores, matched.judgments, names, metric, texts, loaded)


def _on_cluster(
    metric: str,
    cluster: ClusterOptions,
    target: SearchTarget,
    collection: Path | None,
    analyzer: str | None,
    queries: Path | None,
    qrels: Path | None,
    predictors: str | None,
    run: None,
    **wrap_options: Any,
) -> tuple[Matched, Measurement]:
    from qpp_search._evaluation.matching import match
    from qpp_search._evaluation.measurement import measure_index
    from qpp_search.inputs._collection import FIELD, read_collection, temporary_index
    from qpp_search.inputs._judgments import read_judgments
    from qpp_search.inputs._queries import read_queries

    names = _names(predictors)
    folder = read_collection(collection) if collection else None
    texts = read_queries(queries) if queries else folder.queries if folder else None
    if texts is None:
        raise OptionError("give --queries; a Quepid or Workbench file of judgments will do.")
    matched = match(texts, read_judgments(qrels) if qrels else folder.judgments if folder else {})
    with cluster.connect() as client, ExitStack() as indices:
        if folder:
            documents = progress(folder.documents(), "Indexing")
            loading = temporary_index(client, documents, analyzer=analyzer or "english")
            fields = target.fields or (() if target.template_file else (FIELD,))
            target = SearchTarget(indices.enter_context(loading), fields, target.template_file)
        runner = target.runner(client, wrap_options)
        return matched, measure_index(runner, texts, matched.judgments, names, metric)


def _names(option: str | None) -> list[str]:
    """The raw predictors that were asked for, checked before any long work."""
    from importlib.util import find_spec

    from qpp_search.predictors._catalog import DEFAULT_NAMES, DEFINITIONS, predictor

    if option == "all":
        return [
            f"{name}@{one.default_depth}" if one.default_depth else name
            for name, one in DEFINITIONS.items()
            if not one.extra or find_spec(one.extra[1])
        ]
    names = split_names(option) if option else DEFAULT_NAMES
    return [predictor(name).name for name in names if name != "difficulty"]


def _note_gaps(matched: Matched, measured: Measurement) -> None:
    from qpp_search._evaluation.matching import examples

    for names, what in (
        (matched.unjudged, "Queries without judgments"),
        (matched.unasked, "Judged queries that are not among the queries"),
    ):
        if names:
            note(f"{what}, left out ({len(names):,}): {examples(names, 10)}")
    for message, count in measured.reasons.most_common(5):
        note(f"{count} of {len(measured.queries)} searches: {message}")


def _write_values(path: Path, queries: list[str], values: Any) -> None:
    """A null has no line, since other tools read whatever is not a number as 0."""
    with path.open("w", encoding="utf-8") as file:
        for query, value in zip(queries, values, strict=True):
            if value is not None:
                # An id may be a query's text, which a spreadsheet must not run as a formula.
                guard = "'" if re.match(r'[=+@"]|-(?!\d+$)', query) else ""
                file.write(f"{guard}{plain(query)}\t{value!r}\n")


def _summary(
    matched: Matched, measured: Measurement, agreements: dict[str, Agreement]
) -> dict[str, Any]:
    return {
        "metric": measured.metric,
        "queries": len(measured.queries),
        "mean": sum(measured.actual) / len(measured.actual),
        "predictors": {
            name: {**found.values, "nulls": found.nulls, "intervals": found.intervals}
            for name, found in agreements.items()
        },
        "unmatched": {"queries": matched.unjudged, "judgments": matched.unasked},
    }


def _print_summary(measured: Measurement, agreements: dict[str, Agreement]) -> None:
    count = len(measured.queries)
    say(f"{count:,} queries, mean {measured.metric} {sum(measured.actual) / count:.4f}")
    say()
    rows: list[list[object]] = [["predictor", *HEADINGS, "null"]]
    for name, found in agreements.items():
        cells = map(_cell, found.values.values(), found.intervals.values(), strict=False)
        rows.append([name, *cells, found.nulls])
    print_table(rows, right=range(1, len(rows[0])))
    say()
    say("In brackets: 95% bootstrap intervals. A correlation keeps the predictor's own sign, so a")
    say("good one is negative where higher means harder, as for difficulty and phm*.")
    say("sMARE: lower is better, chance is .33. AUC: for the worst quarter, chance is .50.")


def _cell(value: float | None, interval: tuple[float, float] | None) -> str:
    if value is None:
        return "-"
    text = f"{value:.3f}" + (f" [{interval[0]:.2f},{interval[1]:.2f}]" if interval else "")
    return text.replace("0.", ".")
