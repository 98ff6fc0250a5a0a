"""Living in the app's process: threads, descriptors, gevent, and being killed."""

import fcntl
import json
import signal
import subprocess
import sys
import textwrap
import threading
import time

import pytest

import qpp_search
from tests.support.texts import QUERIES, match

pytestmark = pytest.mark.slow

BODY = match(QUERIES[0])
START = f"""
import asyncio, gc, multiprocessing, os, signal, sys, threading, time
import opensearchpy, psutil, qpp_search
from qpp_search.logs import IndexSink, LoggingSink
url, index, log = sys.argv[1:]
body = {BODY!r}
"""


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.jsonl"


@pytest.fixture
def run(engine_url, index, log):
    def run(program, url=engine_url, first=""):
        command = [sys.executable, "-c", first + START + textwrap.dedent(program), url, index, log]
        return subprocess.run(command, capture_output=True, text=True, timeout=300)

    return run


def blocks(log):
    return [json.loads(line)["qpp"] for line in log.read_text().splitlines()]


@pytest.mark.parametrize("mode", ["inline", "background"])
@pytest.mark.parametrize("kind", ["OpenSearch", "AsyncOpenSearch"])
def test_wrapping_in_every_handler_takes_few_threads_and_descriptors(run, log, kind, mode):
    done = run(f"""
        plain, me, kept = opensearchpy.{kind}(url), psutil.Process(), []
        before = threading.active_count() + me.num_fds()

        async def main():
            for _ in range(200):
                kept.append(qpp_search.wrap(plain, log=[log, LoggingSink()], mode={mode!r}))
                result = kept[-1].search(index=index, body=body)
                if asyncio.iscoroutine(result):
                    await result
            print(threading.active_count() + me.num_fds() - before)
            if closing := plain.close():
                await closing

        asyncio.run(main())
    """)
    assert (int(done.stdout) < 80, done.stderr) == (True, "")
    assert len(blocks(log)) == 200


def test_a_client_that_is_dropped_takes_our_connections_along(run):
    done = run("""
        before = psutil.Process().num_fds()
        for _ in range(100):
            client = qpp_search.wrap(opensearchpy.OpenSearch(url), deadline=None)
            client.search(index=index, body=body)
        gc.collect(), gc.collect()  # the transports, and then what was kept for them
        print(psutil.Process().num_fds() - before)
    """)
    assert int(done.stdout) < 10, done.stderr


def test_closing_ends_our_threads_and_connections(run):
    done = run("""
        plain = opensearchpy.OpenSearch(url)
        plain.search(index=index, body=body)
        before = psutil.Process().num_fds()
        with qpp_search.wrap(plain, deadline=None) as wrapped:
            wrapped.search(index=index, body=body)
            started = threading.enumerate()[1:]
        for thread in started:
            thread.join(30)
        gc.collect()
        print(bool(started), threading.active_count(), psutil.Process().num_fds() - before)
    """)
    assert done.stdout == "True 1 0\n", done.stderr


def test_closing_one_wrap_leaves_the_connections_of_another(library, proxy, index):
    first, second = library.wrap(), library.wrap()
    for wrapped in (first, second):
        library.search(wrapped, index, BODY)
    library.wait(first.close())
    connections = proxy.connections
    assert library.search(second, index, BODY)["qpp"]["status"] == "ok"
    assert proxy.connections == connections


def test_closing_waits_for_its_own_records_and_not_for_later_ones(client, index):
    class Refilling:
        def write(self, records):
            if not closed.is_set():
                other.search(index=index, body={"size": 0})

    closed, sink = threading.Event(), Refilling()
    other = qpp_search.wrap(client, log=sink)
    with qpp_search.wrap(client, log=sink) as wrapped:
        wrapped.search(index=index, body=BODY)
        started = time.monotonic()
    closed.set()
    assert time.monotonic() - started < 25  # it would give up after 30
    other.close()


def test_under_gevent_no_search_waits_for_the_logs_lock(run, log):
    with log.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        done = run(
            """
            signal.alarm(60)
            client = qpp_search.wrap(opensearchpy.OpenSearch(url), log=log, deadline=None)
            print({client.search(index=index, body=body)["qpp"]["status"] for _ in range(20)})
            print(os.path.getsize(log), flush=True)
            os._exit(0)
            """,
            first="from gevent import monkey; monkey.patch_all()",
        )
    assert done.stdout == "{'ok'}\n0\n", done.stderr


