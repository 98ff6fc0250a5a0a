"""`qpp-search calibrate`: rebases `difficulty` on an index's own queries."""

from pathlib import Path
from typing import Any

import click

from qpp_search._cli.cluster import ClusterOptions, SearchTarget
from qpp_search._cli.options import file_option, profile_option, search_options
from qpp_search._cli.output import print_json, progress, say
from qpp_search._cli.profiles import note_reasons, profile_options, sample, write_profile
from qpp_search._runtime.files import atomic_output, check_outputs
from qpp_search.errors import InputError, OptionError, ProfileError


@click.command()
@search_options()
@file_option("--queries", help="Topics, a table or one query a line.")
@file_option("--log", multiple=True, help="Or a log written by wrap.")
@profile_option
@profile_options
def calibrate(
    queries: Path | None,
    log: tuple[Path, ...],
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

    check_outputs([output], [queries, *log, target.template_file])
    base = load_profile(profile) if profile else builtin_profile()
    texts = _texts(queries, log, target.index)
    with atomic_output(output) as path, cluster.connect() as client:
        runner = target.runner(client, wrap_options)
        found = collect(runner, texts)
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


def _texts(queries: Path | None, log: tuple[Path, ...], index: str) -> dict[str, str]:
    from qpp_search.inputs._queries import read_queries
    from qpp_search.logs._reading import read_files

    if bool(queries) == bool(log):
        raise OptionError("give either --queries or --log.")
    if queries:
        return sample(list(read_queries(queries).values()))
    asked = {(e.index, e.user_query) for e in progress(read_files(log), "Reading") if e.user_query}
    if not asked:
        raise InputError("no record in the log has the query's text.")
    # The log may know the index by another name, such as an alias.
    here = [text for name, text in asked if name == index]
    return sample(sorted(here or [text for _, text in asked]))
