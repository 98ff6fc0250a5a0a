"""OpenSearch in a container, through testcontainers."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from qpp_search.errors import InputError
from qpp_search.launcher import _health
from qpp_search.launcher._files import Files, checked_files

IMAGE = "opensearchproject/opensearch"
HTTP_PORT = 9200
CONFIG = "/usr/share/opensearch/config"
# Not testcontainers' OpenSearchContainer: it publishes an open cluster on every interface.
ENVIRONMENT = {
    "discovery.type": "single-node",
    "cluster.routing.allocation.disk.threshold_enabled": "false",
    "DISABLE_SECURITY_PLUGIN": "true",
    "DISABLE_INSTALL_DEMO_CONFIG": "true",
    "OPENSEARCH_JAVA_OPTS": "-Xms512m -Xmx512m",
}


def docker_problem() -> str | None:
    """Why a container cannot be used here, or None if it can."""
    from testcontainers.core.config import ConnectionMode
    from testcontainers.core.docker_client import DockerClient

    try:
        docker = DockerClient(timeout=10)
        if docker.client.info()["OSType"] != "linux":
            return "the Docker engine does not run Linux containers"
        mode = docker.get_connection_mode()
    except Exception:  # The SDK lets through the errors of requests, ssh and its own.
        return "no Docker engine answers"
    on_this_host = mode is ConnectionMode.docker_host and docker.host() in (
        "localhost",
        "127.0.0.1",
    )
    if on_this_host or mode is ConnectionMode.bridge_ip:
        return None
    return "the Docker engine is on another host, whose loopback cannot be reached from here"


@contextmanager
def start_container(version: str, files: Files | None = None) -> Iterator[str]:
    """Yield the URL of a new container. If we are killed, testcontainers' reaper removes it."""
    from docker.errors import DockerException
    from testcontainers.core.container import DockerContainer

    container = DockerContainer(f"{IMAGE}:{version}", env=dict(ENVIRONMENT))
    for path, content in checked_files(files).items():
        container.with_copy_into_container(content, f"{CONFIG}/{path}")
    # `with_bind_ports` takes no address; this mapping goes to the Docker SDK as it is.
    container.ports[str(HTTP_PORT)] = ("127.0.0.1", None)
    print(f"Starting {container.image} in Docker (pulled on first use)...", file=sys.stderr)
    with ExitStack() as cleanup:
        cleanup.callback(container.stop)
        try:
            container.start()
            url = _wait_until_ready(container)
        except DockerException as error:
            raise InputError(f"Docker could not start {container.image}: {error}") from error
        yield url


def _wait_until_ready(container: Any) -> str:
    host = container.get_container_host_ip().replace("localhost", "127.0.0.1")
    url = f"http://{host}:{container.get_exposed_port(HTTP_PORT)}"

    def is_ready() -> bool:
        container.reload()
        if container.status == "exited":
            raise _health.exit_error(b"\n".join(container.get_logs()).decode(errors="replace"))
        return _health.problem(url) is None

    _health.wait_for(is_ready)
    return url
