"""`calibrate` and `fit`, and what their profiles do in a wrapped client."""

import json
import math
import zlib
from statistics import mean

import numpy as np
import pytest

import qpp_search
from qpp_search._clients.batch_runner import observe
from qpp_search._evaluation.statistics import agreement
from qpp_search._model.profile import builtin_profile, load_profile
from qpp_search._training.calibration import calibrate
from qpp_search._training.examples import Example
from qpp_search._training.fitting import fit
from qpp_search._training.labels import model_label
from qpp_search.errors import ProfileError
from qpp_search.predictors._evidence import Evidence
from tests.support.catalogue import OFF_TOPIC, judged_queries
from tests.support.command_line import printed_json, refusal, run
from tests.support.texts import match

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::RuntimeWarning")]


@pytest.fixture
def search(engine_url, index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return "--url", engine_url, "--index", index, "--field", "text", "-o", "profile.json"


@pytest.fixture(scope="module")
def halves(documents):
    queries = list(judged_queries(documents, 900, seed=3).items())
    return dict(queries[:400]), dict(queries[400:])


@pytest.fixture
def files(tmp_path):
    def write(queries):
        (tmp_path / "q.tsv").write_text("".join(f"{n}\t{text}\n" for n, text in queries.items()))
        (tmp_path / "qrels.txt").write_text("".join(f"{n} 0 {n} 1\n" for n in queries))
        return "--queries", "q.tsv", "--qrels", "qrels.txt"

    return write


def predictions(client, index, texts):
    return [found for _, found in observe(client, index, map(match, texts), profile="profile.json")]


def share_hard(client, index, texts):
    return mean(found.block["hard"] for found in predictions(client, index, texts))


def test_after_calibrate_a_fifth_of_fresh_queries_is_hard(client, index, search, halves, files):
    summary = printed_json("calibrate", *search, *files(halves[0])[:2])
    assert summary["junk_share"] < 0.05
    assert load_profile("profile.json").name == summary["profile"]
    assert 0.15 <= share_hard(client, index, halves[1].values()) <= 0.25


def test_junk_in_a_log_does_not_become_the_norm(client, index, search, halves):
    logging = qpp_search.wrap(client, log="log.jsonl", deadline=None)
    for text in [*list(halves[0].values())[:60], *OFF_TOPIC[::2], *["open a file"] * 40]:
        logging.search(index=index, body=match(text))
    logging.close()
    summary = printed_json("calibrate", *search, "--log", "log.jsonl")
    assert summary["queries"] <= 91
    assert 0.25 < summary["junk_share"] < 0.42
    assert share_hard(client, index, OFF_TOPIC[1::2]) >= 0.9
    assert share_hard(client, index, list(halves[1].values())[:200]) > 0.1


def test_fit_reports_what_fresh_queries_then_show(client, index, search, halves, files):
    summary = printed_json("fit", *search, *files(halves[0]))
    found = predictions(client, index, halves[1].values())
    quality = [
        1 / math.log2(2 + one.hit_ids.index(answer)) if answer in one.hit_ids else 0
        for one, answer in zip(found, halves[1], strict=True)
    ]
    tau = -agreement([one.block["difficulty"] for one in found], quality, resamples=0).values[
        "kendall"
    ]
    assert summary["kendall"]["gain"] > 0
    assert summary["kendall"]["cross_validated"] == pytest.approx(tau, abs=0.08)
    assert summary["sigma"]["k"] <= 20  # with one answer, the first few scores tell most

    expected = [one.block["expected"] for one in found]
    assert all(0 <= e["low"] <= e["value"] <= e["high"] <= 1 for e in expected)
    assert mean(e["value"] for e in expected) == pytest.approx(mean(quality), abs=0.05)
    inside = mean(e["low"] <= q <= e["high"] for e, q in zip(expected, quality, strict=True))
    assert 0.75 <= inside <= 0.85
    assert share_hard(client, index, OFF_TOPIC) >= 0.8


def test_a_few_meaningless_judgments_neither_mislead_nor_flatter(client, index, halves):
    texts = list(halves[0].values())[:160]
    evidence = [found.evidence for _, found in observe(client, index, map(match, texts))]
    examples = [Example.of(item) for item in evidence]
    noise = [zlib.crc32(text.encode()) % 100 / 100 for text in texts]
    assert abs(fit(builtin_profile(), examples, noise, "AP").after) < 0.15
    fitted = fit(builtin_profile(), examples[:20], noise[:20], "AP").profile
    before, after = (
        [p.assess(e).difficulty for e in evidence] for p in (builtin_profile(), fitted)
    )
    assert agreement(before, after, resamples=0).values["spearman"] > 0.6


def test_a_profile_is_tied_to_its_fields(client, index, search, halves, files):
    queries = files(dict(list(halves[0].items())[:30]))
    assert run("fit", *search, *queries, "--metric", "rr@10", "--threshold", 0.5).exit_code == 0
    profile = load_profile("profile.json")
    assert (profile.fields, profile.metric, profile.threshold) == (("text",), "RR@10", 0.5)
    with pytest.raises(ProfileError, match="text"):
        qpp_search.wrap(client, profile="profile.json", fields=["title"])
    wider = (*search, "--field", "title", *queries[:2])
    assert "made for the fields text" in refusal("calibrate", *wider, "--profile", "profile.json")
    assert load_profile("profile.json") == profile

    assert run("calibrate", *search, "--field", "tit*", *queries[:2]).exit_code == 0
    assert load_profile("profile.json").fields is None


def test_bad_input_gets_one_sentence_and_writes_nothing(search, halves, files, tmp_path):
    few = files(dict(list(halves[0].items())[:5]))
    assert "at least 20" in refusal("calibrate", *search, *few[:2])
    assert "at least 20" in refusal("fit", *search, *few)
    assert "either --queries or --log" in refusal("calibrate", *search)
    assert "give --qrels" in refusal("fit", *search, *few[:2])
    assert "--metric needs" in refusal("fit", *search, *few[:2], "--judge", "x", "--metric", "AP")
    enough = files(dict(list(halves[0].items())[:30]))
    for command, given in (("calibrate", enough[:2]), ("fit", enough)):
        assert "overwrite an input" in refusal(command, *search, *given, "-o", given[-1])
    assert "nothing to learn" in refusal("fit", *search, *enough, "--metric", "P(rel=2)@5")
    (tmp_path / "all.json").write_text(
        json.dumps({"query": {"match": {"text": "{{query}}"}}, "sort": ["_doc"]})
    )
    by_template = (*search[:4], *search[6:], "--template", "all.json")
    for words in (("calibrate", *by_template, *enough[:2]), ("fit", *by_template, *enough)):
        assert "must find a ranking" in run(*words).stderr
    assert not (tmp_path / "profile.json").exists()


def test_calibrate_gives_vector_searches_a_difficulty():
    def dense(first):
        return Evidence(np.linspace(first, first - 0.02, 10), repeatable=False)

    firsts = np.random.default_rng(0).normal(0.8, 0.03, 200)
    profile = calibrate(builtin_profile(), [Example.of(dense(first)) for first in firsts]).profile
    assert [profile.assess(dense(first)).hard for first in (0.6, 0.76, 0.8, 0.9)] == [1, 1, 0, 0]


@pytest.mark.parametrize("command", ["calibrate", "fit"])
def test_a_search_that_is_never_repeated_gets_a_difficulty(
    client, index, search, halves, files, tmp_path, command
):
    def body(text):
        # A comment makes the script look like a vector one.
        script = {"source": "/* cosineSimilarity */ _score / 40"}
        return {"query": {"script_score": {**match(text), "script": script}}}

    def blocks(**options):
        bodies = map(body, list(halves[1].values())[:200])
        return [found.block for _, found in observe(client, index, bodies, **options)]

    (tmp_path / "body.json").write_text(json.dumps(body("{{query}}")))
    inputs = files(dict(list(halves[0].items())[:300]))[: 4 if command == "fit" else 2]
    printed_json(command, *search[:4], *search[6:], "--template", "body.json", *inputs)
    assert {block["status"] for block in blocks()} == {"ok"}
    assert 0.1 <= mean(block["hard"] for block in blocks(profile="profile.json")) <= 0.3


def test_a_model_label_falls_as_the_best_hit_sinks():
    labels = [model_label(np.roll([6.0] + [-8.0] * 19, rank)) for rank in (0, 2, 15)]
    assert labels == pytest.approx([1, 0.5, 0], abs=0.01)
    assert model_label(np.full(20, -9.0)) == 0
