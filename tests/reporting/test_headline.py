"""The sentences that open the report."""

import random

import pytest

from qpp_search.logs._reading import read_files
from qpp_search.reporting._headline import headline
from qpp_search.reporting._page import render_page
from qpp_search.reporting._summary import summarize
from tests.support.log_records import empty_page, record, write_log


@pytest.fixture
def summary_of(folder):
    return lambda log: summarize(read_files([write_log(folder / "log.jsonl", log)]))


def days(first, count, *, hard=0, empty=0, unscored=0, easy=None):
    """The same searches each day, which are a hundred unless `easy` says otherwise."""
    easy = 100 - hard - empty - unscored if easy is None else easy
    for day in range(first, first + count):
        hour = 24 * day + 12
        yield from [record("hard", 0.9, hour=hour)] * hard
        yield from [empty_page("empty", hour=hour)] * empty
        yield from [record("unscored", None, hour=hour)] * unscored
        yield from [record("easy", hour=hour)] * easy


def test_more_empty_pages_are_news_although_the_hard_share_is_level(summary_of):
    found = headline(summary_of([*days(0, 7, hard=20), *days(7, 7, empty=20)]))
    assert found == [("worse", "On 10 Mar, searches with no results rose from 0.0% to 20.0%.")]


def test_a_loss_of_verdicts_is_a_warning_and_never_good_news(summary_of):
    found = headline(summary_of([*days(0, 7, hard=40), *days(7, 7, unscored=90)]))
    assert found == [
        ("worse", "90.0% of recent searches have no verdict, and may be going badly."),
        ("worse", "On 10 Mar, searches with no verdict rose from 0.0% to 90.0%."),
        ("neutral", "On 10 Mar, hard searches fell from 40.0% to 0.0%."),
    ]


def test_a_log_that_always_lacked_verdicts_is_a_warning_too(summary_of):
    assert headline(summary_of(days(0, 14, unscored=90)))[0].tone == "worse"


def test_a_regression_and_its_fix_are_both_dated(summary_of, report):
    log = [*days(0, 5, hard=10), *days(5, 4, hard=40), *days(9, 5, hard=10)]
    expected = [
        ("better", "On 12 Mar, hard searches fell from 40.0% to 10.0%."),
        ("worse", "On 8 Mar, hard searches rose from 10.0% to 40.0%."),
    ]
    assert headline(summary_of(log)) == expected
    assert "\n".join(said for _, said in expected) in report(log, "--csv", "a.csv").stdout


def test_a_slight_change_in_much_traffic_is_told_by_period(summary_of):
    log = [*days(0, 2, hard=200, easy=1800), *days(2, 1, hard=280, easy=1720)]
    assert headline(summary_of(log)) == [
        ("worse", "In the latest day, hard searches rose from 10.0% to 14.0%.")
    ]


def test_chance_is_no_news(summary_of):
    for seed in range(10):
        chance = random.Random(seed)
        log = [record("a", 0.9 if chance.random() < 0.2 else 0.1, hour=n / 20) for n in range(1000)]
        ((tone, sentence),) = headline(summary_of(log))
        assert (tone, "held steady" in sentence) == ("neutral", True)


def test_periods_of_unequal_length_are_compared_by_their_rates(summary_of):
    log = [record(hour=n / 4) for n in range(round(10.7 * 24 * 4))]
    page = " ".join(render_page(summary_of(log)).split())
    assert "with the 3.7 days before it" in page
    assert 'Searches per day</td><td class="number">96</td><td class="number">96<' in page
    # Only the last day is cut short.
    assert page.count(', of a part only" data-label') == 1