@pytest.mark.parametrize("mode", ["inline", "background"])
def test_under_gevent_a_normal_exit_writes_everything_out(run, log, mode):
    done = run(
        f"""
        plain = opensearchpy.OpenSearch(url)
        client = qpp_search.wrap(plain, log=log, mode={mode!r}, deadline=None)
        for _ in range(20):
            client.search(index=index, body=body)
        """,
        first="from gevent import monkey; monkey.patch_all()",
    )
    assert ([block["status"] for block in blocks(log)], done.stderr) == (["ok"] * 20, "")


# Half a second is the promise, which benchmarks.reliability.strain measures. A test allows more,
# but less than the 5 s for which a hung request would otherwise hold its record back.
SEARCH_AND_PAUSE = """
def work(_=None):
    client = qpp_search.wrap(opensearchpy.OpenSearch(url), log=log, mode="background")
    for _ in range(100):
        client.search(index=index, body=body)
    time.sleep(2)
"""


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ("work(); os.kill(os.getpid(), signal.SIGTERM)", -signal.SIGTERM),
        ("with multiprocessing.get_context('fork').Pool(1) as pool: pool.map(work, [0])", 0),
    ],
    ids=["SIGTERM", "Pool"],
)
def test_a_killed_process_has_logged_what_it_could_not_score_in_time(run, proxy, log, ending, code):
    proxy.spoil("hang", "_mtermvectors")
    assert run(SEARCH_AND_PAUSE + ending, proxy.url).returncode == code
    assert [block["difficulty"] for block in blocks(log)] == [None] * 100


def test_a_backlog_is_logged_without_verdicts_or_requests(wrap, proxy, index):
    records, resume = [], threading.Event()

    def hold_up(record):
        records.append(record)
        resume.wait(60)

    with wrap(mode="background", deadline="auto", on_prediction=hold_up) as wrapped:
        wrapped.search(index=index, body=BODY)
        while not records:
            time.sleep(0.01)
        for text in (QUERIES[1], "zzzz"):
            wrapped.search(index=index, body=match(text))
        time.sleep(0.5)
        proxy.seen.clear()
        resume.set()
    late, empty = (record["qpp"] for record in records[1:])
    assert (late["reason"]["code"], late["hard"], empty["hard"]) == ("fell_behind", None, True)
    assert (records[1]["user_query"], proxy.extras()) == (QUERIES[1], [])


def test_busy_clients_take_turns_with_the_background_threads(client, index):
    def keep_busy(number):
        def search_again(record):
            heard.add(number)
            if len(heard) < len(clients) and time.monotonic() < give_up:
                clients[number].search(index=index, size=0)

        return qpp_search.wrap(client, mode="background", on_prediction=search_again)

    heard, give_up = set(), time.monotonic() + 60
    clients = [keep_busy(number) for number in range(12)]
    for each in clients:
        each.search(index=index, size=0)
    for each in reversed(clients):
        each.close()
    assert (len(heard), time.monotonic() < give_up) == (12, True)


def test_stuck_sinks_made_in_each_handler_do_not_starve_the_file(client, index, log):
    class Stuck:
        def write(self, records):
            released.wait(60)

    released = threading.Event()
    for _ in range(40):
        qpp_search.wrap(client, log=[log, Stuck()]).search(index=index, size=0)
    qpp_search.wrap(client, log=log).close()
    logged = len(blocks(log))
    released.set()
    assert logged == 40


def test_a_search_in_an_exit_handler_is_logged(run, log):
    run("""
        import atexit
        client = qpp_search.wrap(opensearchpy.OpenSearch(url), log=log, mode="background")
        atexit.register(client.search, index=index, body=body)
    """)
    assert len(blocks(log)) == 1


def test_the_search_is_served_though_we_cannot_even_start(
    library, index, monkeypatch, expect_internal_error
):
    with monkeypatch.context() as patch:
        patch.setattr("qpp_search._clients.transports.Interceptor", lambda *_: 1 / 0)
        assert library.search(library.wrap(), index, BODY)["hits"]["hits"]
