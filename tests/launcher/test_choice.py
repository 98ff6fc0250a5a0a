import io
import json
import socket
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from qpp_search import InputError, OptionError
from qpp_search.launcher import start_engine
from qpp_search.launcher._versions import release


@pytest.fixture
def environment(engine_url, monkeypatch, tmp_path):
    """No launcher variables, and a Docker address at which nothing listens."""
    for name in ("URL", "ENGINE", "VERSION"):
        monkeypatch.delenv(f"QPP_SEARCH_TEST_{name}", raising=False)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    return monkeypatch


class FakeDocker(BaseHTTPRequestHandler):
    """Enough of the Docker API for one container, whose port leads to the real test engine."""

    def respond(self):
        docker = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = urlsplit(self.path).path
        docker.calls.append((self.command, path.rsplit("/", 1)[-1]))
        if path.endswith("/containers/create"):
            docker.created = json.loads(body)
        if path.endswith("/archive"):
            with tarfile.open(fileobj=io.BytesIO(body)) as archive:
                docker.files |= {each.name: archive.extractfile(each).read() for each in archive}
        ports = {"9200/tcp": [{"HostIp": "127.0.0.1", "HostPort": str(docker.engine_port)}]}
        reply = {
            "ApiVersion": "1.47",
            "OSType": "linux",
            "Id": "abc",
            "message": "port is taken",
            "State": {"Status": "running"},
            "NetworkSettings": {"Ports": ports},
        }
        content = json.dumps(reply).encode()
        self.send_response(docker.start_status if path.endswith("/start") else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = respond

    def log_message(self, *_):
        pass


@pytest.fixture
def docker(environment, engine_url):
    from testcontainers.core.config import ConnectionMode, testcontainers_config

    with ThreadingHTTPServer(("127.0.0.1", 0), FakeDocker) as server:
        server.calls, server.files, server.start_status = [], {}, 200
        server.engine_port = urlsplit(engine_url).port
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        environment.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{server.server_port}")
        environment.setattr(testcontainers_config, "ryuk_disabled", True)
        environment.setattr(
            testcontainers_config, "connection_mode_override", ConnectionMode.docker_host
        )
        server.config = testcontainers_config
        yield server
        server.shutdown()


def test_the_test_url_comes_first(docker, environment, engine_url):
    environment.setenv("QPP_SEARCH_TEST_URL", engine_url)
    with start_engine() as url:
        assert url == engine_url
    assert docker.calls == []


def test_the_url_of_the_real_cluster_is_never_used(docker, environment):
    environment.setenv("QPP_SEARCH_URL", f"http://127.0.0.1:{docker.server_port}")
    with start_engine() as url:
        assert urlsplit(url).port == docker.engine_port


def test_a_dead_test_url_is_named_without_its_password(environment):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}"
        environment.setenv("QPP_SEARCH_TEST_URL", url)
        with pytest.raises(InputError, match=r"TEST_URL.*nothing answers") as error, start_engine():
            pass
    assert "secret" not in str(error.value)


def test_a_test_url_of_another_service_is_refused(docker, environment):
    environment.setenv("QPP_SEARCH_TEST_URL", f"http://127.0.0.1:{docker.server_port}")
    with pytest.raises(InputError, match="not a search engine"), start_engine():
        pass


def test_a_container_is_published_on_loopback_and_removed(docker, environment):
    environment.setenv("QPP_SEARCH_TEST_VERSION", "2.19")
    with start_engine() as url:
        assert url == f"http://127.0.0.1:{docker.engine_port}"
        assert ("DELETE", "abc") not in docker.calls
    assert docker.created["Image"] == "opensearchproject/opensearch:2.19.1"
    assert docker.created["HostConfig"]["PortBindings"] == {
        "9200/tcp": [{"HostIp": "127.0.0.1", "HostPort": ""}]
    }
    assert docker.calls[-1] == ("DELETE", "abc")


def test_a_container_that_cannot_start_is_removed(docker):
    docker.start_status = 500
    with pytest.raises(InputError, match=r"could not start.*port is taken"), start_engine():
        pass
    assert docker.calls[-1] == ("DELETE", "abc")


def test_forcing_the_container_overrides_the_url_and_never_falls_back(environment, engine_url):
    environment.setenv("QPP_SEARCH_TEST_URL", engine_url)
    environment.setenv("QPP_SEARCH_TEST_ENGINE", "container")
    with pytest.raises(InputError, match="no Docker engine answers"), start_engine():
        pass


def test_docker_on_another_host_is_not_used(docker, environment):
    environment.setattr(docker.config, "tc_host_override", "elsewhere.invalid")
    environment.setenv("QPP_SEARCH_TEST_ENGINE", "container")
    with pytest.raises(InputError, match="on another host"), start_engine():
        pass


def test_without_docker_it_installs_from_conda_forge(environment, tmp_path):
    (tmp_path / "file").touch()
    environment.setenv("QPP_SEARCH_CACHE_DIR", str(tmp_path / "file" / "cache"))
    with pytest.raises(InputError, match=r"from conda-forge.*Not a directory"), start_engine():
        pass


@pytest.mark.parametrize("name", ["QPP_SEARCH_TEST_ENGINE", "QPP_SEARCH_TEST_VERSION"])
def test_a_bad_variable_is_named(environment, name):
    environment.setenv(name, "../latest")
    with pytest.raises(OptionError, match=name), start_engine():
        pass


def test_compose_starts_the_default_version(environment):
    compose = (Path(__file__).parents[2] / "docker-compose.yml").read_text()
    assert f"image: opensearchproject/opensearch:{release()}\n" in compose


def test_a_container_gets_its_config_files_before_it_starts(docker):
    with start_engine(files={"analysis/synonyms.txt": "café => coffee"}):
        assert docker.calls.index(("PUT", "archive")) < docker.calls.index(("POST", "start"))
    path = "/usr/share/opensearch/config/analysis/synonyms.txt"
    assert docker.files == {path: "café => coffee".encode()}


@pytest.mark.parametrize("path", ["../bin/x", "/etc/x", ""])
def test_no_config_file_lies_outside_the_folder(docker, path):
    with (
        pytest.raises(OptionError, match="inside the config folder"),
        start_engine(files={path: ""}),
    ):
        pass
