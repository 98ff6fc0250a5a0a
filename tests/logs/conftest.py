import uuid

import pytest


@pytest.fixture
def docs(make_index):
    """Twelve documents on wings, one on each other subject."""
    texts = [f"wing flutter {'at high speed ' * n}case{n}" for n in range(12)]
    texts += ["boundary layer heating", "shock waves in a nozzle"]
    documents = [{"_id": f"d{n}", "text": text, "owner": "acme"} for n, text in enumerate(texts)]
    mappings = {"properties": {"text": {"type": "text"}, "owner": {"type": "keyword"}}}
    return make_index(documents, mappings)


@pytest.fixture
def log_index(client):
    name = f"logs-test-{uuid.uuid4().hex[:12]}"
    yield name
    client.indices.delete(index=name, ignore=404)
