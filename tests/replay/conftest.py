import json

import pytest
from opensearchpy import OpenSearch

from qpp_search.inputs._collection import temporary_index
from tests.support.command_line import run

THINGS = ["rose food", "garden hose", "steel spade", "bird table", "lawn seed"]
DOCUMENTS = [
    {"_id": f"d{n}", "text": f"{THINGS[n % 5]} {'sturdy ' * (n % 4)}size{n}", "owner": "ann"}
    for n in range(30)
]
MAPPINGS = {"properties": {"text": {"type": "text"}, "owner": {"type": "keyword"}}}


@pytest.fixture(scope="session")
def shop(engine_url):
    with (
        OpenSearch(engine_url) as client,
        temporary_index(client, DOCUMENTS, mappings=MAPPINGS) as name,
    ):
        yield name


@pytest.fixture
def target(engine_url, shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return "--url", engine_url, "--index", shop, "--field", "text"


@pytest.fixture
def replayed(target, tmp_path):
    """The records that `replay` writes, and its notes."""

    def replay(*words):
        result = run("replay", *target, "-o", "out.jsonl", *words)
        assert result.exit_code == 0, result.output
        lines = (tmp_path / "out.jsonl").read_text(encoding="utf-8").splitlines()
        return [json.loads(line) for line in lines], result.stderr

    return replay
