"""`qpp-search baseline`: record how a list of queries does today."""

from pathlib import Path

import click

from qpp_search._cli.cluster import ClusterOptions
from qpp_search._cli.gate_options import GateTarget, gate_options
from qpp_search._cli.options import cluster_options, file_option, json_option
from qpp_search._cli.output import print_json, progress, say
from qpp_search._runtime.files import atomic_output, check_outputs


@click.command()
@gate_options
@file_option("--queries", required=True, help="A table, or one query a line.")
@file_option(
    "-o",
    "--output",
    default="baseline.json",
    show_default=True,
    help="The file to write and commit.",
)
@json_option
@cluster_options
def baseline(
    target: GateTarget, cluster: ClusterOptions, queries: Path, output: Path, as_json: bool
) -> None:
    """Record how a list of queries does today, for compare.

    The file holds the queries and the ids of their top hits, and no document text.

    \b
    Example:
      qpp-search baseline --index docs --field text --queries queries.txt -o baseline.json
    """
    from qpp_search.inputs._queries import read_queries
    from qpp_search.regression import record

    texts = read_queries(queries)
    check_outputs([output], [queries, target.engine.template_file])
    with atomic_output(output) as temporary, cluster.connect() as client:
        recorded = record(
            client,
            target.engine.index,
            texts,
            target.search(client, cluster.timeout),
            progress=lambda items: progress(items, "Searching"),
        )
        recorded.save(temporary)
    empty = sum(not entry.hits for entry in recorded.entries)
    if as_json:
        print_json({"output": str(output), "queries": len(texts), "without_hits": empty})
    else:
        say(f"Wrote {output}. Queries: {len(texts)}, of which {empty} found nothing.")
