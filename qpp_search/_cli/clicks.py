"""The parts of `fit` and `report` that deal with clicks."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from qpp_search._cli.options import Command, file_option
from qpp_search._cli.output import note, print_table, progress, say
from qpp_search._cli.profiles import MAX_QUERIES, note_reasons
from qpp_search._runtime.terminal import plain

if TYPE_CHECKING:
    from qpp_search._evaluation.runner import QueryRunner
    from qpp_search._training.collecting import Collected
    from qpp_search._training.fitting import Fit
    from qpp_search.reporting._click_through import ClickThrough


class ClickFit(NamedTuple):
    """A fit, the searches that it read, and the figures of the join for `--json`."""

    done: Fit
    found: Collected
    figures: dict[str, Any]


def click_options(command: Command) -> Command:
    """Adds the arguments `clicks` and `click_actions`."""
    files = file_option(
        "--clicks", multiple=True, help="UBI events, or a table of query id, document id, position."
    )
    actions = click.option(
        "--click-action",
        "click_actions",
        multiple=True,
        metavar="NAME",
        help="An action_name that counts as a click.  [default: click and the like]",
    )
    decorated: Command = files(actions(command))
    return decorated


def learn_from_clicks(
    runner: QueryRunner, logs: Sequence[Path], clicks: Sequence[Path], actions: Sequence[str]
) -> ClickFit:
    """Joins the clicks to the log, runs its queries again and fits a profile."""
    from dataclasses import asdict

    from qpp_search._clicks.accounts import left_out, sentence
    from qpp_search._clicks.join import click_join
    from qpp_search._model.profile import builtin_profile
    from qpp_search._training.calibration import learnable_views
    from qpp_search._training.click_labels import click_labels, require_clicks
    from qpp_search._training.clicked_queries import clicked_queries
    from qpp_search._training.collecting import collect
    from qpp_search._training.fitting import fit_clicks
    from qpp_search.errors import InputError
    from qpp_search.logs._reading import read_files

    log = read_files(logs)
    with click_join(clicks, actions) as join:
        join.add_searches(progress(log, "Reading"))
        queries = clicked_queries(join, runner.index, MAX_QUERIES)
    if join.warning:
        note(sentence(join.warning))
    if not queries:
        raise InputError("no search that the clicks cover has its text in the log.")
    counts = [query.clicks for query in queries if query.clicks]
    require_clicks(sum(counts), len(counts))
    for told in left_out(join.events, join.searches):
        note(told)
    if unread := log.damaged + log.newer:
        note(f"Lines of the log that could not be read: {unread:,}.")

    found = collect(runner, {query.text: query.text for query in queries})
    note_reasons(runner.reasons)
    queries = [query for query in queries if query.text in found.examples]
    examples = [found.examples[query.text] for query in queries]
    learnable_views(builtin_profile(), examples)  # or a wrong field would pass for too few clicks
    labels = click_labels(queries, found.rankings)
    if labels.by_position:
        note("The log's hits have other ids than the index's, so clicks count by their positions.")
    done = fit_clicks(builtin_profile(), examples, labels, [query.is_typical for query in queries])
    figures = {"events": asdict(join.events), "searches": asdict(join.searches)}
    return ClickFit(done, found, {"clicks": figures | {"learned_from": labels.clicks}})


def print_click_through(clicks: ClickThrough) -> None:
    """The report's part on clicks, for the terminal."""
    from qpp_search.reporting._click_wording import band_name, finding
    from qpp_search.reporting._wording import percent

    rates = {band_name(band): band.rate for band in clicks.bands}
    rates |= {"not hard": clicks.not_hard, "hard": clicks.hard}
    rows = [
        (name, f"{rate.searches:,}", percent(rate.share), percent(rate.query_share))
        for name, rate in rates.items()
    ]
    say()
    say(finding(clicks))
    print_table([("difficulty", "searches", "clicked", "by query"), *rows], right=(1, 2, 3))
    if unclicked := clicks.unclicked[:10]:
        listed = [(plain(q.text, 44), f"{q.searches:,}", f"{q.clicked:,}") for q in unclicked]
        say()
        print_table([("looks easy, gets no click", "searches", "clicked"), *listed], right=(1, 2))


def note_click_join(clicks: ClickThrough) -> None:
    """Tell what the report's rates leave out."""
    from qpp_search.reporting._click_wording import notes, warning

    for told in filter(None, [warning(clicks), *notes(clicks)]):
        note(told)
