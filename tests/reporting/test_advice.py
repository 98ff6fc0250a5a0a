"""What to do about a query, from the log alone."""

import pytest

from qpp_search.logs._reading import read_files
from qpp_search.reporting._advice import advise
from qpp_search.reporting._summary import summarize
from tests.support.log_records import empty_page, record, write_log


def lacking(text, words, *signals, **fields):
    signals = ["unmatched_terms", *signals]
    return record(text, 0.9, signals=signals, missing_terms=words.split(), **fields)


def fixed_by(*fixes):
    blank = {"text": None, "field": None, "difficulty": 0.1}
    return [lacking("wing fluter", "fluter", block={"fixes": [blank | fix for fix in fixes]})]


SPELLING = {"kind": "spelling", "text": "wing flutter"}
CASES = {
    "spelling": (fixed_by(SPELLING), "spelling", "Did you mean “wing flutter”?"),
    "a later kind": (fixed_by({"kind": "new"}, SPELLING), "spelling", "Did you mean"),
    "drop a word": (fixed_by({"kind": "drop_word", "text": "wing"}), "extra_word", "for “wing”"),
    "drop a filter": (fixed_by({"kind": "drop_filter", "field": "size"}), "filtered", "on “size”"),
    "no fix found": (fixed_by(), "word", "“fluter”. Correct the spelling"),
    "short typo": ([lacking("refnud my order", "refnud", "weak_match")], "word", "spelling"),
    "off topic": ([lacking("cheap lisbon flights", "lisbon flights")], "topic", "Add the content"),
    "weak": ([lacking("best time to visit lisbon", "lisbon", "weak_match")], "topic", "content"),
    "filter": (
        [record("saw"), record("saw"), empty_page("saw", filters=["brand", "size"])],
        "filtered",
        "1 search found nothing under a filter on “brand” or “size”, and the others had hits.",
    ),
    "empty": (
        [empty_page("saw zzz", missing_terms=["saw", "zzz"]), record("saw")],
        "empty",
        "the spelling of “zzz”,",
    ),
    "ranking": ([record("saw", 0.9)], "order", "Boost titles"),
    "regressed": (
        [record("saw", 0.9 if day > 4 else 0.1, hour=24 * day) for day in range(9)],
        "regressed",
        "around 8 Mar",
    ),
    "good": ([record("saw", missing_terms=["saw"])], None, "It goes well, though"),
    "unscored": ([record("saw", None)], None, "None of its searches has a verdict."),
}


@pytest.mark.parametrize(("log", "problem", "action"), CASES.values(), ids=CASES)
def test_the_advice_follows_the_log(folder, log, problem, action):
    advice = advise(summarize(read_files([write_log(folder / "log.jsonl", log)])).queries[0])
    assert advice.problem == problem
    assert action in advice.action


def test_the_terminal_shows_a_logged_fix(report):
    assert "Did you mean “wing flutter”?" in report(fixed_by(SPELLING), "--csv", "a.csv").stdout
