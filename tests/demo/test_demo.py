import json
import re
import sys
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner
from opensearchpy.client import IndicesClient

from qpp_search._cli.main import main
from qpp_search._demo.corpus import stdlib_documents
from tests.support.command_line import printed_json


@pytest.fixture
def run_demo(engine_url, monkeypatch, tmp_path):
    monkeypatch.setenv("QPP_SEARCH_TEST_URL", engine_url)
    monkeypatch.delenv("QPP_SEARCH_TEST_ENGINE", raising=False)
    return lambda: CliRunner().invoke(main, ["demo", "-o", str(tmp_path)])


@pytest.mark.slow
def test_the_demo_reports_on_two_weeks_with_a_fix_and_a_regression(
    run_demo, client, tmp_path, monkeypatch
):
    deleted, delete = [], IndicesClient.delete

    def noting(self, index, **options):
        deleted.append(index)
        return delete(self, index=index, **options)

    monkeypatch.setattr(IndicesClient, "delete", noting)
    (tmp_path / "searches.jsonl").write_text("from an earlier run\n")
    result = run_demo()

    assert result.exit_code == 0, result.output
    verdicts = re.findall(r'^".*": difficulty [\d.]+, (\w+)', result.stdout, re.MULTILINE)
    assert verdicts == ["easy"] * 3 + ["HARD"] * 3
    assert "shutil.copytree" in result.stdout
    records = [json.loads(line) for line in (tmp_path / "searches.jsonl").read_text().splitlines()]
    assert len(records) == 1400
    assert {(record["qpp"]["status"], record["index"]) for record in records} == {
        ("ok", "python-docs")
    }
    times = [datetime.fromisoformat(record["timestamp"]) for record in records]
    assert times == sorted(times)
    assert times[-1] < datetime.now(UTC) < times[0] + timedelta(16)
    days = sorted({time.date() for time in times})
    assert len(days) == 14
    fixed, regressed = (f"{day.day} {day:%b}" for day in (days[4], days[10]))
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "This traffic is simulated." in page
    assert f"On {fixed}, hard searches fell" in page
    assert f"On {regressed}, hard searches rose" in page
    queries = {q["text"]: q for q in printed_json("report", tmp_path / "searches.jsonl")["queries"]}
    assert queries["json decoder"]["hard_since"].startswith(days[10].isoformat())
    assert queries["how to generate a random uuid in python"]["is_fixed"]
    assert "Correct it to “standard deviation”." in page
    assert "qpp-search-tmp" not in page
    [index] = deleted
    assert not client.indices.exists(index=index)


def test_a_failed_demo_leaves_earlier_output_whole(run_demo, monkeypatch, tmp_path):
    (tmp_path / "report.html").write_text("earlier")
    monkeypatch.setenv("QPP_SEARCH_TEST_ENGINE", "podman")
    result = run_demo()
    assert result.exit_code == 2
    assert "QPP_SEARCH_TEST_ENGINE must be" in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "report.html": "earlier"
    }


def test_a_missing_extra_is_named(run_demo, monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    result = run_demo()
    assert result.exit_code == 2
    assert 'pip install ".[demo]"' in result.stderr


def test_the_corpus_holds_public_docstrings_and_imports_nothing():
    documents = {doc["_id"]: doc for doc in stdlib_documents(["json", "tabnanny", "this"])}
    assert (
        documents["json.decoder.JSONDecoder.decode"]["title"] == "json decoder JSONDecoder decode"
    )
    assert "tabnanny.check" in documents
    assert not any("._" in name for name in documents)
    assert not {"tabnanny", "this"} & sys.modules.keys()
