import asyncio
import io
import json
import logging
import subprocess
import sys
import threading

import pytest
from opensearchpy import AsyncOpenSearch
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider

import qpp_search
from qpp_search.logs import LoggingSink, OpenTelemetrySink
from qpp_search.logs._log import CAPACITY, Log
from tests.support.log_records import record

BODY = {"query": {"match": {"text": "wing"}}}


class Memory:
    def __init__(self):
        self.records = []

    def write(self, records):
        self.records += records


class Stuck:
    def __init__(self):
        self.released = threading.Event()

    def write(self, records):
        self.released.wait()


class Awaiting:
    async def write(self, records): ...


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        (7, "not int"),
        (True, "not bool"),
        (print, "on_prediction"),
        (io.StringIO(), "not StringIO"),
        (Memory, "not the class"),
        (Awaiting(), "async"),
        ([Memory(), None], "not NoneType"),
        ("absent/log.jsonl", "folder that does not exist"),
        ("folder.jsonl", "cannot be written"),
        ("nul\0.jsonl", "cannot be written"),
        ("log.jsonl.gz", "must end in .jsonl"),
        ("stdout", "must end in .jsonl"),
        ("", "must end in .jsonl"),
    ],
)
def test_a_bad_option_is_refused_at_the_call(client, tmp_path, monkeypatch, option, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "folder.jsonl").mkdir()
    with pytest.raises(qpp_search.OptionError, match=f"`log`.*{cause}"):
        qpp_search.wrap(client, log=option)


def test_a_stuck_sink_neither_blocks_nor_starves_the_others(caplog):
    stuck, healthy = Stuck(), Memory()
    log = Log([stuck, healthy])
    for number in range(21):
        log.add({"number": number, "filler": "x" * (CAPACITY // 16 - 100)})  # 16 fit
        while len(healthy.records) <= number:
            log.close(timeout=0.01)  # returns, though one sink never does
    stuck.released.set()
    log.close()
    assert [each["number"] for each in healthy.records] == list(range(21))
    assert log.dropped == 5
    assert len(caplog.records) == 1


def test_each_sink_gets_its_own_copy_of_the_record_as_it_was():
    class Meddling:
        def write(self, records):
            records[0].clear()
            raise RuntimeError

    kept, mine = Memory(), record()
    log = Log([Meddling(), kept])
    log.add(mine)
    mine.clear()
    log.close()
    assert (kept.records, log.dropped) == ([record()], 1)


def test_a_record_that_is_not_json_is_dropped_and_the_next_is_not():
    kept = Memory()
    log = Log([kept])
    log.add({"value": object()})
    log.add({"value": float("nan")})
    log.close()
    assert (kept.records, log.dropped) == ([{"value": None}], 1)


def test_the_logging_sink_is_heard_under_the_default_root_level(client, docs, caplog):
    with qpp_search.wrap(client, log=LoggingSink()) as wrapped:
        wrapped.search(index=docs, body={"query": {"match": {"text": "100%s wing"}}})
    (heard,) = [each for each in caplog.records if each.name == "qpp_search.queries"]
    assert heard.levelno == logging.INFO
    assert json.loads(heard.getMessage()) == heard.qpp_record
    assert heard.qpp_record["user_query"] == "100%s wing"


def test_opentelemetry_gets_span_attributes_and_metrics(client, docs):
    reader = InMemoryMetricReader()
    sink = OpenTelemetrySink(MeterProvider(metric_readers=[reader]))
    with qpp_search.wrap(client, log=sink, deadline=None) as wrapped:
        with TracerProvider().get_tracer("app").start_as_current_span("page") as span:
            block = wrapped.search(index=docs, body=BODY)["qpp"]
        wrapped.search(index=docs, body={"query": {"match": {"text": "zzz"}}})
    assert span.attributes["qpp.difficulty"] == block["difficulty"]
    assert span.attributes["qpp.predictors.sigma@100"] == block["predictors"]["sigma@100"]
    assert "wing" not in str(dict(span.attributes))
    (scope,) = reader.get_metrics_data().resource_metrics[0].scope_metrics
    points = {metric.name: metric.data.data_points for metric in scope.metrics}
    assert {p.attributes["qpp.no_hits"]: p.value for p in points["qpp.searches"]} == {
        False: 1,
        True: 1,
    }
    assert points["qpp.difficulty"][0].sum == pytest.approx(block["difficulty"] + 1)
    assert points["qpp.duration"][0].count == 2


def test_concurrent_tasks_each_mark_their_own_span(engine_url, docs):
    tracer = TracerProvider().get_tracer("app")

    async def search(wrapped, text):
        with tracer.start_as_current_span(text) as span:
            await wrapped.search(index=docs, body={"query": {"match": {"text": text}}})
        return "no_hits" in span.attributes["qpp.signals"]

    async def both():
        async with AsyncOpenSearch(engine_url) as plain:
            wrapped = qpp_search.wrap(plain, log=OpenTelemetrySink(), deadline=None)
            found = await asyncio.gather(search(wrapped, "wing"), search(wrapped, "zzz"))
            await wrapped.close()
        return found

    assert asyncio.run(both()) == [False, True]


def test_the_sinks_are_light_to_import():
    heavy = "{'numpy', 'opensearchpy', 'opentelemetry', 'matplotlib'}"
    code = f"import sys, qpp_search.logs, qpp_search.reporting; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
