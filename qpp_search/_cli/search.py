"""`qpp-search search`: the hits and the prediction for one query."""

from typing import Any

import click

from qpp_search._cli.cluster import ClusterOptions, SearchTarget
from qpp_search._cli.options import (
    cluster_options,
    json_option,
    model_options,
    profile_option,
    search_options,
    split_names,
)
from qpp_search._cli.output import print_json, print_table, say
from qpp_search._runtime.terminal import plain
from qpp_search.errors import OptionError


@click.command()
@click.argument("text", nargs=-1, required=True)
@search_options()
@click.option(
    "--size", type=click.IntRange(1, 1000), default=10, help="Hits to show.  [default: 10]"
)
@click.option("--predictors", metavar="A,B", help="Raw predictors to report, such as nqc,phm1@5.")
@profile_option
@model_options
@json_option
@cluster_options
def search(
    text: tuple[str, ...],
    target: SearchTarget,
    size: int,
    predictors: str | None,
    as_json: bool,
    cluster: ClusterOptions,
    **options: Any,
) -> None:
    """Show the hits and the prediction for one query.

    Put -- before a query that starts with a dash.

    \b
    Examples:
      qpp-search search --index docs --field text "wing flutter"
      qpp-search search --index docs --field text -- "--force flag"
    """
    from qpp_search._clients.wrapping import wrap

    query = " ".join(text).encode(errors="replace").decode()
    if not query.strip():
        raise OptionError("the query is empty.")
    if predictors:
        options["predictors"] = split_names(predictors)
    with cluster.connect() as client:
        template = target.template(client)
        with wrap(client, query_text=lambda body: query, deadline=None, **options) as wrapped:
            response = wrapped.search(index=target.index, body=template.body(query, size))
    if as_json:
        print_json(response)
        return
    _print_hits(response["hits"]["hits"], template.fields)
    say()
    _print_prediction(response["qpp"])


def _print_hits(hits: list[dict[str, Any]], fields: tuple[str, ...]) -> None:
    rows = [
        (rank, _number(hit.get("_score")), plain(hit.get("_id"), 40), _excerpt(hit, fields))
        for rank, hit in enumerate(hits, 1)
    ]
    if rows:
        print_table([("#", "score", "id", "text"), *rows], right=(0, 1))
    else:
        say("No hits.")


def _print_prediction(block: dict[str, Any]) -> None:
    verdict = {True: " (hard)", False: " (not hard)", None: ""}[block["hard"]]
    rows = [("difficulty", _number(block["difficulty"]) + verdict)]
    if block["signals"]:
        rows.append(("signals", ", ".join(block["signals"])))
    if block["expected"]:
        parts = (f"{key} {_number(value)}" for key, value in block["expected"].items())
        rows.append(("expected", ", ".join(parts)))
    rows += [(name, _number(value)) for name, value in block["predictors"].items()]
    if block["reason"]:
        rows.append((block["status"], block["reason"]["message"]))
    print_table(rows)


def _excerpt(hit: dict[str, Any], fields: tuple[str, ...]) -> str:
    source = hit.get("_source", {})
    texts = [text for field in fields for text in _strings(source.get(field.partition(".")[0]))]
    return plain(" ".join(" ".join(texts or _strings(source))[:500].split()), 70)


def _strings(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in _strings(item)]
    return [value] if isinstance(value, str) else []


def _number(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else "null" if value is None else str(value)
