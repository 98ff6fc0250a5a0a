"""`qpp-search fit`: learns `difficulty` from an index's own judgments or clicks."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qpp_search._cli.clicks import click_options, learn_from_clicks
from qpp_search._cli.cluster import ClusterOptions, SearchTarget
from qpp_search._cli.options import file_option, search_options
from qpp_search._cli.output import note, print_json, say
from qpp_search._cli.profiles import note_reasons, profile_options, sample, write_profile
from qpp_search._runtime.files import atomic_output, check_outputs
from qpp_search.errors import OptionError

if TYPE_CHECKING:
    from qpp_search._evaluation.runner import QueryRunner
    from qpp_search._training.collecting import Collected
    from qpp_search._training.fitting import Fit


@click.command()
@search_options()
@file_option("--queries", help="Topics, a table or one a line.")
@file_option("--qrels", help="The judgments. Without, --judge labels.")
@click.option("--metric", help="An ir_measures name.  [default: nDCG@10]")
@file_option("--log", multiple=True, help="Or a log, to learn from its --clicks.")
@click_options
@profile_options
def fit(
    queries: Path | None,
    qrels: Path | None,
    metric: str | None,
    log: tuple[Path, ...],
    clicks: tuple[Path, ...],
    click_actions: tuple[str, ...],
    output: Path,
    threshold: float | None,
    as_json: bool,
    cluster: ClusterOptions,
    target: SearchTarget,
    **wrap_options: Any,
) -> None:
    """Learn difficulty from your judgments or your users' clicks.

    \b
    Examples:
      qpp-search fit --index docs --field text --queries queries.tsv --qrels qrels.txt -o fit.json
      qpp-search fit --index docs --field text --log searches.jsonl --clicks clicks.csv -o fit.json
    """
    from qpp_search._evaluation.metrics import DEFAULT_METRIC, parse_metric
    from qpp_search._model.profile import builtin_profile
    from qpp_search._training import fitting
    from qpp_search._training.collecting import collect
    from qpp_search._training.labels import MODEL_LABELLED
    from qpp_search.inputs._queries import read_queries

    if log or clicks or click_actions:
        if not (log and clicks):
            raise OptionError("give --log and --clicks together; calibrate needs only a log.")
        if queries or qrels or metric:
            raise OptionError("with --clicks, leave out --queries, --qrels and --metric.")
        check_outputs([output], [*log, *clicks, target.template_file])
        with atomic_output(output) as path, cluster.connect() as client:
            runner = target.runner(client, wrap_options)
            learned = learn_from_clicks(runner, log, clicks, click_actions)
            name = write_profile(learned.done.profile, learned.found, threshold, path)
        if as_json:
            print_json(_summary(learned.done, name) | learned.figures)
        else:
            _print_summary(learned.done, f"{output} ({name})")
        return
    if not queries:
        raise OptionError("give --queries with their judgments, or --log with its --clicks.")
    if not (qrels or wrap_options["judge"]):
        raise OptionError("give --qrels, or --judge to have a model label the queries.")
    if metric and not qrels:
        raise OptionError("--metric needs --qrels; a judge's labels are always nDCG@10.")
    metric = str(parse_metric(metric or DEFAULT_METRIC)) if qrels else MODEL_LABELLED
    check_outputs([output], [queries, qrels, target.template_file])
    texts = read_queries(queries)
    with atomic_output(output) as path, cluster.connect() as client:
        runner = target.runner(client, wrap_options)
        if qrels:
            found = _judged(runner, texts, qrels, metric)
        else:
            texts = sample(list(texts.values()))
            found = collect(runner, texts, scores=max(fitting.SIGMA_DEPTHS), label=True)
        note_reasons(runner.reasons)
        actual = [found.labels[query] for query in found.examples]
        done = fitting.fit(builtin_profile(), list(found.examples.values()), actual, metric)
        name = write_profile(done.profile, found, threshold, path)
    if as_json:
        print_json(_summary(done, name))
    else:
        _print_summary(done, f"{output} ({name})")


def _judged(runner: QueryRunner, texts: dict[str, str], qrels: Path, metric: str) -> Collected:
    from qpp_search._evaluation.matching import check_documents, examples, match
    from qpp_search._evaluation.measurement import PAGE
    from qpp_search._evaluation.metrics import metric_depth, metric_values
    from qpp_search._training.collecting import collect
    from qpp_search._training.fitting import SIGMA_DEPTHS
    from qpp_search.inputs._judgments import read_judgments

    matched = match(texts, read_judgments(qrels))
    if unjudged := matched.unjudged:
        note(f"Left out, for lack of judgments ({len(unjudged):,}): {examples(unjudged, 10)}")
    found = collect(
        runner,
        {query: texts[query] for query in matched.judgments},
        hits=max(metric_depth(metric), PAGE),
        scores=max(SIGMA_DEPTHS),
    )
    if found.rankings:
        check_documents(found.rankings, {name: matched.judgments[name] for name in found.rankings})
    found.labels = metric_values(metric, found.rankings, matched.judgments)
    return found


def _summary(done: Fit, name: str) -> dict[str, Any]:
    gain = None if done.before is None or done.after is None else done.after - done.before
    return {
        "profile": name,
        "metric": done.profile.metric,
        "queries": done.queries,
        "kendall": {"builtin": done.before, "cross_validated": done.after, "gain": gain},
        "sigma": {"k": done.profile.sigma_depth, "kendall": done.sigma_tau},
    }


def _print_summary(done: Fit, written: str) -> None:
    def shown(tau: float | None) -> str:
        return "undefined" if tau is None else f"{tau:.3f}"

    say(f"Wrote {written} from {done.queries:,} queries that found hits.")
    labels = done.profile.metric or "what the clicks suggest"
    say(f"Kendall's tau against {labels} (higher is better):")
    say(f"  built in: {shown(done.before)}")
    say(f"  fitted, cross-validated: {shown(done.after)}")
    if done.before is not None and done.after is not None:
        say(f"  gain: {done.after - done.before:+.3f}")
    if depth := done.profile.sigma_depth:
        say(f"  sigma@{depth}, the best depth for these queries: {shown(done.sigma_tau)}")
