"""`qpp-search compare`: run a baseline's queries again, and fail if the results are worse."""

import sys
from pathlib import Path

import click

from qpp_search._cli.cluster import ClusterOptions
from qpp_search._cli.gate_options import GateTarget, gate_options
from qpp_search._cli.options import (
    PATH,
    cluster_options,
    embedder_option,
    file_option,
    json_option,
    judge_option,
)
from qpp_search._cli.output import print_json, progress, say
from qpp_search.errors import OptionError


@click.command()
@click.argument("baseline", type=PATH)
@gate_options
@click.option(
    "--fail-on",
    type=click.Choice(["worse", "changed"], case_sensitive=False),
    default="worse",
    show_default=True,
    help="The mildest verdict that gives exit code 1.",
)
@file_option("--qrels", help="Judgments. They decide for the queries that they cover.")
@click.option("--metric", help="For --qrels, with a cutoff of at most 10.  [default: nDCG@10]")
@click.option("--by-meaning", is_flag=True, help="The search uses vectors or a reranker unseen.")
@judge_option
@embedder_option
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request or job summary.")
@json_option
@cluster_options
def compare(
    baseline: Path,
    target: GateTarget,
    cluster: ClusterOptions,
    fail_on: str,
    qrels: Path | None,
    metric: str | None,
    by_meaning: bool,
    judge: str | None,
    embedder: str | None,
    markdown: bool,
    as_json: bool,
) -> None:
    """Run a baseline's queries again: unchanged, changed or worse.

    With --qrels, a clear fall in the metric is worse. Otherwise the verdict rests on how well
    the top hits fit their queries, apart from judged queries whose metric holds.

    The exit code is 1 for worse, 2 for bad input, and otherwise 0.

    \b
    Example:
      qpp-search compare baseline.json --index docs --field text
    """
    from qpp_search import regression
    from qpp_search._evaluation.metrics import DEFAULT_METRIC
    from qpp_search.inputs._judgments import read_judgments

    if markdown and as_json:
        raise OptionError("give only one of --markdown and --json.")
    if metric and not qrels:
        raise OptionError("--metric needs --qrels, the judgments to compute it from.")
    recorded = regression.Baseline.load(baseline)
    judgments = read_judgments(qrels) if qrels else None
    with cluster.connect() as client:
        result = regression.compare(
            recorded,
            client,
            target.engine.index,
            target.search(client, cluster.timeout),
            judgments=judgments,
            metric=metric or DEFAULT_METRIC,
            by_meaning=by_meaning,
            judge=judge,
            embedder=embedder,
            progress=lambda items: progress(items, "Searching"),
        )
    if as_json:
        print_json(result.to_dict())
    else:
        for line in (result.markdown() if markdown else result.table()).split("\n"):
            say(line)
    if result.verdict in ("worse", fail_on):
        sys.exit(1)
