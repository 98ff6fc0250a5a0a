"""`qpp-search demo`: start an engine, index, search, log, diagnose and write the report."""

from pathlib import Path
from typing import Any

import click

from qpp_search._cli.cluster import ClusterOptions
from qpp_search._cli.options import file_option
from qpp_search._cli.output import note, print_table, progress, say
from qpp_search._demo import traffic
from qpp_search._runtime.extras import require
from qpp_search._runtime.files import atomic_output, make_folder
from qpp_search._runtime.terminal import plain
from qpp_search.errors import InputError

SHOWN_QUERIES = (*traffic.QUESTIONS[:3], traffic.TYPOS[0], *traffic.NOT_COVERED[:2])
SHOWN_HITS = 3


@click.command()
@file_option(
    "-o",
    "--output",
    default="qpp-demo",
    metavar="FOLDER",
    help="Where the log and the report go.  [default: qpp-demo]",
)
@click.option(
    "--searches",
    type=click.IntRange(1, 1_000_000),
    default=1400,
    help="How many simulated searches to log.  [default: 1400]",
)
def demo(output: Path, searches: int) -> None:
    """Try it on a throwaway OpenSearch and Python's own docstrings.

    It simulates two weeks of traffic, with a fix and a regression for the report to show.

    \b
    Example:
      qpp-search demo --output qpp-demo
    """
    require("demo", "jinja2", "rattler", "testcontainers")
    from qpp_search import wrap
    from qpp_search._demo.corpus import stdlib_documents
    from qpp_search._demo.log import INDEX_NAME
    from qpp_search._demo.story import DAYS, MAPPINGS, TEMPLATE, Story, with_modules
    from qpp_search._diagnosis.examination import diagnose_log
    from qpp_search._diagnosis.live import LiveIndex
    from qpp_search._evaluation.runner import QueryRunner
    from qpp_search.inputs._collection import temporary_index
    from qpp_search.launcher import start_engine
    from qpp_search.logs._reading import read_files
    from qpp_search.reporting._page import render_page
    from qpp_search.reporting._summary import summarize

    documents = with_modules(stdlib_documents())
    if not documents:
        raise InputError("This Python came without its library's source, which the demo indexes.")
    make_folder(output)
    log, report = output / "searches.jsonl", output / "report.html"
    story = Story(documents, searches)

    with (
        atomic_output(log) as new_log,
        atomic_output(report) as new_report,
        start_engine() as url,
        ClusterOptions(url).connect() as engine,
    ):
        note(f"Indexing {len(documents):,} docstrings of Python's standard library...")
        with temporary_index(engine, documents, mappings=MAPPINGS) as index:
            # No deadline: an engine that has only just started is slow.
            with wrap(engine, deadline=None) as client:
                for text in SHOWN_QUERIES:
                    _show(text, client.search(index=index, body=TEMPLATE.body(text)))
            story.play(engine, index, new_log, lambda each: progress(each, "Searching"))
            summary = summarize(read_files([new_log]), period=story.seconds_regressed)
            summary.simulation = story.description()
            live = LiveIndex(QueryRunner(engine, index, TEMPLATE))
            if found := diagnose_log(summary, live, searches).diagnosis:
                found.index = INDEX_NAME
            new_report.write_text(render_page(summary), encoding="utf-8")
    say(f"Logged {searches:,} simulated searches over {DAYS} days in {log}")
    say(f"Open the report: {report.resolve().as_uri()}")


def _show(text: str, response: dict[str, Any]) -> None:
    block = response["qpp"]
    if block["difficulty"] is None:
        verdict = f"no prediction: {block['reason']['message']}"
    else:
        verdict = f"difficulty {block['difficulty']:.2f}, {'HARD' if block['hard'] else 'easy'}"
    signals = f" ({', '.join(block['signals'])})" if block["signals"] else ""
    say(f'"{text}": {verdict}{signals}')
    print_table(
        [
            ("", f"{hit['_score']:.1f}", plain(hit["_id"], 40), plain(hit["_source"]["text"], 50))
            for hit in response["hits"]["hits"][:SHOWN_HITS]
        ]
        or [("", "no hits")],
        right=[1],
    )
    say()
