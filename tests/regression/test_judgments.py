"""With judgments: they decide for the queries that they cover, and fit for the rest."""

import json
import random

import pytest

from qpp_search.errors import InputError
from qpp_search.inputs.template import Template
from qpp_search.regression import compare, record
from tests.support.command_line import run

_rng = random.Random(1)
TOPICS = ["".join(_rng.choices("abcdefghijklmnopqrstuvwxyz", k=7)) for _ in range(40)]
# The hit that a query has in the baseline, and others that fit it as well, and less well.
TEXTS = {"usual": "{0} {0} {0} one", "twin": "{0} {0} {0} two", "loose": "{0} and other words"}
DOCUMENTS = [
    {"_id": f"{topic}-{kind}", "text": text.format(topic), "key": f"{topic}-{kind}"}
    for topic in TOPICS
    for kind, text in TEXTS.items()
]
MAPPINGS = {"properties": {"text": {"type": "text"}, "key": {"type": "keyword"}}}


def serving(kinds):
    """A search that finds for each topic the document of its kind: the usual one, unless given."""
    keys = [f"{topic}-{kinds.get(topic, 'usual')}" for topic in TOPICS]
    query = {"must": {"match": {"text": "{{query}}"}}, "filter": {"terms": {"key": keys}}}
    return Template({"query": {"bool": query}})


def each(topics, kind):
    return dict.fromkeys(topics, kind)


def graded(topics, **grades):
    return {topic: {f"{topic}-{kind}": grade for kind, grade in grades.items()} for topic in topics}


@pytest.fixture
def index(make_index):
    return make_index(DOCUMENTS, MAPPINGS)


@pytest.fixture
def baseline(client, index):
    return record(client, index, TOPICS, serving({}))


@pytest.fixture
def gate(client, index, baseline):
    return lambda kinds, judgments=None: compare(
        baseline, client, index, serving(kinds), judgments=judgments
    )


def outcome(result):
    return result.verdict, result.decided_by


def test_a_clear_fall_fails_the_command_though_the_words_fit(engine_url, index, baseline, tmp_path):
    baseline.save(tmp_path / "baseline.json")
    (tmp_path / "search.json").write_text(json.dumps(serving(each(TOPICS[:12], "twin")).source))
    judgments = graded(TOPICS[:6], usual=1, twin=1) | graded(TOPICS[6:], usual=1)
    (tmp_path / "qrels.json").write_text(json.dumps(judgments))
    words = ["compare", tmp_path / "baseline.json", "--url", engine_url, "--index", index]
    words += ["--template", tmp_path / "search.json", "--json"]
    assert run(*words).exit_code == 0
    result = run(*words, "--qrels", tmp_path / "qrels.json")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["verdict"], found["decided_by"]) == (1, "worse", "judgments")
    assert found["reason"] == "nDCG@10 fell by 15.9% on the judged queries."
    assert {query["id"] for query in found["moved"][:6]} == set(TOPICS[6:12])


def test_a_small_fall_is_worse_only_if_it_is_steady(gate):
    steady = gate(each(TOPICS, "twin"), graded(TOPICS, usual=100, twin=97))
    assert outcome(steady) == ("worse", "judgments")
    negligible = gate(each(TOPICS, "twin"), graded(TOPICS, usual=100, twin=99))
    assert outcome(negligible) == ("changed", "judgments")
    one_query = gate(each(TOPICS[:1], "twin"), graded(TOPICS, usual=1))
    assert (one_query.verdict, "could be chance" in one_query.reason) == ("changed", True)


def test_few_judged_queries_need_a_larger_fall_or_the_words_to_agree(gate):
    slip = graded(TOPICS[:3], usual=10, twin=9, loose=9)
    assert outcome(gate(each(TOPICS, "twin"), slip)) == ("changed", "judgments")
    assert outcome(gate(each(TOPICS, "loose"), slip)) == ("worse", "fit")
    assert outcome(gate(each(TOPICS, "twin"), graded(TOPICS[:3], usual=1))) == (
        "worse",
        "judgments",
    )


@pytest.mark.parametrize("judged", [40, 10])
@pytest.mark.parametrize(("grade", "reason"), [(1, "held"), (2, "rose by 100.0%")])
def test_a_gain_or_a_flat_metric_overrules_the_words(gate, judged, grade, reason):
    looser = each(TOPICS, "loose")
    assert outcome(gate(looser)) == ("worse", "fit")
    result = gate(looser, graded(TOPICS[:judged], usual=1, loose=grade))
    assert (result.verdict, result.reason) == (
        "changed",
        f"nDCG@10 {reason} on the judged queries.",
    )


def test_a_few_judged_queries_do_not_vouch_for_the_rest(gate):
    result = gate(each(TOPICS, "loose"), graded(TOPICS[:3], usual=1, loose=2))
    assert outcome(result) == ("worse", "unjudged_fit")


@pytest.mark.parametrize("irrelevant", [{}, graded(TOPICS[35:], usual=0)])
def test_a_gain_does_not_hide_that_unjudged_queries_collapse(gate, irrelevant):
    kinds = each(TOPICS[:35], "loose") | each(TOPICS[35:], "nothing")
    result = gate(kinds, graded(TOPICS[:35], usual=1, loose=2) | irrelevant)
    assert outcome(result) == ("worse", "unjudged_fit")
    assert "but the top hits fit the others 100.0% less well" in result.reason
    assert {query.id for query in result.moved[:5]} == set(TOPICS[35:])


def test_judgments_that_cannot_show_a_fall_are_refused(client, make_index, baseline, gate):
    with pytest.raises(InputError, match="a grade above 0"):
        gate({}, graded(TOPICS, usual=0))
    renumbered = make_index([{**d, "_id": str(n)} for n, d in enumerate(DOCUMENTS)], MAPPINGS)
    with pytest.raises(InputError, match="other ids than in the baseline"):
        compare(baseline, client, renumbered, serving({}), judgments=graded(TOPICS, usual=1))
