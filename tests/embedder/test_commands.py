"""`--embedder` in each command, and `embed`."""

import json
from statistics import mean

import numpy as np
import pytest

import qpp_search
from qpp_search._clients.batch_runner import observe
from qpp_search._model.profile import builtin_profile
from qpp_search._training.calibration import calibrate
from qpp_search._training.examples import Example
from qpp_search.inputs.template import Template
from qpp_search.regression import compare, record
from tests.support.catalogue import judged_queries
from tests.support.command_line import printed_json, refusal
from tests.support.texts import EMBEDDER, match


@pytest.fixture
def search(engine_url, index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return "--url", engine_url, "--index", index, "--field", "text"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return "--embedder", EMBEDDER, "--embedding-cache", tmp_path_factory.mktemp("cache") / "v.db"


@pytest.fixture(scope="module")
def queries(documents):
    return judged_queries(documents, 60, seed=3)


@pytest.fixture
def files(queries, tmp_path):
    (tmp_path / "q.tsv").write_text("".join(f"{n}\t{text}\n" for n, text in queries.items()))
    (tmp_path / "qrels.txt").write_text("".join(f"{n} 0 {n} 1\n" for n in queries))
    return "--queries", "q.tsv", "--qrels", "qrels.txt"


def test_embed_fills_the_cache_once(search, model, documents, make_index):
    assert printed_json("embed", *search, *model)["documents"] == len(documents)
    assert printed_json("embed", *search, *model) == {"documents": len(documents), "added": 0}
    assert "give --embedder" in refusal("embed", *search, *model[:2])
    unkept = make_index(documents[:3], {"_source": {"enabled": False}})
    assert "reads no text" in refusal("embed", *search[:3], unkept, *search[4:], *model)


def test_search_gives_the_verdict_of_a_wrapped_client(client, index, search, model):
    wrapped = qpp_search.wrap(client, embedder=EMBEDDER, deadline=None)
    expected = wrapped.search(index=index, body=match("copy a file"))["qpp"]["difficulty"]
    assert printed_json("search", *search, *model, "copy a file")["qpp"]["difficulty"] == expected


def test_evaluate_measures_the_verdict_with_meaning(search, model, files, tmp_path):
    for name, options in {"lexical": (), "meant": model}.items():
        printed_json("evaluate", *search, *files, *options, "--values", name)
    lexical, meant = ((tmp_path / name / "difficulty.tsv") for name in ("lexical", "meant"))
    assert lexical.read_text() != meant.read_text()
    assert "do not apply to --run" in refusal("evaluate", "--run", "x", *files[2:], *model[:2])


@pytest.mark.parametrize("command", ["calibrate", "fit"])
def test_a_profile_made_with_it_serves_with_and_without(
    client, index, search, model, files, queries, command, tmp_path
):
    printed_json(command, *search, *files[: 4 if command == "fit" else 2], *model, "-o", "p.json")
    assert json.loads((tmp_path / "p.json").read_text())["helps"].get("embedder", True)
    difficulties = []
    for options in ({}, {"embedder": EMBEDDER, "embedding_cache": model[3]}):
        bodies = map(match, queries.values())
        blocks = [s.block for _, s in observe(client, index, bodies, profile="p.json", **options)]
        assert 0.1 < mean(block["hard"] for block in blocks) < 0.35
        difficulties.append([block["difficulty"] for block in blocks])
    assert difficulties[0] != difficulties[1]


def test_calibrate_leaves_out_a_model_that_does_not_know_the_texts(client, index, queries, watched):
    draw = np.random.default_rng(0)

    def knows_only_the_trial(texts):
        return watched(texts) if len(texts) == 16 else draw.normal(size=(len(texts), 384))

    def judge(query, texts):
        return np.random.default_rng(len(query)).normal(size=len(texts))

    models = {"embedder": knows_only_the_trial, "judge": judge}
    bodies = [match(text) for text in queries.values()]
    seen = [Example.of(s.evidence) for _, s in observe(client, index, bodies, **models)]
    profile = calibrate(builtin_profile(), seen).profile
    assert profile.helps == {"embedder": False, "judge": False}
    lexical, helped = (
        [s.block["difficulty"] for _, s in observe(client, index, bodies, profile=profile, **given)]
        for given in ({}, models)
    )
    assert helped == lexical


def test_the_gate_sees_a_change_of_sense(client, engine_url, make_index, tmp_path):
    texts = {
        "fruit": ["Slice a ripe apple for the pie.", "The apple is a sweet orchard fruit."],
        "firm": ["Apple sells a new laptop computer.", "Shares in Apple fell after the earnings."],
    }
    name = make_index([{"text": t, "kind": kind} for kind in texts for t in texts[kind]])

    def only(kind):
        query = {"must": {"match": {"text": "{{query}}"}}, "filter": {"term": {"kind": kind}}}
        return {"query": {"bool": query}}

    recorded = record(client, name, ["eating an apple"], Template(only("fruit")))
    assert (
        compare(recorded, client, name, Template(only("firm")), embedder=EMBEDDER).verdict
        == "worse"
    )
    record(client, name, ["eating an apple"], Template(only("firm"))).save(tmp_path / "b.json")
    (tmp_path / "t.json").write_text(json.dumps(only("fruit")))
    target = "--url", engine_url, "--index", name, "--template", tmp_path / "t.json"
    result = printed_json("compare", tmp_path / "b.json", *target, "--embedder", EMBEDDER)
    assert result["verdict"] == "changed"
