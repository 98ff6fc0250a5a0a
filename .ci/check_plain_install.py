"""Checks an install without extras, whose `bin` folder is the argument, against a real engine."""

import json
import subprocess
import sys
from pathlib import Path

from opensearchpy import OpenSearch

from qpp_search._demo.corpus import MAPPINGS, stdlib_documents
from qpp_search.inputs._collection import temporary_index
from qpp_search.launcher import start_engine

QUERY = "copy a directory tree"
APPLICATION = """
import json, pathlib, sys
import qpp_search
from opensearchpy import OpenSearch

assert pathlib.Path(qpp_search.__file__).with_name("py.typed").exists()
url, index, text = sys.argv[1:]
client = qpp_search.wrap(OpenSearch(url), deadline=None)
print(json.dumps(client.search(index=index, body={"query": {"match": {"text": text}}})))
"""


def check(*command: str | Path) -> None:
    response = json.loads(subprocess.check_output(command))
    assert response["hits"]["hits"], response
    assert response["qpp"]["status"] == "ok", response["qpp"]
    assert 0 <= response["qpp"]["difficulty"] <= 1, response["qpp"]


def main(tools: Path) -> None:
    documents = stdlib_documents(["os", "pathlib", "shutil"])
    with (
        start_engine() as url,
        temporary_index(OpenSearch(url), documents, mappings=MAPPINGS) as index,
    ):
        check(tools / "python", "-c", APPLICATION, url, index, QUERY)
        options = ["--url", url, "--index", index, "--field", "text", "--json"]
        check(tools / "qpp-search", "search", *options, QUERY)

    demo = subprocess.run([tools / "qpp-search", "demo"], capture_output=True, text=True)
    assert demo.returncode == 2, demo
    assert 'pip install ".[demo]"' in demo.stderr, demo
    print("A plain install wraps a client, searches, and names the demo's extra.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
