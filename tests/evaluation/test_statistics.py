import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from qpp_search._evaluation.statistics import agreement


def sample(seed, size, digits=1):
    random = np.random.default_rng(seed)
    x = random.normal(size=size)
    return x.round(digits), (x + random.normal(size=size)).round(digits)


@pytest.mark.parametrize("harder", [False, True])
@pytest.mark.parametrize(("size", "digits"), [(8, 3), (50, 0), (300, 1), (5000, 6)])
def test_statistics_match_scipy_and_scikit_learn(size, digits, harder):
    x, y = sample(size, size, digits)
    ease = -x if harder else x
    assert agreement(x, y, higher_is_harder=harder, resamples=0).values == pytest.approx(
        {
            "pearson": stats.pearsonr(x, y)[0],
            "kendall": stats.kendalltau(x, y)[0],
            "spearman": stats.spearmanr(x, y)[0],
            "smare": np.abs(stats.rankdata(ease) - stats.rankdata(y)).mean() / size,
            "auc": roc_auc_score(y <= np.quantile(y, 0.25), -ease),
        }
    )


def test_intervals_match_a_plain_bootstrap():
    x, y = sample(0, 120)
    worst = y <= np.quantile(y, 0.25)
    draws = {"pearson": [], "kendall": [], "spearman": [], "smare": [], "auc": []}
    for rows in np.random.default_rng(1).integers(120, size=(1500, 120)):
        a, b = stats.rankdata(x[rows]), stats.rankdata(y[rows])
        draws["pearson"].append(np.corrcoef(x[rows], y[rows])[0, 1])
        draws["kendall"].append(stats.kendalltau(a, b)[0])
        draws["spearman"].append(np.corrcoef(a, b)[0, 1])
        draws["smare"].append(np.abs(a - b).mean() / 120)
        draws["auc"].append((np.sign(a[~worst[rows], None] - a[worst[rows]]).mean() + 1) / 2)
    found = agreement(x, y, resamples=10_000)
    for name, values in draws.items():
        assert found.intervals[name] == pytest.approx(np.percentile(values, [2.5, 97.5]), abs=0.02)
    assert agreement(x, y) == agreement(x, y)


def test_nulls_are_counted_and_left_out():
    found = agreement([None, 1, 2, 3, None], [9, 1, 2, 3, -9])
    assert found.nulls == 2
    assert found.values == pytest.approx(
        {"pearson": 1, "kendall": 1, "spearman": 1, "smare": 0, "auc": 1}
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([], []),
        ([1, 2], [1, 2]),
        ([None] * 3, [1, 2, 3]),
        ([0.1] * 3, [1, 2, 3]),
        ([1, 2, 3], [0] * 3),
    ],
)
def test_an_undefined_correlation_is_none(x, y):
    found = agreement(x, y, resamples=10_000)
    for name in ("pearson", "kendall", "spearman"):
        assert found.values[name] is found.intervals[name] is None


def test_auc_when_most_queries_are_perfect():
    assert agreement(range(8), [0.5] + [1] * 7).values["auc"] == 1


def test_huge_values():
    assert agreement([1e300, 2e300, 3e300], [1, 2, 3]).values["pearson"] == pytest.approx(1)
