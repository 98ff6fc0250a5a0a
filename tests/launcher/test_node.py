import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from opensearchpy import OpenSearch

from qpp_search import InputError
from qpp_search.launcher import _health as health
from qpp_search.launcher import start_node

pytestmark = pytest.mark.slow


def test_a_node_takes_settings_stays_on_loopback_and_leaves_nothing():
    before = set(psutil.Process().children(recursive=True))
    options = ["-Xmx300m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    with start_node(settings={"node.attr.rack": "a"}, jvm_options=options) as node:
        with OpenSearch(node.url) as client:
            (about,) = client.nodes.info()["nodes"].values()
        started = set(psutil.Process().children(recursive=True)) - before
        folder = Path(about["settings"]["path"]["logs"]).parent

        assert about["attributes"]["rack"] == "a"
        assert "-Xmx300m" in about["jvm"]["input_arguments"]
        bound = about["http"]["bound_address"] + about["transport"]["bound_address"]
        assert {address.rpartition(":")[0] for address in bound} == {"127.0.0.1"}
        assert psutil.Process(about["process"]["id"]) in started
        assert (folder / "data").is_dir()

    assert not any(process.is_running() for process in started)
    assert not folder.exists()


def test_a_failed_start_names_the_cause():
    with (
        pytest.raises(InputError, match=r"stopped while starting.*unknown setting \[no\.such\]"),
        start_node(settings={"no.such": 1}),
    ):
        pass


OWNER = """
import time
from qpp_search.launcher import start_node
with start_node():
    time.sleep(600)
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_process_that_started_it(ending):
    with subprocess.Popen([sys.executable, "-c", OWNER], start_new_session=True) as owner:
        family = psutil.Process(owner.pid)
        try:
            health.wait_for(lambda: engine_folder(family) is not None)
            folder, started = engine_folder(family), family.children(recursive=True)
        finally:
            os.killpg(owner.pid, ending)

    health.wait_for(lambda: not any(map(is_alive, started)))
    assert not folder.exists()


def engine_folder(owner):
    """The folder of the engine's own JVM, once the start script has handed over to it."""
    for process in owner.children(recursive=True):
        try:
            arguments = process.cmdline()
        except psutil.Error:
            continue
        for argument in arguments:
            if argument.startswith("-Dopensearch.path.conf=") and arguments[-1].endswith("Search"):
                return Path(argument.partition("=")[2]).parent
    return None


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
