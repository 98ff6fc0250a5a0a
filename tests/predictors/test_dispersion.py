import math
from statistics import pstdev

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qpp_search import OptionError
from qpp_search.predictors import sigma, sigma_max

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
rankings = st.lists(st.floats(-1e6, 1e6, width=32), min_size=2, max_size=40).map(
    lambda scores: sorted(scores, reverse=True)
)
both = pytest.mark.parametrize("predict", [sigma, sigma_max])


def test_values_worked_by_hand():
    assert sigma([9, 7, 5, 5, 4, 4, 4, 2]) == pytest.approx(2)
    assert sigma([9, 7, 5, 5], k=2) == pytest.approx(1)
    assert sigma_max([10, 2, 2, 2, 2]) == pytest.approx(4)


@seeded
@given(rankings, st.integers(2, 50))
def test_both_match_a_naive_loop_in_exact_arithmetic(scores, k):
    top = scores[:k]
    assert sigma(scores, k) == pytest.approx(pstdev(top), rel=1e-9)
    largest = max(pstdev(top[:end]) for end in range(2, len(top) + 1))
    assert sigma_max(scores, k) == pytest.approx(largest, rel=1e-9)


@seeded
@given(rankings, st.randoms(use_true_random=False))
def test_sigma_ignores_order(scores, random):
    assert sigma(random.sample(scores, len(scores))) == pytest.approx(sigma(scores))


@both
@pytest.mark.parametrize("scale", [1e-300, 1e-9, 3, 1e300])
def test_value_follows_the_scale_of_the_scores(predict, scale):
    scores = [8.0, 3.0, 2.5, -1.0]
    scaled = predict([score * scale for score in scores])
    assert scaled / scale == pytest.approx(predict(scores))


@both
@pytest.mark.parametrize("shift", [-100, -9.5e9, 1e15])
def test_a_constant_added_to_every_score_changes_nothing(predict, shift):
    scores = [8.0, 3.0, 2.5, 1.0]
    assert predict([score + shift for score in scores]) == pytest.approx(predict(scores))


@both
def test_few_and_equal_scores(predict):
    assert predict([]) is None
    assert predict([3.0]) is None
    assert predict([3.0, 1.0], k=1) is None
    assert predict([3.0, 1.0]) == 1
    assert predict([0.1] * 1000) == 0
    assert predict([0, 0]) == 0
    assert predict([1.7e308, -1.7e308]) == pytest.approx(1.7e308)


@both
@pytest.mark.parametrize(
    ("scores", "k"), [([1, math.nan], 2), ([math.inf, 1], 2), ([[1, 2]], 2), ([2, 1], 0)]
)
def test_bad_arguments_are_refused(predict, scores, k):
    with pytest.raises(OptionError):
        predict(scores, k)
