"""`qpp-search replay`: scores searches that were logged elsewhere, into a log of ours."""

from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qpp_search._cli.cluster import ClusterOptions, SearchTarget
from qpp_search._cli.options import (
    PATH,
    Command,
    cluster_options,
    file_option,
    json_option,
    model_options,
    profile_option,
    search_options,
)
from qpp_search._cli.output import note, print_json, progress, say
from qpp_search._runtime.files import atomic_output, check_outputs
from qpp_search.errors import OptionError

if TYPE_CHECKING:
    from qpp_search.inputs._past_searches import PastSearch, PastSearches

_RATE = 250


def source_options(command: Command) -> Command:
    """Adds --ubi-index and --logged-index, for each command that reads other systems' logs."""
    ubi_index = click.option(
        "--ubi-index", metavar="INDEX", help="Read UBI's queries from this index: ubi_queries."
    )
    logged_index = click.option(
        "--logged-index",
        metavar="PATTERN",
        help="What a slow log calls the index.  [default: what --index stands for now]",
    )
    return ubi_index(logged_index(command))


def read_with_notes(past: PastSearches) -> Iterator[PastSearch]:
    """Shows the progress, and then says what was left out."""
    yield from progress(past, "Reading")
    for sentence in past.notes():
        note(sentence)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, type=PATH)
@search_options()
@file_option("-o", "--output", required=True, help="The log to write, such as searches.jsonl.")
@source_options
@click.option(
    "--rate",
    type=click.IntRange(1, 1_000_000),
    default=_RATE,
    metavar="N",
    help=f"Texts to search in a second, at the most.  [default: {_RATE}]",
)
@click.option(
    "--timezone", metavar="ZONE", help="Of times with no offset: Europe/Paris.  [default: UTC]"
)
@click.option("--no-mask", is_flag=True, help="Keep e-mail addresses and card numbers.")
@profile_option
@model_options
@json_option
@cluster_options
def replay(
    files: tuple[Path, ...],
    target: SearchTarget,
    output: Path,
    ubi_index: str | None,
    logged_index: str | None,
    rate: int,
    timezone: str | None,
    no_mask: bool,
    as_json: bool,
    cluster: ClusterOptions,
    **wrap_options: Any,
) -> None:
    """Score searches that were logged elsewhere, and write them as a log.

    FILE holds UBI queries, a search slow log, a list of queries, or the search terms from GA4,
    Search Console or Matomo. Each distinct text is searched once. The limits are 50 million
    searches and a million distinct texts.

    \b
    Example:
      qpp-search replay Queries.csv --index docs --field text -o searches.jsonl
    """
    from tempfile import TemporaryFile

    from qpp_search._replay.spool import SearchSpool
    from qpp_search._replay.verdicts import Verdicts
    from qpp_search._replay.writing import write_records
    from qpp_search.inputs._past_searches import PastSearches, Sources

    sources = Sources(files, ubi_index, logged_index, _zone(timezone))
    check_outputs([output], [*files, target.template_file, wrap_options["profile"]])
    _check_replaceable(output)
    with ExitStack() as stack:
        draft = stack.enter_context(atomic_output(output))
        if draft != output:  # an existing log gets its own permissions back in the end
            draft.chmod(0o600)
        client = stack.enter_context(cluster.connect())
        runner = target.runner(client, wrap_options)
        past = read_with_notes(PastSearches(sources, client, target.index))
        spool = SearchSpool(past, stack.enter_context(TemporaryFile()), not no_mask)
        shared = stack.enter_context(TemporaryFile(buffering=1 << 10))  # it is read at random
        verdicts = Verdicts(spool.texts, runner, shared, rate, not no_mask)
        with draft.open("wb", buffering=1 << 20) as log:
            write_records(progress(spool, "Writing", spool.records), verdicts, log)
    if verdicts.unscored:
        why = "".join(f" {message}" for message, _ in runner.reasons.most_common(1))
        note(f"Texts that got no verdict: {verdicts.unscored:,}.{why}")
    counts = {"searches": spool.searches, "records": spool.records, "texts": len(spool.texts)}
    if as_json:
        print_json(counts | {"unscored_texts": verdicts.unscored})
    else:
        say(f"Wrote {output}. Searches: {spool.searches:,}. Distinct texts: {len(spool.texts):,}.")


def _zone(name: str | None) -> tzinfo:
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name) if name else UTC
    except LookupError, ValueError, OSError:
        raise OptionError(f"--timezone must be such as Europe/Paris, not {name!r}.") from None


def _check_replaceable(output: Path) -> None:
    """What an application has logged cannot be made again."""
    from qpp_search.logs._reading import is_log, read_files

    if output.suffix.lower() == ".gz":
        raise OptionError(f"a log is written as plain JSON Lines, so {output} must not end in .gz.")
    if is_log(output) and not all(record.replayed for record in read_files([output])):
        raise OptionError(f"writing {output} would replace searches that wrap has logged.")
