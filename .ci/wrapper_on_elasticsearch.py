"""Runs the wrapper's tests on a real Elasticsearch, less those that its bare build cannot serve."""

import json
import os
import subprocess
import sys

from tests.support.elasticsearch_node import elasticsearch_node
from tests.support.proxy import Proxy

FILES = ("values", "indices", "changes", "queries", "clients", "context", "callers")
LEFT_OUT = {
    "stemmers and synonyms": [
        "other_scripts",
        "loose_words",
        "search_analyzer",
        "alias_that_moves",
    ],
    "scripts": ["script_fields"],
    "data streams": ["data_stream"],
    "OpenSearch's own calls": ["point_in_time"],
}


def fill_in(seen):
    """The build has no root page, and no `english` analyzer outside our indices."""
    if seen.path == "/":
        return {"version": {"number": "9"}}
    if seen.path == "/_analyze" and seen.json.get("analyzer") == "english":
        parts = {"tokenizer": "standard", "filter": ["lowercase", "stop"]}
        seen.body = json.dumps(parts | {"text": seen.json["text"]}).encode()
    return None


with elasticsearch_node({}) as url, Proxy(url) as proxy:
    proxy.rule = fill_in
    files = [f"tests/wrapper/test_{name}.py" for name in FILES]
    chosen = " and ".join(f"not {name}" for names in LEFT_OUT.values() for name in names)
    environment = os.environ | {"QPP_SEARCH_TEST_URL": proxy.url, "QPP_SEARCH_TEST_ENGINE": ""}
    command = [sys.executable, "-m", "pytest", *files, "-k", chosen]
    sys.exit(subprocess.run(command, env=environment, check=False).returncode)
