"""One OpenSearch process on loopback, with its own temporary folder."""

import json
import os
import re
import shutil
import stat
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from qpp_search.errors import InputError
from qpp_search.launcher import _conda, _health, _plugins
from qpp_search.launcher._files import Files, checked_files
from qpp_search.launcher._supervisor import supervised
from qpp_search.launcher._versions import release

# Starts in half the time of the stock options, at the cost of peak speed.
QUICK_START = ("-Xms256m", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
# Stock options that choose the heap or collector, or write inside the installation.
DROPPED_JVM_OPTIONS = re.compile(r"-Xm[sx]|G1|-Xlog|HeapDump|ErrorFile")
CONSOLE_LOGGING = """\
appender.console.type = Console
appender.console.name = console
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %p %m%n
rootLogger.level = warn
rootLogger.appenderRef.console.ref = console
"""


@dataclass(frozen=True)
class Node:
    """A running engine."""

    url: str
    transport_address: str
    cluster_name: str
    _supervisor: subprocess.Popen[bytes] = field(repr=False)

    def kill(self) -> None:
        """End the process at once, as a crash would."""
        self._supervisor.terminate()
        self._supervisor.wait()


@contextmanager
def start_node(
    version: str | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    jvm_options: Sequence[str] = QUICK_START,
    join: Node | None = None,
    plugins: Sequence[str] = (),
    files: Files | None = None,
) -> Iterator[Node]:
    """Start OpenSearch from conda-forge on free ports, and remove it and its data on exit.

    `settings` are added to opensearch.yml. `jvm_options` replace the quick-start ones: pass
    ["-Xms2g", "-Xmx2g"] to measure speed. With `join`, the node is a data node in that node's
    cluster, which lives on when this one is killed. `plugins` are named as on Maven Central, such
    as "opensearch-knn", and need `mvn`. `files` are written into its config folder, by their paths.
    """
    if sys.platform == "win32":
        raise InputError("On Windows the engine needs Docker, or QPP_SEARCH_TEST_URL.")
    version, extra_files = release(version), checked_files(files)
    prefix = _conda.installed(version)
    home = _plugins.home_with(prefix, version, plugins)
    account = _account(prefix)
    print(f"Starting OpenSearch {version}...", file=sys.stderr)
    with (
        tempfile.TemporaryDirectory(prefix="qpp-engine-", dir=_temporary_root(account)) as name,
        tempfile.TemporaryFile() as output,
    ):
        folder = Path(name)
        all_settings = _settings(folder, join) | dict(settings or {})
        _write_config(home, folder, all_settings, jvm_options)
        for place, content in extra_files.items():
            path = folder / "config" / place
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        if account:
            for path in (*folder.rglob("*"), folder):
                os.chown(path, *account)
        with supervised(
            [str(home / "bin/opensearch")],
            folder,
            account=account,
            # Nothing is inherited: the variables of a real installation would redirect this one.
            env={
                "PATH": os.pathsep.join([os.defpath, os.environ.get("PATH", "")]),
                "LC_ALL": "C.UTF-8",
                "OPENSEARCH_JAVA_HOME": str(prefix / "lib/jvm"),
                "OPENSEARCH_PATH_CONF": str(folder / "config"),
                "OPENSEARCH_TMPDIR": str(folder / "tmp"),
            },
            cwd=home,
            stdout=output,
            stderr=output,
        ) as supervisor:
            http, transport = _wait_until_ready(supervisor, folder / "logs", output)
            yield Node(f"http://{http}", transport, all_settings["cluster.name"], supervisor)


def _account(prefix: Path) -> tuple[int, int] | None:
    """The uid and gid to run as. OpenSearch refuses to run as root."""
    import pwd

    if os.geteuid() != 0:
        return None
    if not _open_to_all(prefix):
        raise InputError(
            f"As root the engine runs as 'nobody', who cannot read {prefix}: "
            f"set {_conda.CACHE_VARIABLE} to a folder that every user can read."
        )
    nobody = pwd.getpwnam("nobody")
    return nobody.pw_uid, nobody.pw_gid


def _temporary_root(account: tuple[int, int] | None) -> str:
    preferred = tempfile.gettempdir()
    out_of_reach = account is not None and not _open_to_all(Path(preferred))
    # The engine's start script splits paths at spaces.
    return "/tmp" if out_of_reach or " " in preferred else preferred


def _open_to_all(folder: Path) -> bool:
    return all(path.stat().st_mode & stat.S_IXOTH for path in (folder, *folder.resolve().parents))


def _settings(folder: Path, join: Node | None) -> dict[str, Any]:
    common = {
        "node.name": folder.name,
        "path.data": str(folder / "data"),
        "path.logs": str(folder / "logs"),
        "network.host": "127.0.0.1",
        # The engine picks free ports and writes them down, so no one can take them in between.
        "http.port": 0,
        "transport.port": 0,
        "node.portsfile": True,
        "cluster.routing.allocation.disk.threshold_enabled": False,
    }
    if join:
        return common | {
            "cluster.name": join.cluster_name,
            "discovery.seed_hosts": [join.transport_address],
            "node.roles": ["data", "ingest"],
        }
    return common | {
        "cluster.name": folder.name,
        "discovery.seed_hosts": [],
        "cluster.initial_cluster_manager_nodes": [folder.name],
    }


def _write_config(
    home: Path, folder: Path, settings: Mapping[str, Any], jvm_options: Sequence[str]
) -> None:
    config = shutil.copytree(home / "config", folder / "config")
    (folder / "tmp").mkdir()
    stock = (config / "jvm.options").read_text(encoding="utf-8").splitlines()
    kept = [line for line in stock if not DROPPED_JVM_OPTIONS.search(line)]
    # With perf data, a killed JVM would leave a file in /tmp/hsperfdata_<user>.
    options = [*kept, "-XX:-UsePerfData", "-XX:-AlwaysPreTouch", *jvm_options]
    (config / "jvm.options").write_text("\n".join(options), encoding="utf-8")
    (config / "opensearch.yml").write_text(json.dumps(settings), encoding="utf-8")
    (config / "log4j2.properties").write_text(CONSOLE_LOGGING, encoding="utf-8")


def _wait_until_ready(
    supervisor: subprocess.Popen[bytes], logs: Path, output: IO[bytes]
) -> tuple[str, str]:
    """The HTTP and transport addresses, once the node takes requests."""

    def address(kind: str) -> str:
        return (logs / f"{kind}.ports").read_text(encoding="utf-8").split()[0]

    def is_ready() -> bool:
        if supervisor.poll() is not None:
            output.seek(0)
            raise _health.exit_error(output.read().decode(errors="replace"))
        with suppress(FileNotFoundError):
            return _health.problem(f"http://{address('http')}") is None
        return False

    _health.wait_for(is_ready)
    return address("http"), address("transport")
