"""`qpp-search diagnose`: why each troubled query goes badly, and what to do about it."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qpp_search._cli.cluster import ClusterOptions, SearchTarget
from qpp_search._cli.options import (
    PATH,
    cluster_options,
    file_option,
    json_option,
    profile_option,
    search_options,
)
from qpp_search._cli.output import note, print_json, print_table, progress, say
from qpp_search._cli.replay import read_with_notes, source_options
from qpp_search._runtime.files import atomic_output, check_outputs
from qpp_search._runtime.terminal import plain
from qpp_search.errors import OptionError

if TYPE_CHECKING:
    from qpp_search._diagnosis.live import LiveIndex
    from qpp_search.inputs._past_searches import Sources
    from qpp_search.reporting._diagnosis import Diagnosis
    from qpp_search.reporting._summary import Summary

_SHOWN = 10


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, type=PATH)
@search_options()
@source_options
@file_option("-o", "--output", help="The HTML page.  [default: report.html, unless --json]")
@file_option("--synonyms", help="Write the suggested synonyms here, for review.")
@click.option(
    "--title", metavar="FIELD", help="The field that names a hit.  [default: title or name]"
)
@click.option(
    "--top", type=click.IntRange(1, 10_000), default=2000, help="Queries to try.  [default: 2000]"
)
@profile_option
@json_option
@cluster_options
def diagnose(
    files: tuple[Path, ...],
    target: SearchTarget,
    ubi_index: str | None,
    logged_index: str | None,
    output: Path | None,
    synonyms: Path | None,
    title: str | None,
    top: int,
    profile: Path | None,
    as_json: bool,
    cluster: ClusterOptions,
) -> None:
    """Name a cause and an action for each query that goes badly.

    FILE is a log, a list of queries, or anything that replay reads. The queries are tried on the
    live index, which is only read.

    \b
    Example:
      qpp-search diagnose queries.txt --index docs --field text -o report.html
    """
    import msgspec

    from qpp_search._diagnosis.live import LiveIndex
    from qpp_search._diagnosis.synonyms import synonyms_file
    from qpp_search.inputs._past_searches import Sources
    from qpp_search.reporting._page import render_page, require_libraries

    sources = Sources(files, ubi_index, logged_index)
    output = output or (None if as_json else Path("report.html"))
    if output:
        require_libraries()
    paths = [path for path in (output, synonyms) if path]
    check_outputs(paths, [*files, target.template_file, profile])
    with ExitStack() as stack:
        drafts = {path: stack.enter_context(atomic_output(path)) for path in paths}
        client = stack.enter_context(cluster.connect())
        runner = target.runner(client, {"profile": profile})
        if title:
            SearchTarget(target.index, (title,)).template(client)  # says so if there is none
        summary = _diagnosed(sources, LiveIndex(runner, title), top)
        found = summary.diagnosis
        assert found
        if output:
            drafts[output].write_text(render_page(summary), encoding="utf-8")
        if synonyms:
            drafts[synonyms].write_text(synonyms_file(found.queries), encoding="utf-8")
    if as_json:
        print_json(msgspec.to_builtins(summary))
    else:
        _print_causes(found)
    for sentence in _left_out(summary, found, runner.reasons):
        note(sentence)
    for path in paths:
        note(f"Wrote {path}" + (", which holds text from your documents" * (path == output)))


def _diagnosed(sources: Sources, live: LiveIndex, top: int) -> Summary:
    from qpp_search._diagnosis.examination import diagnose_list, diagnose_log
    from qpp_search.inputs._past_searches import PastSearches, count_texts
    from qpp_search.logs._reading import is_log, read_files
    from qpp_search.reporting._summary import summarize

    logs = [path for path in sources.files if is_log(path)]
    if not logs:
        past = PastSearches(sources, live.runner.client, live.runner.index, with_times=False)
        counts = count_texts(read_with_notes(past))
        if len(counts) > top:
            note(f"Trying the commonest {top:,} of {len(counts):,} queries; --top allows more.")
        return diagnose_list(counts, live, top)
    if other := next((path for path in sources.files if path not in logs), sources.ubi_index):
        raise OptionError(f"{logs[0]} is a log and {other} is not; give files of one kind.")
    summary = summarize(read_files(logs), hardest=top, select=lambda log: progress(log, "Reading"))
    if summary.hard_queries > top:
        note(f"Trying the worst {top:,} of {summary.hard_queries:,} queries; --top allows more.")
    return diagnose_log(summary, live, top)


def _print_causes(found: Diagnosis) -> None:
    from qpp_search.reporting._diagnosis import CAUSES

    if not found.causes:
        say("No query needs a fix.")
        return
    rows = [(CAUSES[t.cause][0], f"{t.searches:,}", f"{t.queries:,}") for t in found.causes]
    print_table([("cause", "searches", "queries"), *rows], right=(1, 2))
    say()
    worst = [each for each in found.queries if each.cause != "none"][:_SHOWN]
    rows = [(plain(each.text, 36), f"{each.searches:,}", plain(each.action, 120)) for each in worst]
    print_table([("fix first", "searches", "what to do"), *rows], right=(1,))


def _left_out(summary: Summary, found: Diagnosis, reasons: Counter[str]) -> list[str]:
    from qpp_search.reporting._wording import counted, skipped

    notes = skipped(summary)
    if summary.without_text:
        notes.append(f"Skipped {counted(summary.without_text, 'search', 'searches')} with no text.")
    if found.masked:
        notes.append(f"Skipped {counted(found.masked, 'masked query', 'masked queries')}.")
    if found.unscored:
        why = "".join(f" {message}" for message, _ in reasons.most_common(1))
        notes.append(f"{counted(found.unscored, 'query', 'queries')} got no verdict.{why}")
    return notes
