"""Real changes to a real index, and the verdict on each."""

import random
import uuid

import pytest

from qpp_search.errors import InputError, OptionError
from qpp_search.inputs.template import Template
from qpp_search.regression import compare, record
from tests.support.gate_corpus import DOCUMENTS, QUERIES, mappings

BOTH = Template.for_fields(["title", "text"])


def template(**options):
    query = {"query": "{{query}}", "fields": ["title", "text"], **options}
    return Template({"query": {"multi_match": query}})


def causes(result):
    return {cause for query in result.to_dict()["moved"] for cause in query["causes"]}


@pytest.fixture
def index(make_index):
    return make_index(DOCUMENTS, mappings())


@pytest.fixture
def baseline(client, index):
    return record(client, index, QUERIES, BOTH)


def test_rebuilding_or_rescaling_changes_nothing(client, make_index, index, baseline):
    renumbered = [{"title": d["title"], "text": d["text"]} for d in reversed(DOCUMENTS)]
    stamped = [{**d, "_id": uuid.uuid4().hex, "built": "2031-05-06T07:08:09"} for d in DOCUMENTS]
    for name, search in [
        (index, BOTH),
        (index, template(boost=37.1)),
        (make_index(renumbered, mappings()), BOTH),
        (make_index(stamped, mappings()), BOTH),
        (make_index(DOCUMENTS, mappings(), {"number_of_shards": 4}), BOTH),
    ]:
        assert compare(baseline, client, name, search).verdict == "unchanged"


def test_a_renamed_field_changes_nothing(client, make_index, baseline):
    renamed = [{"title": d["title"], "body": {"en": d["text"]}} for d in reversed(DOCUMENTS)]
    english = {"analysis": {"analyzer": {"default": {"type": "english"}}}}
    search = Template.for_fields(["title", "body.en"])
    assert (
        compare(baseline, client, make_index(renamed, None, english), search).verdict == "unchanged"
    )


@pytest.mark.parametrize("count", [8, 30, 150])
def test_ties_that_fall_another_way_change_nothing(client, make_index, count):
    documents = [{"_id": str(n), "text": f"red lamp {'x' * (n % 9)}{n}"} for n in range(count)]
    search = Template.for_fields(["text"])
    recorded = record(client, make_index(documents), ["red lamp", "lamp"], search)
    random.Random(count).shuffle(documents)
    assert compare(recorded, client, make_index(documents), search).verdict == "unchanged"


def test_flattened_scores_are_not_taken_for_ties(client, make_index):
    documents = [{"text": "lamp " * (n + 1) + "shade " * (30 - n)} for n in range(30)]
    name = make_index(documents)
    recorded = record(client, name, ["lamp"], Template.for_fields(["text"]))
    flat = Template({"query": {"constant_score": {"filter": {"match": {"text": "{{query}}"}}}}})
    assert compare(recorded, client, name, flat).verdict == "worse"


@pytest.mark.parametrize(
    "broken",
    [mappings("standard"), mappings("whitespace"), mappings(search_analyzer="standard")],
    ids=["stemming lost", "case kept", "analyzers mismatched"],
)
def test_a_broken_analyzer_is_worse_and_its_repair_is_not(
    client, make_index, index, baseline, broken
):
    other = make_index(DOCUMENTS, broken)
    result = compare(baseline, client, other, BOTH)
    assert result.verdict == "worse"
    assert {"hits_lost", "terms_unmatched"} <= causes(result)
    assert compare(record(client, other, QUERIES, BOTH), client, index, BOTH).verdict == "changed"


def test_dropping_the_main_field_is_worse_and_names_the_words(client, index, baseline):
    result = compare(baseline, client, index, Template.for_fields(["title"]))
    assert result.verdict == "worse"
    lost = {move.text: move.lost_terms for move in result.moved}
    assert lost["discount code"] == ("discount", "code")


@pytest.mark.parametrize(
    ("documents", "cause"),
    [
        ([{**d, "text": d["text"][:12]} for d in DOCUMENTS], "text_lost"),
        ([{"_id": d["_id"], "title": d["title"]} for d in DOCUMENTS], "text_lost"),
        (DOCUMENTS[:12], "documents_gone"),
        ([], "documents_gone"),
    ],
    ids=["truncated", "field lost", "part missing", "empty"],
)
def test_lost_data_is_worse(client, make_index, baseline, documents, cause):
    result = compare(baseline, client, make_index(documents, mappings()), BOTH)
    assert result.verdict == "worse"
    assert cause in causes(result)


