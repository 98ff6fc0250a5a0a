"""Which search each click goes to, and what is left out."""

import tracemalloc

import msgspec
import pytest
from msgspec.structs import replace

from qpp_search._clicks.join import MAX_SHARING, click_join
from qpp_search.inputs._clicks import UserEvent
from qpp_search.logs._reading import LoggedSearch, read_files
from tests.clicks.events import event, files, search
from tests.support.command_line import printed_json, refusal, run

CARD = "4111111111111111"


def joined(records, events):
    """The places of each query's clicks."""
    log, _, clicks = files(records, events)
    with click_join([clicks]) as join:
        join.add_searches(read_files([log]))
        searches = [each for searches in join.by_query() for each in searches]
    return {each.text: [place for place, _ in each.clicks] for each in searches}


def counts(records, events, *options):
    clicks = printed_json("report", *files(records, events), *options)["clicks"]
    return {name: count for name, count in (clicks["events"] | clicks["searches"]).items() if count}


def test_each_event_is_counted_once():
    events = [
        *(event("a"), event("a"), event("a", ordinal=None), event("a", "doc-1", 2, "item_click")),
        *(event("b", action=action) for action in ("impression", "impression", "product_hover")),
        *(event("b", "advert"), event("gone"), event(None), event("b", None, None)),
    ]
    assert counts([search("a"), search("b"), search(None)], events) == {
        "other_actions": {"impression": 2, "product_hover": 1},
        "clicks": 8,
        "joined": 2,
        "repeated": 2,
        "incomplete": 2,
        "unmatched": 1,
        "not_served": 1,
        "logged": 3,
        "covered": 2,
        "without_id": 1,
    }


def test_the_actions_that_count_can_be_chosen():
    events = [event("a"), event("a", "doc-1", 2, "add_to_cart")]
    found = counts([search("a")], events, "--click-action", "add_to_cart")
    assert (found["joined"], found["other_actions"]) == (1, {"click": 1})


@pytest.mark.parametrize("first", [0, 1])
def test_the_served_hits_show_where_positions_start(first):
    events = [event("a", "doc-4", 4 + first), event("b", None, 2 + first)]
    assert joined([search("a", "a"), search("b", "b")], events) == {"a": [4], "b": [2]}


@pytest.mark.parametrize("first", [0, 1])
def test_without_hits_the_lowest_position_shows_it(first):
    records = [search(name, name, hits=[], replayed=True) for name in "abc"]
    events = [event("a", "x", first), event("b", "y", 3 + first), event("c", "z", None)]
    assert joined(records, events) == {"a": [0], "b": [3], "c": [None]}


def test_the_document_outranks_its_position():
    assert joined([search("a", "a")], [event("a", "doc-2", 14)]) == {"a": [2]}


def test_a_replayed_search_is_joined_to_the_hits_of_its_own_day():
    replayed = search("a", "a", hits=["x", "old"], replayed=True, replayed_hit_ids=["old", "new"])
    assert joined([replayed], [event("a", "old", None), event("a", "new", 2)]) == {"a": [1]}


def test_of_an_msearch_the_record_that_served_the_hit_gets_the_click():
    records = [
        search("a", "facets", None, hits=[]),
        search("a", "articles", hits=["1", "faq"]),
        search("a", "products", hits=["sku", "1"]),
    ]
    events = [event("a", "sku", 1), event("a", "1", 2)]
    assert joined(records, events) == {"facets": [], "articles": [], "products": [1, 0]}


def test_searches_that_cannot_be_told_apart_do_not_count_as_unclicked():
    records = [search("a"), search("a"), search("[card]"), search("x", count=5, replayed=True)]
    records += [search("constant", f"text {number}") for number in range(MAX_SHARING + 1)]
    found = counts(records, [event("a"), event(CARD)])
    assert [found[name] for name in ("covered", "duplicate", "masked_id")] == [1, 1, 1]
    assert (found["without_id"], found["shared_id"]) == (5, MAX_SHARING + 1)


def test_a_hit_whose_id_the_log_masks_is_found_by_its_position():
    records = [search("a", "a", hits=["[card]", "x", "[card]"])]
    assert joined(records, [event("a", CARD, 3), event("a", "x", 2)]) == {"a": [2, 1]}


@pytest.mark.parametrize(
    ("hours", "outside"),
    [(range(24), 0), (range(6, 24), 120), (range(18), 121), ([*range(6), *range(18, 24)], 241)],
    ids=["all", "late-start", "early-end", "hole"],
)
def test_searches_outside_the_time_of_the_clicks_are_left_out(hours, outside):
    records = [search(f"s{number}", hour=number / 20) for number in range(480)]
    events = [event(f"s{number}") for number in range(0, 480, 2) if number // 20 in hours]
    assert counts(records, events).get("outside", 0) == outside


def test_impressions_show_that_a_time_without_clicks_was_covered():
    records = [search(f"s{number}", hour=number / 20) for number in range(100)]
    events = [event("s0"), *(event(f"s{number}", action="impression") for number in range(100))]
    assert counts(records, events)["covered"] == 100


@pytest.mark.parametrize(
    ("logged", "clicked", "cause"),
    [
        (search("a"), event("b"), "ids such as 'b', and the log 'a'"),
        (search("a"), event("a", "SKU-1"), "such as 'SKU-1' where the log has 'doc-0'"),
        (search("a"), event(None), "most lack a query_id"),
        (search(None), event("a"), "no query_id of their own"),
        (search("[card]"), event(CARD), "the log masks"),
        (search("a"), event("a", action="view"), "the actions are 'view'. Name yours"),
    ],
    ids=["ids", "documents", "no-id", "no-logged-id", "masked", "actions"],
)
def test_if_nothing_joins_the_message_says_why(folder, logged, clicked, cause):
    assert cause in refusal("report", *files([logged], [clicked]))
    assert not (folder / "report.html").exists()


def test_if_little_joins_a_warning_says_why(folder):
    events = [event("a"), *(event(f"other-{number}") for number in range(30))]
    told = "Only 1 of the 31 clicks joined a search: they have ids such as"
    assert told in run("report", *files([search("a")], events)).stderr
    assert told in (folder / "report.html").read_text()


@pytest.mark.slow
def test_memory_does_not_grow_with_the_log(monkeypatch):
    monkeypatch.setattr("qpp_search._clicks.join._BATCH", 100)
    usual = msgspec.convert(search("s"), LoggedSearch)

    def peak(size):
        names = [f"s{number}" for number in range(size)]
        tracemalloc.start()
        with click_join([]) as join:
            join.add_events(UserEvent(name, None, "doc-0", 1) for name in names)
            join.add_searches(replace(usual, query_id=name, user_query=name) for name in names)
            assert sum(1 for _ in join.by_query()) == size
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(5000) - peak(2500) < 2500 * 40  # bytes; an id alone would take more
