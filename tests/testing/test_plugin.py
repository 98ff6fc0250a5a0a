import json
from pathlib import Path

import psutil
import pytest

HOME = Path.home()  # pytester moves it, and with it the downloaded engine
WITHOUT_THE_EXTRA = """
import sys
sys.modules.update(dict.fromkeys(["rattler", "testcontainers", "filelock", "platformdirs"]))
"""


@pytest.fixture
def project_without_the_extra(project, monkeypatch):
    monkeypatch.delenv("QPP_SEARCH_TEST_URL")
    project.makeconftest(WITHOUT_THE_EXTRA)
    return project


def test_the_plugin_is_idle_until_a_fixture_is_used(project_without_the_extra):
    project_without_the_extra.makepyfile("""
        import sys
        def test_unrelated():
            assert "qpp_search.testing.plugin" in sys.modules
            assert not {"numpy", "opensearchpy", "qpp_search.launcher"} & sys.modules.keys()
    """)
    project_without_the_extra.runpytest_subprocess("-W", "error").assert_outcomes(passed=1)


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_missing_extra_is_named_without_a_traceback(project_without_the_extra, workers):
    project_without_the_extra.makepyfile("def test_search(qpp_engine_url): pass")
    result = project_without_the_extra.runpytest_subprocess("-n", workers)
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*needs the 'engine' extra*pip install*"])
    result.stdout.no_fnmatch_line("*MissingExtraError*")


@pytest.mark.slow
def test_workers_share_one_engine_that_survives_a_crash_and_ends_with_the_run(project, monkeypatch):
    monkeypatch.setenv("QPP_SEARCH_TEST_ENGINE", "local")
    monkeypatch.setenv("HOME", str(HOME))
    project.makepyfile("""
        import json, os, pathlib, pytest

        @pytest.mark.parametrize("number", range(6))
        def test_search(qpp_plain_client, worker_id, number):
            (node,) = qpp_plain_client.nodes.info()["nodes"].values()
            engine = [node["process"]["id"], node["settings"]["path"]["logs"]]
            pathlib.Path(f"{worker_id}.json").write_text(json.dumps(engine))
            if number == 0:
                os._exit(1)
    """)
    project.runpytest_subprocess("-n", "2").assert_outcomes(passed=5, failed=1)

    seen = [tuple(json.loads(path.read_text())) for path in project.path.glob("gw*.json")]
    assert len(seen) >= 2
    ((pid, logs),) = set(seen)
    assert not psutil.pid_exists(pid)
    assert not Path(logs).parent.exists()


def test_an_index_is_deleted_even_if_its_test_or_its_loading_fails(project, client):
    project.makepyfile("""
        import pathlib

        def test_fails(qpp_index):
            pathlib.Path("name").write_text(qpp_index([{"text": "a"}]))
            assert False

        def test_bad_document(qpp_index):
            qpp_index([{"n": "many"}], {"properties": {"n": {"type": "long"}}})
    """)
    result = project.runpytest_subprocess()
    result.assert_outcomes(failed=2)
    refused = result.stdout.str().split("'_index': '")[1].split("'")[0]
    for name in ((project.path / "name").read_text(), refused):
        assert not client.indices.exists(index=name)


def test_documents_are_indexed_as_written(qpp_index, client):
    source = {"version": "3.5", "parent": "a", "routing": "b", "pipeline": "c"}
    documents = [source, {"_id": "007", "_routing": "r"}]
    hits = client.search(index=qpp_index(documents))["hits"]["hits"]
    assert [(hit["_id"], hit.get("_routing"), hit["_source"]) for hit in hits] == [
        ("1", None, source),
        ("007", "r", {}),
    ]
    assert documents[1] == {"_id": "007", "_routing": "r"}


@pytest.mark.parametrize(
    "settings",
    [{"number_of_shards": 2}, {"index.number_of_shards": 2}, {"index": {"number_of_shards": 2}}],
)
def test_settings_apply_in_every_spelling(qpp_index, client, settings):
    assert client.search(index=qpp_index([], settings=settings))["_shards"]["total"] == 2
