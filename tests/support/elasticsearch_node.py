"""A real Elasticsearch node, from the bare build that its makers put on Maven Central.

That build has security and vectors. It has no stemmers, scripts, templates, joins, rank fusion or
`semantic_text`.
"""

import hashlib
import json
import os
import subprocess
import tempfile
from base64 import b64encode
from contextlib import contextmanager, suppress
from pathlib import Path

from opensearchpy import OpenSearch, TransportError

from qpp_search.launcher import _conda, _health, _node, _plugins
from qpp_search.launcher._supervisor import supervised

COORDINATES = "org.elasticsearch.distribution.integ-test-zip:elasticsearch:9.1.0"
PASSWORD = "secret"
# The tests' mappings name this analyzer. Here it drops stop words, and stems nothing.
ENGLISH = {"analysis.analyzer.english": {"type": "standard", "stopwords": "_english_"}}


@contextmanager
def elasticsearch_node(roles):
    """Gives a URL with all rights. Each role has a user of its name. With none, anyone may come."""
    prefix = _conda.installed("2.19.1")  # for its JDK
    account = _node._account(prefix)
    with tempfile.TemporaryDirectory(dir=_node._temporary_root(account)) as name:
        folder = Path(name)
        subprocess.run(["unzip", "-q", _plugins.fetch(COORDINATES, folder)], cwd=folder, check=True)
        (home,) = (path for path in folder.iterdir() if path.is_dir())
        settings = {"discovery.type": "single-node", "network.host": "127.0.0.1"}
        settings |= {
            "xpack.security.enabled": bool(roles),
            "xpack.license.self_generated.type": "trial",
        }
        settings["xpack.security.autoconfiguration.enabled"] = False
        users = [*roles, "superuser"]
        settings |= {"http.port": 0, "transport.port": 0, "node.portsfile": True}
        settings["cluster.routing.allocation.disk.threshold_enabled"] = False
        (home / "config/elasticsearch.yml").write_text(json.dumps(settings))
        (home / "config/roles.yml").write_text(
            "".join(f"{name}:\n  indices: {json.dumps([each])}\n" for name, each in roles.items())
        )
        env = {
            "PATH": os.defpath,
            "ES_JAVA_HOME": str(prefix / "lib/jvm"),
            "ES_TMPDIR": f"{name}/tmp",
        }
        env["ES_JAVA_OPTS"] = "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1"
        (home / "config/users").write_text("".join(f"{u}:{_hashed(PASSWORD)}\n" for u in users))
        (home / "config/users_roles").write_text("".join(f"{user}:{user}\n" for user in users))
        (folder / "tmp").mkdir()
        for path in (*folder.rglob("*"), folder) if account else ():
            os.chown(path, *account)
        with (
            tempfile.TemporaryFile() as log,
            supervised(
                [str(home / "bin/elasticsearch")],
                folder,
                account=account,
                env=env,
                cwd=home,
                stdout=log,
                stderr=log,
            ) as process,
        ):
            url = _when_ready(process, home / "logs/http.ports", log)
            template = {"index_patterns": ["qpp-*"], "settings": ENGLISH}
            with OpenSearch(url) as client:
                client.indices.put_template(name="english", body=template)
            yield url


def _when_ready(process, ports, log):
    """This build has no root page, which the launcher's own check asks for."""

    def url():
        return f"http://superuser:{PASSWORD}@{ports.read_text().split()[0]}"

    def is_ready():
        if process.poll() is not None:
            log.seek(0)
            raise _health.exit_error(log.read().decode(errors="replace"))
        with suppress(FileNotFoundError, TransportError), OpenSearch(url()) as client:
            return "error" not in client.transport.perform_request("GET", "/_license")

    _health.wait_for(is_ready)
    return url()


def _hashed(password):
    salt = os.urandom(32)
    key = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, 1000, 32)
    return f"{{PBKDF2}}1000${b64encode(salt).decode()}${b64encode(key).decode()}"