def test_edited_text_does_not_move_the_yardstick(client, make_index, baseline):
    padded = [{**d, "text": d["text"] + " Copyright Example Limited." * 9} for d in DOCUMENTS]
    assert compare(baseline, client, make_index(padded, mappings()), BOTH).verdict != "worse"


def test_a_new_document_is_only_a_change(client, make_index, baseline):
    added = {"_id": "new", "title": "Student prices", "text": "Students get a discount."}
    result = compare(baseline, client, make_index([*DOCUMENTS, added], mappings()), BOTH)
    assert result.verdict == "changed"
    assert [move.text for move in result.moved] == ["discount code"]


def test_a_noisy_ranking_is_worse(client, index):
    anything = {"bool": {"must": {"match_all": {}}, "should": BOTH.source["query"]}}
    noisy = {"query": anything, "random_score": {"seed": 1, "field": "_seq_no"}}
    recorded = record(client, index, QUERIES, Template({"query": anything}))
    search = Template({"query": {"function_score": {**noisy, "boost_mode": "replace"}}})
    result = compare(recorded, client, index, search)
    assert result.verdict == "worse"
    assert "terms_unmatched" in causes(result)


@pytest.mark.parametrize(
    ("analyzer", "texts", "queries"),
    [
        (
            "cjk",
            [
                "忘记密码可以在登录页面重置",
                "退款会在五天内退回银行卡",
                "国际快递需要缴纳关税",
                "电池应当慢慢充电",
            ],
            ["重置密码", "如何退款", "快递关税", "电池充电"],
        ),
        (
            "arabic",
            [
                "يمكن تغيير كلمة المرور",
                "تصل الطلبات خلال أسبوع",
                "تُشحن البطاريات ببطء",
                "الضمان يغطي العيوب",
            ],
            ["كلمة مرور", "طلبات", "بطاريات", "ضمان عيوب"],
        ),
        (
            "hindi",
            ["किताबें अलमारी में हैं", "लड़के मैदान में खेलते हैं", "नदियाँ पहाड़ों से निकलती हैं"],
            ["किताब", "लड़का मैदान", "पहाड़"],
        ),
    ],
)
def test_any_script(client, make_index, analyzer, texts, queries):
    documents, search = [{"text": text} for text in texts], Template.for_fields(["text"])
    good, bad = (make_index(documents, mappings(name)) for name in (analyzer, "whitespace"))
    recorded = record(client, good, queries, search)
    assert all(entry.matches[0] > 0.05 and not entry.unmatched[2:] for entry in recorded.entries)
    assert compare(recorded, client, good, search).verdict == "unchanged"
    assert compare(recorded, client, bad, search).verdict == "worse"


def test_the_judge_is_the_referee(client, make_index):
    documents = [{"text": f"lamp {kind} {n}", "kind": kind} for kind in "ab" for n in range(3)]
    name = make_index(documents)

    def only(kind):
        query = {"must": {"match": {"text": "{{query}}"}}, "filter": {"term": {"kind": kind}}}
        return Template({"query": {"bool": query}})

    def verdict(judge):
        return compare(recorded, client, name, only("b"), judge=judge).verdict

    recorded = record(client, name, ["lamp"], only("a"))
    assert verdict(None) == "changed"
    assert verdict(lambda query, texts: [-9.0 + (" a " in text) for text in texts]) == "worse"
    assert verdict(lambda query, texts: [100 * (" b " in text) for text in texts]) == "changed"
    with pytest.raises(OptionError, match="one finite score for each text"):
        verdict(lambda query, texts: [float("nan")] * len(texts))


def test_what_cannot_be_measured_is_refused(client, make_index, index):
    sourceless = make_index(DOCUMENTS, {"_source": {"enabled": False}, **mappings()})
    for name, queries, message in [
        (sourceless, QUERIES, "no text in _source"),
        (make_index([], mappings()), QUERIES, "has no documents"),
        (index, ["zzzz"], "no query found any hit"),
    ]:
        with pytest.raises(InputError, match=message):
            record(client, name, queries, BOTH)
    for queries in ("one text", [], {1: "refund"}):
        with pytest.raises(OptionError, match="queries must be"):
            record(client, index, queries, BOTH)


def test_a_failed_shard_is_an_error_and_no_verdict(client, make_index, index, baseline):
    numeric = make_index([{"text": 1}], {"properties": {"text": {"type": "long"}}})
    with pytest.raises(InputError, match="only part of its results"):
        compare(baseline, client, f"{index},{numeric}", Template.for_fields(["text"]))
