"""Which queries are listed, which search stands for each, and whether it has changed."""

import random

import pytest

from qpp_search.logs._reading import read_files
from qpp_search.reporting._summary import summarize
from tests.support.log_records import empty_page, record, write_log

HITS = [f"doc-{rank}" for rank in range(10)]


def searches(story):
    """An hour apart: good, hard, good under a filter, emptied by a filter, and unscored."""
    kinds = {
        "g": lambda hour: record("drill", 0.1, hour=hour),
        "H": lambda hour: record("drill", 0.9, hour=hour, query_response_hit_ids=["old"]),
        "f": lambda hour: record("drill", 0.1, hour=hour, filters=["brand"]),
        "E": lambda hour: empty_page("drill", hour=hour, filters=["brand"]),
        "?": lambda hour: record("drill", None, hour=hour, query_response_hit_ids=["by date"]),
    }
    return [kinds[letter](hour) for hour, letter in enumerate(story)]


@pytest.mark.parametrize("at", [0, 4, 9])
def test_one_search_that_a_filter_emptied_does_not_stand_for_its_query(figures, at):
    (query,) = figures(searches("g" * at + "E" + "g" * (9 - at)))["queries"]
    assert (query["hit_ids"], query["missing_terms"]) == (HITS, [])
    assert (query["filtered_empty"], query["filters"], query["is_fixed"]) == (1, ["brand"], False)


def test_an_empty_page_in_a_log_without_filters_blames_no_word_of_a_good_query(figures):
    found = figures([*searches("g" * 9), empty_page("drill", hour=9, missing_terms=["drill"])])
    (query,) = found["queries"]
    assert (query["hit_ids"], query["missing_terms"], found["missing_terms"]) == (HITS, [], [])


def test_the_usual_search_has_the_commonest_page_even_if_hits_vary(figures):
    def usual(pages):
        log = [
            record("a", hour=n, query_response_hit_ids=[page]) if page != "-" else
            empty_page("a", hour=n, filters=["size"])
            for n, page in enumerate(pages)
        ]  # fmt: skip
        return figures(log)["queries"][0]["hit_ids"]

    assert usual("xyxxz") == ["x"]
    assert usual("vwxyz--") == ["z"]
    assert usual("x" * 50 + "y" * 6) == ["y"]


@pytest.mark.parametrize(
    ("story", "fixed_at", "hard_at", "hits"),
    [
        ("H" + "g" * 100, 1, None, HITS),
        ("HHHggg", 3, None, HITS),
        ("g" * 50 + "H" * 8 + "gggg", 58, None, HITS),
        ("HHHHHgggEgg???", 5, None, HITS),
        ("EEEEEfff", 5, None, HITS),
        ("EEEEEgggggg", None, None, HITS),
        ("f" * 60 + "E" + "f" * 30, None, None, HITS),
        ("HHHHHgg", None, None, ["old"]),
        ("HHHHH????", None, None, ["old"]),
        ("HggHgggHggg", None, None, HITS),
        ("g" * 20 + "HHHH", None, 20, ["old"]),
        ("HHHHHH", None, None, ["old"]),
        ("???", None, None, ["by date"]),
    ],
)
def test_a_query_changes_sides_after_a_run_beyond_chance(folder, story, fixed_at, hard_at, hits):
    log = searches(story)
    times = [each["timestamp"][:13] for each in log]
    for _ in range(2):  # rotated files may be named in any order
        (query,) = summarize(read_files([write_log(folder / "log.jsonl", log)])).queries
        changes = (query.fixed_since, query.hard_since)
        assert [each and times.index(f"{each:%Y-%m-%dT%H}") for each in changes] == [
            fixed_at,
            hard_at,
        ]
        assert (query.is_fixed, list(query.hit_ids)) == (fixed_at is not None, hits)
        random.Random(0).shuffle(log)


def test_a_fixed_query_is_neither_first_to_fix_nor_exported(report, figures, folder):
    log = [*searches("H" * 20 + "g" * 100), record("saw", 0.9)]
    assert [query["text"] for query in figures(log)["queries"]] == ["saw", "drill"]
    assert "drill" not in report(log, "--quepid", "q.csv").stdout
    assert (folder / "q.csv").read_text().split() == ["query,docid,rating", "saw,,"]


def test_a_word_is_fixed_once_no_search_lacks_it(figures):
    log = [record("torch", 0.9, hour=n, missing_terms=["torch", "the"]) for n in range(5)]
    log += [record("torch", hour=n, missing_terms=["the"]) for n in range(5, 10)]
    log += [record("zzz", 0.9, missing_terms=["zzz"])]
    terms = [(term["term"], term["is_fixed"]) for term in figures(log)["missing_terms"]]
    assert terms == [("the", False), ("zzz", False), ("torch", True)]


def test_queries_that_lack_words_fill_the_list_after_the_hard_ones(folder):
    log = [record(f"frequent {n}") for n in range(500)] * 4 + [record("hard", 0.9)]
    log += [record(f"lacks {n}", missing_terms=["lacks"]) for n in (1, 2, 2, 3, 3, 3)]
    summary = summarize(read_files([write_log(folder / "log.jsonl", log)]), hardest=3)
    rare = [query.text for query in summary.queries if "frequent" not in query.text]
    assert rare == ["hard", "lacks 3", "lacks 2"]
    assert [(query.text, query.listed_terms) for query in summary.term_queries] == [
        ("lacks 1", ["lacks"])
    ]
