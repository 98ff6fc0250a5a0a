import math
from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from qpp_search import OptionError
from qpp_search.predictors import n_sigma, nqc, smv, wig
from qpp_search.predictors._bm25 import idf
from qpp_search.predictors._catalog import DEFINITIONS, predictor
from qpp_search.predictors._evidence import Documents, Evidence, QueryWords
from tests.support.baseline_oracle import expected_baselines, zipf_corpus

RANGES = {"phm1@10": (0, 1), "phmvar@10": (0, 1)}


def evidence_for(corpus, query, hits, scores):
    total = Counter(word for words in corpus for word in words)
    holding = Counter(word for words in corpus for word in set(words))
    cells = [(row, *item) for row, words in enumerate(hits) for item in Counter(words).items()]
    words, asked = [word for _, word, _ in cells], Counter(query)

    def column(counter, keys):
        return np.array([counter[key] for key in keys], dtype=float)

    documents = Documents(
        len(hits),
        np.array([row for row, _, _ in cells], dtype=np.int64),
        np.array([hash(word) for word in words], dtype=np.int64),
        np.array([count for _, _, count in cells], dtype=float),
        idf(column(holding, words), len(corpus)),
        column(total, words) / total.total(),
    )
    statistics = (column(counter, asked) for counter in (asked, holding, total))
    return Evidence(
        np.array(scores, dtype=float),
        query_length=len(query),
        query=QueryWords(list(asked), *statistics, len(corpus), total.total()),
        documents=documents,
        ranges=RANGES,
    )


def test_score_baselines_worked_by_hand():
    scores = [8, 4, 3, 1]  # the corpus score is their mean, 4
    assert nqc(scores, k=2) == pytest.approx(2 / 4)
    assert wig(scores, query_length=4, k=2) == pytest.approx((6 - 4) / 2)
    assert smv(scores, k=2) == pytest.approx((8 * math.log(4 / 3) + 4 * math.log(1.5)) / 2 / 4)
    assert n_sigma(scores, query_length=4) == pytest.approx(2 / 2)


def test_the_corpus_score_reads_exactly_a_thousand_scores():
    assert nqc([3, 1] + [2] * 998 + [0] * 50, k=2) == pytest.approx(1 / 2)


def test_negative_zero_and_mixed_scores():
    assert nqc([-2, -6], k=2) == pytest.approx(2 / 4)
    assert smv([-4, -8]) == pytest.approx(smv([8, 4]))
    assert nqc([1, -1]) is smv([3, -1]) is smv([3, 0]) is n_sigma([-1, -2], 1) is None
    assert wig([2, 1], 0) is n_sigma([2, 1], 0) is None
    assert nqc([1.5e308, 0.5e308]) == pytest.approx(0.5)


def test_clarity_and_query_statistics_worked_by_hand():
    corpus = [["a", "a"], ["a", "b"], ["c", "c"], ["c", "c"]]
    evidence = evidence_for(corpus, ["a", "b", "b", "unseen"], corpus[:2], [3, 1])
    # The model is a: 7/8, b: 1/8, and the corpus a: 3/8, b: 1/8.
    assert predictor("clarity")(evidence) == pytest.approx(7 / 8 * math.log(7 / 3))
    assert predictor("avg_idf")(evidence) == pytest.approx(1.5 * math.log(2))
    assert predictor("max_idf")(evidence) == pytest.approx(math.log(4))
    assert predictor("ictf")(evidence) == pytest.approx((math.log2(8 / 3) + 3) / 2)


@pytest.mark.parametrize(("seed", "k"), [(1, 8), (2, 20), (3, 40)])
def test_every_baseline_matches_plain_loops(seed, k):
    random = Random(seed)
    corpus = zipf_corpus(random)
    scores = sorted((random.uniform(1, 9) for _ in range(60)), reverse=True)
    case = corpus, ["w3", "w20", "w20", "w41", "unseen"], corpus[:60], scores
    expected, evidence = expected_baselines(*case, k), evidence_for(*case)
    assert {name: predictor(name)(evidence) for name in expected} == pytest.approx(expected)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", DEFINITIONS)
def test_odd_searches_give_a_number_or_none_without_warnings(name):
    corpus = zipf_corpus(Random(0), 12)
    chosen = predictor(name)
    assert chosen(evidence_for(corpus, ["unseen"], [], [])) is None
    for hits in (corpus[:1], corpus[:2], corpus[:6], [corpus[0]] * 6, [[]] * 6, [[], *corpus[:5]]):
        for scores in ([6, 5, 4, 3, 2, 1], [1] * 6, [0] * 6, [2, 1, 0, -1, -2, -3], [3e38] * 6):
            value = chosen(evidence_for(corpus, ["w1"], hits, scores[: len(hits)]))
            assert value is None or math.isfinite(value)


def test_a_hit_without_terms_does_not_shift_the_others_scores():
    corpus = zipf_corpus(Random(0), 12)
    whole = evidence_for(corpus, ["w1"], corpus[:8], [9, 8, 7, 5, 4, 3, 2, 1])
    holed = evidence_for(corpus, ["w1"], [*corpus[:3], [], *corpus[3:8]], range(9, 0, -1))
    for name in ("clarity", "autocorrelation"):
        assert predictor(name)(holed) == pytest.approx(predictor(name)(whole))


def test_autocorrelation_on_embeddings():
    clusters = np.array([[1.0, 0], [1, 0], [0, 0], [0, 1], [0, 1]])
    scores = np.array([4.0, 4, 3, 1, 1])
    chosen = predictor("autocorrelation")
    assert chosen(Evidence(scores, embeddings=clusters)) == pytest.approx(1)
    assert chosen(Evidence(scores, embeddings=clusters[[0, 3, 2, 1, 4]])) == pytest.approx(-1)


def test_a_missing_input_gives_none_and_never_zero():
    corpus = zipf_corpus(Random(0), 12)
    full = evidence_for(corpus, ["w1"], corpus, range(12, 0, -1))
    unknown = replace(full.documents, background=full.documents.background * np.nan)
    no_totals = replace(full.query, total_freq=full.query.total_freq * np.nan)
    for name, change in [
        ("nqc", {"depth": 100}),
        ("wig", {"query_length": None}),
        ("clarity", {"documents": None}),
        ("uef", {"documents": unknown}),
        ("scs", {"query": no_totals}),
        ("max_idf", {"query": None}),
    ]:
        assert predictor(name)(full) is not None
        assert predictor(name)(replace(full, **change)) is None


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("sigmaa", "did you mean 'sigma'"),
        ("scq@5", "no depth"),
        ("nqc@0", "1 to 1000"),
        ("nqc@x", "1 to 1000"),
    ],
)
def test_bad_names_are_explained(name, cause):
    with pytest.raises(OptionError, match=cause):
        predictor(name)
