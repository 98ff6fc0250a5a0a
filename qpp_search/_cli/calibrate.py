"""`qpp-search calibrate`: rebases `difficulty` on an index's own queries."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qpp_search._cli.cluster import ClusterOptions, SearchTarget
from qpp_search._cli.options import file_option, profile_option, search_options
from qpp_search._cli.output import note, print_json, progress, say
from qpp_search._cli.profiles import note_reasons, profile_options, sample, write_profile
from qpp_search._cli.replay import read_with_notes, source_options
from qpp_search._runtime.files import atomic_output, check_outputs
from qpp_search.errors import InputError, OptionError, ProfileError

if TYPE_CHECKING:
    from qpp_search._evaluation.runner import QueryRunner
    from qpp_search.inputs._past_searches import Sources


@click.command()
@search_options()
@file_option("--queries", help="Topics, a table, an export or one query a line.")
@file_option("--log", multiple=True, help="Or a log written by wrap, or any that replay reads.")
@source_options
@profile_option
@profile_options
def calibrate(
    queries: Path | None,
    log: tuple[Path, ...],
    ubi_index: str | None,
    logged_index: str | None,
    profile: Path | None,
    output: Path,
    threshold: float | None,
    as_json: bool,
    cluster: ClusterOptions,
    target: SearchTarget,
    **wrap_options: Any,
) -> None:
    """Rebase difficulty on your own queries. Needs no judgments.

    \b
    Examples:
      qpp-search calibrate --index docs --field text --queries queries.txt -o profile.json
      qpp-search calibrate --index docs --field text --log queries.jsonl -o profile.json
    """
    from qpp_search._model.profile import builtin_profile, load_profile
    from qpp_search._training import calibration
    from qpp_search._training.collecting import collect
    from qpp_search.inputs._past_searches import Sources

    check_outputs([output], [queries, *log, target.template_file])
    base = load_profile(profile) if profile else builtin_profile()
    if sum(map(bool, (queries, log, ubi_index))) != 1:
        raise OptionError("give either --queries or --log, or else --ubi-index.")
    sources = Sources([queries] if queries else log, ubi_index, logged_index)
    with atomic_output(output) as path, cluster.connect() as client:
        runner = target.runner(client, wrap_options)
        found = collect(runner, _texts(sources, log, runner))
        note_reasons(runner.reasons)
        done = calibration.calibrate(base, list(found.examples.values()))
        if not base.suits(found.fields):
            raise ProfileError(
                f"{profile} was made for the fields {', '.join(base.fields or ())}, "
                f"not {', '.join(found.fields or ())}; leave out --profile."
            )
        name = write_profile(done.profile, found, threshold, path)
    if as_json:
        print_json({"profile": name, "queries": done.queries, "junk_share": done.junk})
        return
    say(f"Wrote {output} ({name}) from {done.queries:,} queries that found hits.")
    say(f"About {done.junk:.0%} of them looked off-topic, and do not count toward the reference.")


def _texts(sources: Sources, logs: tuple[Path, ...], runner: QueryRunner) -> dict[str, str]:
    """`logs` are the files that were given as logs. Another system's are read as a list is."""
    from qpp_search.inputs._past_searches import PastSearches, count_texts
    from qpp_search.logs._reading import is_log, read_files

    if not any(is_log(path) or not path.is_file() for path in logs):
        past = PastSearches(sources, runner.client, runner.index, with_times=False)
        return sample(list(count_texts(read_with_notes(past))))
    log = read_files(logs)
    asked = {(e.index, e.user_query) for e in progress(log, "Reading") if e.user_query}
    if log.damaged:
        note(f"Skipped lines that are damaged, or that wrap did not write: {log.damaged:,}.")
    if not asked:
        raise InputError("no record in the log has the query's text.")
    # The log may know the index by another name, such as an alias.
    here = [text for name, text in asked if name == runner.index]
    return sample(sorted(here or [text for _, text in asked]))
