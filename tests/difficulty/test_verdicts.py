"""The built-in profile on a corpus that it was not trained on."""

import re
from dataclasses import replace
from statistics import mean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qpp_search
from qpp_search._clients.batch_runner import observe
from qpp_search._demo.corpus import MAPPINGS
from qpp_search._evaluation.statistics import agreement
from qpp_search._model.profile import builtin_profile
from qpp_search._model.signals import EXPLANATIONS
from qpp_search.predictors._evidence import Evidence
from tests.support.catalogue import OFF_TOPIC, judged_queries
from tests.support.texts import match

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def predictions(client, index, texts, body=match, **options):
    return [found for _, found in observe(client, index, map(body, texts), **options)]


def share_hard(*arguments, **options):
    return mean(found.block["hard"] for found in predictions(*arguments, **options))


def openings(documents, count=60):
    chosen = documents[:: len(documents) // count]
    return [" ".join(document["text"].split()[:10]) for document in chosen]


def test_difficulty_follows_the_rank_of_the_answer(client, index, documents):
    queries = judged_queries(documents, 200, seed=1)
    found = predictions(client, index, queries.values())
    quality = [
        1 / (1 + one.hit_ids.index(answer)) if answer in one.hit_ids else 0
        for one, answer in zip(found, queries, strict=True)
    ]
    difficulty = [one.block["difficulty"] for one in found]
    assert agreement(difficulty, quality, resamples=0).values["kendall"] < -0.25


def test_off_topic_queries_are_hard_and_say_why(client, index):
    blocks = [found.block for found in predictions(client, index, OFF_TOPIC)]
    assert mean(block["hard"] for block in blocks) >= 0.9
    for block in blocks:
        assert ("unmatched_terms" in block["signals"]) == block["hard"]
        assert set(block["signals"]) <= set(EXPLANATIONS)


def test_gibberish_beside_a_common_word_is_hard(client, index):
    texts = [f"{junk} {word}" for junk in ("qzxvw", "fhgwg kkjzx") for word in ("file", "return")]
    assert share_hard(client, index, texts) == 1


def test_quoted_text_rare_words_and_broad_words_are_not_hard(client, index, documents):
    holders = {}
    for document in documents:
        for word in set(re.findall(r"\b[a-z]{9,}\b", document["text"].lower())):
            holders[word] = holders.get(word, 0) + 1
    rare = sorted(word for word, count in holders.items() if count == 1)[::20]
    found = [one for one in predictions(client, index, rare) if 1 <= len(one.hit_ids) <= 3]
    assert len(found) >= 10
    assert not any(one.block["hard"] or one.block["signals"] for one in found)
    assert share_hard(client, index, [*openings(documents), "file", "string", "socket"]) <= 0.02


@pytest.mark.parametrize(
    "query",
    [
        lambda text: {"match": {"text": {"query": text, "fuzziness": "AUTO"}}},
        lambda text: {"function_score": {**match(text), "weight": 100, "boost_mode": "sum"}},
    ],
)
def test_good_results_stay_easy_under_fuzziness_and_boosts(client, index, documents, query):
    assert share_hard(client, index, openings(documents), lambda t: {"query": query(t)}) <= 0.05


def test_an_index_of_twenty_documents_works(client, make_index, documents):
    few = documents[:: len(documents) // 20]
    small = make_index(few, MAPPINGS)
    assert share_hard(client, small, openings(few, 20)) == 0
    assert share_hard(client, small, OFF_TOPIC) >= 0.9


def test_no_verdict_tells_whether_a_hidden_document_holds_a_word(client, make_index, documents):
    secrets = [{"text": "zanzibar merger zanzibar", "title": "secret"}] * 30
    private = make_index([*documents[:500], *secrets], MAPPINGS)

    def visible(text):
        return {
            "query": {
                "bool": {
                    "must": match(text)["query"],
                    "must_not": match("secret", "title")["query"],
                }
            }
        }

    held, absent = predictions(client, private, ["parse zanzibar", "parse timbuktu"], visible)
    assert held.evidence.query.doc_freq.min() > 0 == absent.evidence.query.doc_freq.min()
    assert held.block["signals"] == absent.block["signals"] != []
    assert held.block["difficulty"] == pytest.approx(absent.block["difficulty"], abs=1e-12)


def test_no_hits_is_as_hard_as_can_be(client, index):
    block = qpp_search.wrap(client, deadline=None).search(index=index, body=match("qzxvw"))["qpp"]
    assert (block["difficulty"], block["hard"], block["signals"]) == (1, True, ["no_hits"])


def test_each_lesser_set_of_inputs_gives_a_verdict_in_any_unit(client, index, documents):
    assess = builtin_profile().assess
    for found in predictions(client, index, judged_queries(documents, 20, seed=2).values()):
        whole = found.evidence
        page = replace(whole, scores=whole.scores[:10], depth=10)
        no_totals = replace(whole.query, total_freq=whole.query.total_freq * np.nan)
        for evidence in (
            whole,
            page,
            replace(whole, query=no_totals),
            replace(whole, documents=None),
            replace(page, query=None),
            replace(whole, judge_scores=np.linspace(5, -5, whole.documents.size)),
        ):
            difficulty = assess(evidence).difficulty
            assert 0 < difficulty < 1
            for factor in (2.2, 1e-6, 1e9):
                scaled = replace(evidence, scores=evidence.scores * factor)
                assert assess(scaled).difficulty == pytest.approx(difficulty, abs=1e-6)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=120))
def test_any_finite_scores_give_a_difficulty(scores):
    verdict = builtin_profile().assess(Evidence(np.sort(scores)[::-1]))
    assert 0 <= verdict.difficulty <= 1
    assert verdict.hard == (verdict.difficulty >= 0.8) == bool(verdict.signals)


@pytest.mark.parametrize("first", [20.0, 710.0, -30.0])
def test_flatter_scores_are_harder_whatever_their_sign_and_size(first):
    runs = [Evidence(first - np.linspace(0, fall, 100)) for fall in (8, 2, 0.5, 0.1)]
    difficulties = [builtin_profile().assess(run).difficulty for run in runs]
    assert difficulties == sorted(set(difficulties))


def test_too_little_evidence_gives_no_verdict():
    vector = Evidence(np.linspace(0.9, 0.8, 10), repeatable=False)
    first_hit_only = Evidence(np.array([3.0]), depth=1)
    for evidence in (vector, first_hit_only):
        verdict = builtin_profile().assess(evidence)
        assert (verdict.difficulty, verdict.hard, verdict.signals) == (None, None, [])
