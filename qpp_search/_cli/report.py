"""`qpp-search report`: what a query log says to fix."""

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qpp_search._cli.clicks import click_options, note_click_join, print_click_through
from qpp_search._cli.cluster import ClusterOptions
from qpp_search._cli.options import PATH, cluster_options, file_option, json_option
from qpp_search._cli.output import note, print_json, print_table, progress, say
from qpp_search._runtime.files import atomic_output, check_outputs
from qpp_search._runtime.terminal import plain
from qpp_search.errors import OptionError

if TYPE_CHECKING:
    from qpp_search.logs._reading import LoggedSearch
    from qpp_search.reporting._summary import Summary

_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 7 * 86_400}


@click.command()
@click.argument("logs", metavar="[LOG]...", nargs=-1, type=PATH)
@click.option("--index", help="Read this log index, or pattern, instead of files.")
@file_option(
    "-o",
    "--output",
    help="The HTML page.  [default: report.html, unless --json or an export is asked for]",
)
@click.option(
    "--since", metavar="TIME", help="Skip earlier searches: 2025-03-01 or 2025-03-01T09:00."
)
@click.option("--until", metavar="TIME", help="Skip searches from this time on. UTC unless given.")
@click.option("--period", metavar="LENGTH", help="For drift, such as 1h or 7d.  [default: to fit]")
@file_option("--csv", help="Export the hardest queries as CSV.")
@file_option("--quepid", help="Export them as CSV for Quepid.")
@file_option("--workbench", help="Export them as a Workbench query set.")
@click.option(
    "--top", type=click.IntRange(1, 1000), default=100, help="Queries to export.  [default: 100]"
)
@click_options
@json_option
@cluster_options
def report(
    logs: tuple[Path, ...],
    index: str | None,
    output: Path | None,
    since: str | None,
    until: str | None,
    period: str | None,
    csv: Path | None,
    quepid: Path | None,
    workbench: Path | None,
    top: int,
    clicks: tuple[Path, ...],
    click_actions: tuple[str, ...],
    as_json: bool,
    cluster: ClusterOptions,
) -> None:
    """Report on a query log: what goes badly, why, and what changed.

    It covers at most 50 million searches and 10 million distinct queries at a time.

    \b
    Example:
      qpp-search report searches.jsonl searches.jsonl.1.gz -o report.html
    """
    import msgspec

    from qpp_search._clicks.join import click_join
    from qpp_search.logs._reading import read_files, read_index
    from qpp_search.reporting import _exports, _page, _wording
    from qpp_search.reporting._click_through import click_through
    from qpp_search.reporting._queries import LISTED
    from qpp_search.reporting._summary import summarize

    if bool(logs) == bool(index):
        raise OptionError("give either log files, or --index for a log index.")
    if click_actions and not clicks:
        raise OptionError("--click-action needs --clicks.")
    if not (output or as_json or csv or quepid or workbench):
        output = Path("report.html")
    if output:
        _page.require_libraries()
    start, end, seconds = _time("--since", since), _time("--until", until), _period(period)
    formats = [
        (output, _page.render_page),
        (csv, lambda summary: _exports.spreadsheet(summary.hardest(top))),
        (quepid, lambda summary: _exports.quepid(summary.hardest(top))),
        (workbench, lambda summary: _exports.workbench(summary.hardest(top))),
    ]
    wanted = [(path, render) for path, render in formats if path]
    _check_outputs([path for path, _ in wanted], logs + clicks)

    with ExitStack() as stack:
        files = [(stack.enter_context(atomic_output(path)), render) for path, render in wanted]
        total = None
        if index:
            client = stack.enter_context(cluster.connect())
            total = client.count(index=index)["count"]  # also names a wrong URL, login or index
            log = read_index(client, index)
        else:
            log = read_files(logs)
        join = stack.enter_context(click_join(clicks, click_actions)) if clicks else None

        def select(entries: Iterable[LoggedSearch]) -> Iterable[LoggedSearch]:
            chosen = _between(progress(entries, "Reading", total), start, end)
            return join.watch(chosen) if join else chosen

        summary = summarize(log, period=seconds, hardest=max(top, LISTED), select=select)
        if join:
            join.finish()
            summary.clicks = click_through(join)
        for file, render in files:
            file.write_text(render(summary), encoding="utf-8", newline="")

    if as_json:
        print_json(msgspec.to_builtins(summary))
    else:
        _print_summary(summary)
        if summary.clicks:
            print_click_through(summary.clicks)
    if summary.clicks:
        note_click_join(summary.clicks)
    for sentence in _wording.skipped(summary):
        note(sentence)
    if workbench and (
        refused := sum(not _exports.workbench_accepts(q) for q in summary.hardest(top))
    ):
        note(f'Left out of {workbench}: {refused} too long for Workbench, or holding " \\ < or >.')
    for path, _ in wanted:
        note(f"Wrote {path}")


