"""`report --clicks`."""

import pytest

from tests.clicks.events import event, files, search
from tests.support.command_line import printed_json, refusal, run


def traffic(*queries):
    """Each query is its text, its difficulty, its searches and how many of those were clicked."""
    records, events = [], []
    for text, difficulty, searches, clicked in queries:
        names = [f"s{len(records) + number}" for number in range(searches)]
        records += [search(name, text, difficulty) for name in names]
        events += map(event, names[:clicked])
    return records, events


def both_kinds(easy_clicks, hard_clicks, queries=12):
    return [
        (f"{kind} {number}", difficulty, 10, clicks + number % 2)
        for kind, difficulty, clicks in (("easy", 0.1, easy_clicks), ("hard", 0.9, hard_clicks))
        for number in range(queries)
    ]


def figures(records, events):
    return printed_json("report", *files(records, events))["clicks"]


def test_the_rates_count_searches_and_queries():
    records, events = traffic(("popular", 0.1, 8, 8), ("rare", 0.15, 2, 0), ("bad", 1.0, 4, 1))
    records += [search("e", "nothing", 1.0, hits=[]), search("n", "sorted", None)]
    clicks = figures(records, [*events, event("s0", "doc-3", 4)])
    rate = {"searches": 10, "clicked": 8, "share": 0.8, "queries": 2, "query_share": 0.5}
    assert clicks["not_hard"] == clicks["bands"][0]["rate"] == rate
    assert [band["rate"]["share"] for band in clicks["bands"]] == [0.8, None, None, None, 0.25]
    assert (clicks["hard"]["share"], clicks["no_results"], clicks["no_verdict"]) == (0.25, 1, 1)


@pytest.mark.parametrize(
    ("finding", "queries"),
    [
        ("fewer", both_kinds(6, 2)),
        ("more", both_kinds(2, 6)),
        ("unclear", [*both_kinds(4, 4), ("one popular query", 0.1, 500, 500)]),
        ("too_few", both_kinds(6, 2, queries=3)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_finding_says_whether_hard_means_anything(finding, queries):
    assert figures(*traffic(*queries))["finding"] == finding


def test_searches_without_text_count_one_by_one():
    clicks = figures(*traffic((None, 0.1, 20, 15), (None, 0.9, 20, 0)))
    assert (clicks["hard"]["queries"], clicks["finding"]) == (20, "fewer")


def test_frequent_easy_queries_without_clicks_are_listed(folder):
    odd = [("<b>hours</b>", 0.2, 30, 0), ("stray", 0.2, 60, 1), ("rare", 0.2, 3, 0)]
    arguments = files(*traffic(*both_kinds(6, 0), *odd))
    assert printed_json("report", *arguments)["clicks"]["unclicked"] == [
        {"text": "stray", "searches": 60, "clicked": 1, "difficulty": 0.2},
        {"text": "<b>hours</b>", "searches": 30, "clicked": 0, "difficulty": 0.2},
    ]
    printed = run("report", *arguments).stdout
    section = (folder / "report.html").read_text().split('<section id="clicks">')[1]
    assert "Hard searches get fewer clicks: 5.0%" in printed
    assert "Hard searches get fewer clicks: 5.0%" in section
    assert "<b>hours</b>" in printed.split("looks easy")[1]
    assert '<a href="#query=%3Cb%3Ehours%3C%2Fb%3E"><bdi>&lt;b&gt;hours' in section


def test_without_clicks_the_report_has_no_such_part(folder):
    log, *_ = files(*traffic(("wing", 0.1, 2, 1)))
    assert printed_json("report", log, "-o", "report.html")["clicks"] is None
    assert 'id="clicks"' not in (folder / "report.html").read_text()
    assert "needs --clicks" in refusal("report", log, "--click-action", "view")


def test_the_clicks_are_never_overwritten(folder):
    arguments = files(*traffic(("wing", 0.1, 2, 1)))
    before = (folder / "events.jsonl").read_text()
    assert "events.jsonl" in refusal("report", *arguments, "--csv", "events.jsonl")
    assert (folder / "events.jsonl").read_text() == before
