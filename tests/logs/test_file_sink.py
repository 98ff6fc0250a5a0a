import json
import multiprocessing
import os
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import qpp_search
from benchmarks.logs import writers
from qpp_search.logs._log import Log, sinks_from
from qpp_search.logs._reading import read_files
from tests.support.log_records import record

BODY = {"query": {"match": {"text": "wing"}}}
ROOT = Path(__file__).parents[2]

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX processes and limits")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "searches.jsonl"


def texts(path):
    return [json.loads(line)["user_query"] for line in path.read_bytes().splitlines()]


def python(code, *arguments, **options):
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, text=True, **options)


def test_processes_share_a_file(path):
    writers.run(path, processes=8, records=3_000)
    assert len(texts(path)) == 24_000


def test_threads_share_a_file_through_several_logs(path):
    logs = [Log(sinks_from(path)) for _ in range(3)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: logs[n % 3].add(record(str(n))), range(3_000)))
    for log in logs:
        log.close()
    assert sorted(map(int, texts(path))) == list(range(3_000))


@posix
def test_a_forked_process_writes_through_the_same_sink_and_flushes_at_exit(path):
    sinks = sinks_from(path)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: Log(sinks).add(record("child"))
    )
    child.start()
    child.join()
    assert texts(path) == ["child"]


def test_a_torn_last_line_does_not_swallow_the_next_record(path):
    path.write_text(json.dumps(record("whole")) + "\n" + json.dumps(record("torn"))[:90])
    sinks_from(path)[0].write([record("next")])
    log = read_files([path])
    assert [entry.user_query for entry in log] == ["whole", "next"]
    assert log.damaged == 1


@posix
def test_kill_9_tears_at_most_a_line_while_searches_go_on(client, docs, path):
    writer = """
        import sys
        from qpp_search.logs import FileSink
        from tests.support.log_records import record
        sink, batch = FileSink(sys.argv[1]), [record("doomed")] * 2000
        sink.write(batch)
        print(flush=True)
        while True:
            sink.write(batch)
    """
    with qpp_search.wrap(client, log=path, deadline=None) as wrapped:
        for _ in range(3):
            with python(writer, path, stdout=subprocess.PIPE) as process:
                process.stdout.readline()
                assert wrapped.search(index=docs, body=BODY)["hits"]["hits"]
                process.kill()
            assert wrapped.search(index=docs, body=BODY)["hits"]["hits"]
    log = read_files([path])
    assert sum(entry.user_query == "wing" for entry in log) == 6
    assert log.damaged <= 3


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_gives_one_warning_and_a_count(client, docs, path, caplog):
    path.symlink_to("/dev/full")
    wrapped = qpp_search.wrap(client, log=path, deadline=None)
    for _ in range(3):
        assert wrapped.search(index=docs, body=BODY)["qpp"]["status"] == "ok"
        wrapped.close()
    (warning,) = [each.getMessage() for each in caplog.records if each.name == "qpp_search"]
    assert "No space left" in warning
    assert qpp_search.counters(wrapped)["log_dropped"] == 3


@posix
def test_a_disk_that_fills_within_a_batch_is_counted_exactly_and_recovers(path):
    code = """
        import resource, sys
        from qpp_search.logs._log import Log, sinks_from
        from tests.support.log_records import record
        log, (soft, hard) = Log(sinks_from(sys.argv[1])), resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5_000, hard))
        for _ in range(100):
            log.add(record("early"))
        log.close()
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))
        log.add(record("late"))
        log.close()
        print(log.dropped)
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    dropped, warnings = python(code, path, **pipes).communicate()
    found = [entry.user_query for entry in read_files([path])]
    assert found == ["early"] * (100 - int(dropped)) + ["late"]
    assert len(warnings.splitlines()) == 1


@pytest.mark.parametrize(
    "rotate",
    [
        lambda path: path.rename(path.with_suffix(".1")),
        Path.unlink,
        lambda path: os.truncate(path, 0),
    ],
    ids=["renamed", "deleted", "truncated"],
)
def test_rotation_is_survived(client, docs, path, rotate):
    with qpp_search.wrap(client, log=path, deadline=None) as wrapped:
        wrapped.search(index=docs, body=BODY)
        while not path.stat().st_size:
            time.sleep(0.01)
        rotate(path)
        assert wrapped.search(index=docs, body={"query": {"match": {"text": "nozzle"}}})["hits"]
    assert texts(path) == ["nozzle"]


def test_a_relative_path_stays_put_when_the_process_changes_folder(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    (sink,) = sinks_from(path.name)
    monkeypatch.chdir(path.parent.parent)
    sink.write([record("here")])
    assert texts(path) == ["here"]


@posix
def test_a_container_can_log_to_standard_output():
    code = """
        from qpp_search.logs._log import Log, sinks_from
        Log(sinks_from("/dev/stdout")).add({"a": 1})
    """
    assert python(code, stdout=subprocess.PIPE).communicate()[0] == '{"a":1}\n'
