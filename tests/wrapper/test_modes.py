"""Background mode, sampling, the callback, exits and forks, and the checking of options."""

import json
import subprocess
import sys
import threading

import pytest
from opensearchpy import OpenSearch, Transport

import qpp_search
from tests.support.texts import QUERIES, match, same_values, values

BODY = match(QUERIES[0])


def test_background_gives_the_inline_values_later(library, index):
    expected = [library.search(library.wrap(), index, match(text)) for text in QUERIES]
    records = []
    wrapped = library.wrap(mode="background", on_prediction=records.append)
    for text in QUERIES:
        body = match(text)
        response = library.search(wrapped, index, body)
        assert "qpp" not in response
        body.clear()  # both are the app's to change
        for hit in response["hits"]["hits"]:
            hit["_source"]["text"] = "changed"
    library.wait(wrapped.msearch(index=index, body=[{}, BODY]))
    library.wait(wrapped.close())
    assert [record["user_query"] for record in records] == [*QUERIES, QUERIES[0]]
    for record, inline in zip(records, [*expected, expected[0]], strict=True):
        assert values(record) == same_values(inline)


def test_a_full_queue_counts_what_it_drops(wrap, index, monkeypatch, caplog):
    monkeypatch.setattr("qpp_search._clients.background.QUEUE_BYTES", 30_000)
    records, release = [], threading.Event()
    wrapped = wrap(mode="background", on_prediction=lambda r: (release.wait(), records.append(r)))
    for _ in range(20):
        wrapped.search(index=index, body=BODY)
    release.set()
    wrapped.close()
    assert 0 < len(records) == 20 - qpp_search.counters(wrapped)["background_dropped"] < 10
    assert caplog.text.count("dropped") == 1


def test_background_with_nobody_to_report_to_sends_nothing(wrap, proxy, index, caplog):
    with wrap(mode="background") as wrapped:
        assert "qpp" not in wrapped.search(index=index, body=BODY)
    assert not proxy.extras()
    assert "Nothing is scored" in caplog.text


def test_sample(library, proxy, index):
    records = []
    wrapped = library.wrap(sample=0.5, on_prediction=records.append)
    blocks = [library.search(wrapped, index, BODY | {"size": 10 + n})["qpp"] for n in range(40)]
    assert {(b["status"], b["reason"] and b["reason"]["code"]) for b in blocks} == {
        ("ok", None),
        ("skipped", "not_sampled"),
    }
    assert len(proxy.extras("_search")) == len(records) == sum(b["status"] == "ok" for b in blocks)


def test_a_callback_that_fails_or_meddles_changes_nothing(library, index):
    def meddle(record):
        record["qpp"]["predictors"].clear()
        raise RuntimeError

    wrapped = library.wrap(on_prediction=meddle)
    assert len(library.search(wrapped, index, BODY)["qpp"]["predictors"]) == 5
    assert qpp_search.counters(wrapped)["callback_failures"] == 1


PROGRAM = """
import asyncio, multiprocessing, os, sys
import opensearchpy, qpp_search
url, index, log, mode = sys.argv[1:]
body = {"query": {"match": {"text": "wing"}}}
def wrap(kind):
    client = kind(url.replace("127.0.0.1", "localhost"))  # a name, which has to be resolved
    return qpp_search.wrap(client, log=log, mode=mode, deadline=None)
"""
ENDINGS = {
    "sync": ("wrap(opensearchpy.OpenSearch).search(index=index, body=body)", 1),
    "async": (
        "async def main():\n"
        "    await wrap(opensearchpy.AsyncOpenSearch).search(index=index, body=body)\n"
        "asyncio.run(main())",
        1,
    ),
    "fork": (
        """
client = wrap(opensearchpy.OpenSearch)
client.search(index=index, body=body)
def work():
    for _ in range(3): client.search(index=index, body=body)
for _ in range(2):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start(); child.join()
client.search(index=index, body=body)
""",
        8,
    ),
}


@pytest.mark.parametrize("mode", ["inline", "background"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_normal_exit_writes_everything_out(engine_url, index, tmp_path, mode, ending):
    program, count = ENDINGS[ending]
    log = tmp_path / "log.jsonl"
    command = [sys.executable, "-c", PROGRAM + program, engine_url, index, log, mode]
    subprocess.run(command, check=True, timeout=100)
    assert [json.loads(line)["qpp"]["status"] for line in log.read_text().splitlines()] == [
        "ok"
    ] * count


async def later(record):
    pass


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("predictors", ["sigmaa@10"]),
        ("predictors", ["sigma@1001"]),
        ("predictors", ["phmcomb@7"]),
        ("predictors", 5),
        ("fields", []),
        ("fields", [1]),
        ("vector_field", ["v"]),
        ("query_text", "text"),
        ("profile", 3),
        ("judge", 3),
        ("log", 3),
        ("redact", True),
        ("on_prediction", later),
        ("mode", "later"),
        ("sample", 1.5),
        ("sample", "1"),
        ("deadline", -1),
        ("deadline", float("nan")),
        ("deadline", "soon"),
        ("mask", "no"),
        ("single_user", 1),
        ("dead_line", 1),
    ],
)
def test_a_bad_option_is_named_at_the_call(option, value):
    for call, first in ((qpp_search.wrap, OpenSearch()), (qpp_search.transport_class, Transport)):
        with pytest.raises(qpp_search.OptionError, match=option):
            call(first, **{option: value})


@pytest.mark.parametrize("thing", [None, "http://localhost:9200", OpenSearch, object()])
def test_only_clients_and_transports_are_taken(thing):
    for call in (qpp_search.wrap, qpp_search.transport_class, qpp_search.counters):
        with pytest.raises(qpp_search.OptionError):
            call(thing)
