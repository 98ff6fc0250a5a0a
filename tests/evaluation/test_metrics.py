import math
import shutil

import pytest

from qpp_search import OptionError
from qpp_search._evaluation.metrics import metric_depth, metric_values, run_values


@pytest.mark.parametrize("metric", ["RR", "RR@10", "AP", "map"])
@pytest.mark.parametrize("ranking", [["a", "b", "c"], ["c", "b", "a"]])
def test_the_given_order_is_kept_whatever_the_ids(metric, ranking):
    assert metric_values(metric, {"q": ranking}, {"q": {ranking[0]: 1}}) == {"q": 1}


def test_a_run_is_read_by_score_and_its_ties_as_trec_eval_reads_them():
    assert run_values("RR", {"q": {"x": 1, "a": 2, "b": 2}}, {"q": {"a": 1}}) == {"q": 0.5}


def test_no_hits_scores_zero_and_an_unjudged_query_has_no_value():
    judgments = {"empty": {"a": 1}, "absent": {"a": 1}}
    assert metric_values("nDCG@10", {"empty": [], "unjudged": ["a"]}, judgments) == {"empty": 0}


def test_fractional_grades_keep_their_weight():
    case = {"q": ["a", "b", "c"]}, {"q": {"a": 0.25, "b": 1.5, "c": 0}}
    ideal = 1.5 + 0.25 / math.log2(3)
    assert metric_values("nDCG@10", *case)["q"] == pytest.approx(
        (0.25 + 1.5 / math.log2(3)) / ideal
    )
    assert metric_values("P@2", *case) == {"q": 1}
    assert metric_values("P(rel=1)@2", *case) == {"q": 0.5}


@pytest.mark.skipif(not shutil.which("perl"), reason="ir_measures computes ERR in Perl")
def test_err_works_when_a_query_id_is_text():
    assert metric_values("ERR@10", {"red shoes": ["a"]}, {"red shoes": {"a": 4}}) == {
        "red shoes": 15 / 16
    }


def test_depth():
    assert [metric_depth(name) for name in ("ndcg@10", "R@100", "AP")] == [10, 100, 1000]


@pytest.mark.parametrize(
    "metric", ["", "nope", "P", "P@0", "P@1.5", "P@99999", "P(rel=0)@5", "a b"]
)
def test_bad_metrics_are_refused(metric):
    with pytest.raises(OptionError, match="ir_measures name"):
        metric_depth(metric)
