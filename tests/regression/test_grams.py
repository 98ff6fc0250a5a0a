import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qpp_search.regression._baseline import Sample
from qpp_search.regression._documents import HitText
from qpp_search.regression._grams import grams, words
from qpp_search.regression._measures import Referee, Statistics


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Crème_BRÛLÉE, Straße!", ["creme", "brulee", "strasse"]),
        ("USB充电器2个", ["usb", "充电", "电器", "2", "个"]),
        ("كِتَـاب", ["كتاب"]),
        ("किताबें हैं", ["किताबें", "हैं"]),
        ("한국어", ["한국", "국어"]),
        ("?!", []),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


def test_the_referee_is_bm25_over_its_ceiling():
    # " cat", "cat ", " dog", "dog ": equal weights, and a document of average length with half.
    referee = Referee("cat dog", [1, 1, 1, 1], Sample(["text"], 10, 4))
    assert referee.match(HitText("1", "cat owl")) == round(0.5 / (1 + 1.2), 3)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.text(), st.lists(st.text(), min_size=1, max_size=4))
def test_measures_stay_in_range_for_any_text(query, texts):
    statistics = Statistics(texts)
    referee = Referee(query, statistics.frequencies(query), statistics.summary(["text"]))
    documents = [HitText("1", text) for text in [*texts, query]]
    assert all(0 <= referee.match(document) <= 1 for document in documents)
    assert (referee.match(documents[-1]) > 0) == bool(grams(query))
    assert referee.unmatched(documents[-1:]) == []
    assert -1e-9 <= (statistics.coherence(documents) or 0) <= 1
