import json
import signal
import subprocess
import sys
import threading
from random import Random

import pytest

from qpp_search._model.profile import builtin_profile
from qpp_search.predictors import phmcomb
from tests.support.baseline_oracle import expected_baselines, zipf_corpus
from tests.support.command_line import printed_json, refusal
from tests.support.stub_server import forward, stub_server

CORPUS = zipf_corpus(Random(5))
QUERIES = {f"q{n}": f"w{n} w{n + 9} w{n + 9} w{n + 30}" for n in range(2, 10)} | {"none": "unseen"}
GRADES = {query: {str(d): 1 for d in range(n, 150, 7)} for n, query in enumerate(QUERIES)}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "corpus.jsonl": (
            json.dumps({"_id": str(n), "text": " ".join(w)}) for n, w in enumerate(CORPUS)
        ),
        "queries.jsonl": (json.dumps({"_id": key, "text": text}) for key, text in QUERIES.items()),
        "qrels.tsv": (f"{query}\t{d}\t1" for query in GRADES for d in GRADES[query]),
    }
    for name, lines in files.items():
        (tmp_path / name).write_text("\n".join(lines))
    return tmp_path


@pytest.fixture
def index(make_index):
    return make_index([{"_id": str(n), "text": " ".join(words)} for n, words in enumerate(CORPUS)])


@pytest.fixture
def evaluate(engine_url, folder, index):
    files = "--queries", "queries.jsonl", "--qrels", "qrels.tsv", "--values", "out"
    return "evaluate", "--url", engine_url, "--index", index, "--field", "text", *files


def values(folder, name):
    lines = (folder / "out" / f"{name}.tsv").read_text().splitlines()
    return {key: float(value) for key, value in (line.split("\t") for line in lines)}


def ranking(client, index, text):
    reply = client.search(index=index, body={"query": {"match": {"text": text}}, "size": 1000})
    return {hit["_id"]: hit["_score"] for hit in reply["hits"]["hits"]}


def test_every_baseline_matches_plain_loops_over_the_corpus(evaluate, folder, client, index):
    expected = {}
    for query in list(QUERIES)[:3]:
        hits = ranking(client, index, QUERIES[query])
        documents = [CORPUS[int(key)] for key in hits]
        expected[query] = expected_baselines(
            CORPUS, QUERIES[query].split(), documents, list(hits.values()), 20
        )
    printed_json(*evaluate, "--predictors", ",".join(expected["q2"]))
    for query, each in expected.items():
        assert {name: values(folder, name)[query] for name in each} == pytest.approx(each, rel=1e-4)


def test_phmcomb_is_scaled_over_the_queries_at_any_depth(evaluate, folder):
    found = printed_json(*evaluate, "--predictors", "phmcomb@7,phm1@7,phmvar@7")
    combined, first, second = (
        list(values(folder, f"{n}@7").values()) for n in ("phmcomb", "phm1", "phmvar")
    )
    assert combined == pytest.approx(phmcomb(first, second))
    assert found["queries"] == 9
    assert [one["nulls"] for one in found["predictors"].values()] == [0, 1, 1, 1]
    assert values(folder, "difficulty")["none"] == 1


def test_a_deep_metric_reads_a_deep_ranking_and_changes_no_prediction(
    evaluate, folder, client, index
):
    printed_json(*evaluate)
    shallow = values(folder, "difficulty"), values(folder, "phm1@10")
    printed_json(*evaluate, "--metric", "R@1000")
    recall = {
        query: len(ranking(client, index, text).keys() & GRADES[query].keys()) / len(GRADES[query])
        for query, text in QUERIES.items()
    }
    assert values(folder, "R@1000") == pytest.approx(recall)
    assert (values(folder, "difficulty"), values(folder, "phm1@10")) == shallow


def test_ties_keep_the_engines_order_and_quepid_needs_no_ids(engine_url, folder, make_index):
    index = make_index([{"_id": key, "text": "wing"} for key in "bca"])
    (folder / "quepid.csv").write_text("query,docid,rating\nwing,b,1\n=wing,c,1\nWING,a,1\n")
    printed_json(
        *("evaluate", "--url", engine_url, "--index", index, "--field", "text", "--metric", "RR"),
        *("--queries", "quepid.csv", "--qrels", "quepid.csv", "--values", "out"),
    )
    assert values(folder, "RR") == {"wing": 1, "'=wing": 1 / 2, "WING": 1 / 3}


def test_a_collection_gives_the_same_as_its_index(evaluate, engine_url):
    assert printed_json("evaluate", "--url", engine_url, "--collection", ".") == printed_json(
        *evaluate
    )


def test_a_template_that_finds_nothing_is_refused(engine_url, folder):
    (folder / "t.json").write_text('{"match_phrase": {"text": "zzz {{query}}"}}')
    line = refusal("evaluate", "--url", engine_url, "--collection", ".", "--template", "t.json")
    assert "no query found any hit" in line


@pytest.mark.parametrize(
    ("number", "during"),
    [(signal.SIGINT, "_bulk"), (signal.SIGINT, "_msearch"), (signal.SIGTERM, "_bulk")],
)
def test_a_signal_removes_the_temporary_index(folder, client, number, during):
    created, reached, signalled = [], threading.Event(), threading.Event()

    def relay(request):
        if request.command == "PUT":
            created.append(request.path.split("/")[1])
        if during in request.path:
            reached.set()
            signalled.wait(30)
        return forward(request, client)

    with stub_server(relay) as url:
        process = subprocess.Popen(
            [sys.executable, "-m", "qpp_search", "evaluate", "--url", url, "--collection", "."],
            stderr=subprocess.PIPE,
            text=True,
            # A shell starts background jobs with Ctrl-C ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )
        assert reached.wait(60)
        assert client.indices.exists(index=created[0])
        process.send_signal(number)
        signalled.set()
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == 128 + number
    assert "Traceback" not in errors
    assert not client.indices.exists(index=created[0])


def test_the_profile_and_the_judge_are_passed_on(evaluate, folder, monkeypatch):
    asked = []

    def judge(query, texts):
        asked.append(query)
        return range(len(texts))

    monkeypatch.setattr("qpp_search._scoring.options.load_judge", {"model": judge}.get)
    (folder / "profile.json").write_bytes(builtin_profile().to_json())
    printed_json(*evaluate, "--judge", "model", "--profile", "profile.json")
    assert set(asked) == set(QUERIES.values()) - {"unseen"}
    (folder / "profile.json").write_text("{}")
    assert "profile.json" in refusal(*evaluate, "--profile", "profile.json")
