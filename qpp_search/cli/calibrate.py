"""`qpp-search calibrate`: rebases `difficulty` on an index's own queries."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qpp_search.cli.cluster import Cluster, Target
from qpp_search.cli.options import (
    PATH,
    Command,
    Decorator,
    cluster_options,
    json_option,
    judge_option,
    profile_option,
    search_options,
)
from qpp_search.cli.output import atomic_output, note, print_json, progress, say
from qpp_search.errors import InputError, OptionError, ProfileError

if TYPE_CHECKING:
    from qpp_search.difficulty.profile import Profile
    from qpp_search.training.collecting import Collected, Searcher

MAX_QUERIES = 2000  # more would move the threshold by under a percentage point


def profile_options(command: Command) -> Command:
    """Those of both commands that write a profile."""
    options: list[Decorator] = [
        click.option(
            "-o", "--output", type=PATH, metavar="FILE", required=True, help="The profile to write."
        ),
        click.option(
            "--threshold",
            type=click.FloatRange(0, 1, min_open=True, max_open=True),
            help="The difficulty from which a search is hard.  [default: 0.8]",
        ),
        click.option("--vector-field", metavar="FIELD", help="As you will give it to wrap."),
        judge_option,
        json_option,
        cluster_options,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@search_options()
@click.option("--queries", type=PATH, metavar="FILE", help="Topics, a table or one query a line.")
@click.option("--log", type=PATH, metavar="FILE", multiple=True, help="Or a log written by wrap.")
@profile_option
@profile_options
def calibrate(
    queries: Path | None,
    log: tuple[Path, ...],
    profile: Path | None,
    output: Path,
    threshold: float | None,
    as_json: bool,
    cluster: Cluster,
    target: Target,
    **wrap_options: Any,
) -> None:
    """Rebase difficulty on your own queries. Needs no judgments.

    \b
    Examples:
      qpp-search calibrate --index docs --field text --queries queries.txt -o profile.json
      qpp-search calibrate --index docs --field text --log queries.jsonl -o profile.json
    """
    from qpp_search.difficulty.profile import builtin_profile, load_profile
    from qpp_search.training import calibration

    base = load_profile(profile) if profile else builtin_profile()
    texts = _texts(queries, log, target.index)
    with atomic_output(output) as path, searching(cluster, target, wrap_options) as searcher:
        found = searcher.collect(texts)
        note_reasons(found)
        done = calibration.calibrate(base, list(found.examples.values()))
        fields = searcher.fields(texts[found.answered()])
        if base.fields and fields and set(fields) != set(base.fields):
            raise ProfileError(
                f"{profile} was made for the fields {', '.join(base.fields)}, "
                f"not {', '.join(fields)}; leave out --profile."
            )
        name = write_profile(done.profile, fields or base.fields, threshold, path)
    if as_json:
        print_json({"profile": name, "queries": done.queries, "junk_share": done.junk})
        return
    say(f"Wrote {output} ({name}) from {done.queries:,} queries that found hits.")
    say(f"About {done.junk:.0%} of them looked off-topic, and do not count toward the reference.")


@contextmanager
def searching(
    cluster: Cluster, target: Target, wrap_options: dict[str, Any]
) -> Iterator["Searcher"]:
    from qpp_search.training.collecting import Searcher

    with cluster.connect() as client:
        template = target.template(client)
        yield Searcher(
            client, target.index, template, wrap_options, lambda ids: progress(ids, "Searching")
        )


def note_reasons(found: "Collected") -> None:
    for message, count in found.reasons.most_common(3):
        note(f"{count:,} searches lacked an input: {message}")


def write_profile(
    profile: "Profile", fields: tuple[str, ...] | None, threshold: float | None, path: Path
) -> str:
    """Returns its name, which differs with its content, so that a log shows when it changed."""
    from hashlib import sha256

    from msgspec.structs import replace

    if threshold is not None and not 0 < threshold < 1:  # click lets nan through
        raise OptionError("--threshold must be a number between 0 and 1.")
    profile = replace(profile, fields=fields, threshold=threshold or profile.threshold)
    name = f"{profile.name}-{sha256(profile.to_json()).hexdigest()[:8]}"
    path.write_bytes(replace(profile, name=name).to_json())
    return name


def sample(texts: list[str]) -> dict[str, str]:
    """Distinct texts, each under itself as its id: a popular query would fill the reference."""
    import random

    distinct = sorted({text.strip().casefold(): text.strip() for text in texts}.values())
    chosen = random.Random(0).sample(distinct, min(len(distinct), MAX_QUERIES))
    return {text: text for text in chosen if text}


def _texts(queries: Path | None, log: tuple[Path, ...], index: str) -> dict[str, str]:
    from qpp_search.inputs.queries import read_queries
    from qpp_search.logs.reading import read_files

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
