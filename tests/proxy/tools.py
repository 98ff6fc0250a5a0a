"""Programs that are no part of the project."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.proxy.running import until

EXAMPLES = Path(__file__).parents[2] / "examples" / "proxy"
_FOLDERS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def find_tool(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin")


@contextmanager
def nginx(engine_url, mirror_url=None):
    """Runs the example's recipe, with these addresses. Without the second it only relays."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = free.getsockname()
    recipe = (EXAMPLES / "mirror.conf").read_text()
    if mirror_url is None:
        recipe = recipe.replace("mirror /_qpp_mirror;", "")
    urls = {9200: engine_url, 9201: mirror_url or engine_url, 8080: f"127.0.0.1:{place[1]}"}
    for port, url in urls.items():
        recipe = recipe.replace(f"127.0.0.1:{port};", url.removeprefix("http://") + ";")
    folders = "".join(f"{name}_temp_path {name};" for name in _FOLDERS)

    def is_listening():
        assert process.poll() is None, Path(folder, "errors").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(place) == 0

    with TemporaryDirectory() as folder:
        Path(folder, "nginx.conf").write_text(
            "daemon off; master_process off; pid pid; events {}"
            f"http {{ access_log off; {folders}\n{recipe} }}"
        )
        command = [find_tool("nginx"), "-p", folder + os.sep, "-c", "nginx.conf", "-e", "errors"]
        with subprocess.Popen(command) as process:
            try:
                until(is_listening)
                yield f"http://127.0.0.1:{place[1]}"
            finally:
                process.terminate()
