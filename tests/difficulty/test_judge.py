from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest

import qpp_search
from qpp_search._model.judge import best_passage, load_judge
from qpp_search._model.profile import builtin_profile
from qpp_search.errors import MissingExtraError, OptionError
from qpp_search.predictors._evidence import Evidence
from tests.support.command_line import printed_json
from tests.support.texts import match

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
GOOD = np.array([8.0, 1, -2, -4, -5, -6, -7, -8, -9, -9])
NONE = np.linspace(-9.5, -10.5, 10)[::-1]


def needs_model(test):
    missing = find_spec("sentence_transformers") is None
    return pytest.mark.semantic(pytest.mark.skipif(missing, reason="no semantic extra")(test))


def on_vectors(judge_scores):
    scores = np.linspace(0.9, 0.8, len(judge_scores))
    return builtin_profile().assess(Evidence(scores, repeatable=False, judge_scores=judge_scores))


def probability(logits):
    return 1 / (1 + np.exp(-logits))


@pytest.mark.parametrize(
    "scale",
    [
        lambda logits: logits,
        lambda logits: logits * 1000,
        probability,
        lambda logits: np.tanh(logits / 4),
        lambda logits: (logits > 0) * 1.0,
    ],
)
@pytest.mark.parametrize("hits", [1, 3, 10])
def test_a_judge_on_any_usual_scale_serves_a_vector_search(scale, hits):
    good, none = on_vectors(scale(GOOD[:hits])), on_vectors(scale(NONE[:hits]))
    assert (good.hard, none.hard) == (False, True)
    assert "judged_irrelevant" in none.signals


def test_probabilities_and_percentages_give_the_verdict_of_their_logits():
    for scores in (probability(GOOD), 100 * probability(GOOD)):
        assert on_vectors(scores).difficulty == pytest.approx(on_vectors(GOOD).difficulty)


def test_a_judge_that_prefers_a_low_hit_makes_a_search_harder(client, index):
    def difficulty(order):
        wrapped = qpp_search.wrap(client, judge=lambda _, texts: GOOD[::order], deadline=None)
        return wrapped.search(index=index, body=match("copy a directory tree"))["qpp"]["difficulty"]

    assert difficulty(1) + 0.1 < difficulty(-1)


@pytest.mark.parametrize("judge", [3, "", " ", ["a"]])
def test_a_judge_is_a_name_or_a_callable(judge):
    with pytest.raises(OptionError, match="judge must be"):
        load_judge(judge)


def test_a_name_without_the_extra_says_what_to_install(monkeypatch):
    monkeypatch.setattr("qpp_search._runtime.extras.find_spec", lambda _: None)
    with pytest.raises(MissingExtraError, match=r"\[semantic\]"):
        load_judge(MODEL)


def test_a_long_text_is_cut_to_the_passage_that_matches():
    filler = "The report goes on about the budget. " * 300
    answer = "Penguins moult once a year."
    assert answer in best_passage("when do the penguins moult", filler + answer + filler)
    assert answer in best_passage("when do the penguins moult", filler + answer)
    assert best_passage("anything", answer) == answer


@needs_model
def test_the_cross_encoder_finds_the_answer_from_many_threads(documents):
    judge = load_judge(MODEL)
    answer = "Paris is the capital of France."
    long = " ".join(document["text"] for document in documents[:50])
    texts = [answer, long, f"{long} {answer}", ""]
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: judge("capital of france", texts), range(4))
    assert min(first[0], first[2]) > max(first[1], first[3]) + 3
    assert others == [first] * 3


@needs_model
def test_the_cross_encoder_flags_a_missing_answer(client, index):
    wrapped = qpp_search.wrap(client, judge=MODEL, deadline=None)
    found, missing = (
        wrapped.search(index=index, body=match(text))["qpp"]
        for text in ("recursively copy a directory tree", "train a neural network on a gpu")
    )
    assert (found["status"], found["hard"], missing["hard"]) == ("ok", False, True)
    assert "judged_irrelevant" in missing["signals"]


@needs_model
def test_a_folder_that_holds_no_model_is_named(tmp_path):
    with pytest.raises(OptionError, match="did not load"):
        load_judge(str(tmp_path))


@needs_model
def test_the_cross_encoder_labels_queries_for_fit(engine_url, client, index, documents, tmp_path):
    queries, profile = tmp_path / "queries.txt", tmp_path / "profile.json"
    queries.write_text("\n".join(document["title"] for document in documents[::80]))
    search = ("--url", engine_url, "--index", index, "--field", "text")
    summary = printed_json("fit", *search, "--queries", queries, "--judge", MODEL, "-o", profile)
    wrapped = qpp_search.wrap(client, profile=profile, deadline=None)
    expected = wrapped.search(index=index, body=match("copy a tree"))["qpp"]["expected"]
    assert expected["metric"] == summary["metric"] == "nDCG@10 (model-labelled)"