def _check_outputs(outputs: list[Path], logs: tuple[Path, ...]) -> None:
    check_outputs(outputs, logs)
    for path in outputs:
        if ".jsonl" in path.suffixes and path.exists():  # as after `-o *.jsonl`
            raise OptionError(f"writing {path} would replace a log.")


def _time(option: str, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise OptionError(f"{option} must look like 2025-03-01 or 2025-03-01T09:00.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _period(text: str | None) -> float | None:
    if text is None:
        return None
    found = re.fullmatch(r"\s*(\d{1,6}(?:\.\d+)?)\s*([smhdw])\s*", text.lower())
    if not found or not float(found[1]):
        raise OptionError("--period must be a number with s, m, h, d or w, such as 12h or 7d.")
    return float(found[1]) * _SECONDS[found[2]]


def _between(
    entries: Iterator[LoggedSearch], start: datetime | None, end: datetime | None
) -> Iterable[LoggedSearch]:
    if start:
        entries = (entry for entry in entries if entry.timestamp >= start)
    if end:
        entries = (entry for entry in entries if entry.timestamp < end)
    return entries


def _print_summary(summary: Summary) -> None:
    from qpp_search.reporting import _wording
    from qpp_search.reporting._advice import logged_fixes
    from qpp_search.reporting._headline import headline

    total = summary.total
    say(f"{_wording.counted(total.searches, 'search', 'searches')}, {_wording.span(summary)}")
    median, slow = _wording.milliseconds(total.median_ms), _wording.milliseconds(total.p95_ms)
    print_table(
        [
            (
                "hard",
                _wording.percent(total.hard_share),
                "of those with a verdict; about 20% is normal",
            ),
            ("no results", _wording.percent(total.zero_result_share), "of those with a verdict"),
            ("no verdict", _wording.percent(total.unscored_share), "of all searches"),
            ("added latency", median, f"median; 95% within {slow}"),
        ],
        right=(1,),
    )
    for news in headline(summary):
        say(news.sentence)
    if hardest := summary.hardest(10):
        rows = [
            (
                plain(query.text, 44),
                f"{query.searches:,}",
                f"{query.hard:,}",
                ", ".join(map(_wording.label, query.signals[:3])),
            )
            for query in hardest
        ]
        say()
        print_table([("fix first", "searches", "hard", "why"), *rows], right=(1, 2))
    if fixable := [(query, fixes[0]) for query in hardest if (fixes := logged_fixes(query))]:
        offers = [(plain(query.text, 44), plain(fix.action, 70)) for query, fix in fixable]
        say()
        print_table([("query", "what to do"), *offers])
    if terms := [term for term in summary.missing_terms if not term.is_fixed][:10]:
        say()
        listed = ", ".join(f"{plain(term.term, 30)} ({term.searches:,})" for term in terms)
        say(f"Words that the top hits lack: {listed}")
