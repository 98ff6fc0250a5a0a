"""What a whole run shares: corpora, clients, the engine's files, and the view of predictions."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from opensearchpy import AsyncOpenSearch, OpenSearch

import qpp_search
from qpp_search import OptionError
from qpp_search.testing import assert_easy, assert_hard
from tests.support.gate_corpus import DOCUMENTS, mappings
from tests.support.texts import match

HOME = Path.home()  # pytester moves it, and with it the downloaded engine
BUILT_BY_THE_APP = """
    import os, pathlib, time, pytest

    @pytest.fixture(scope="session")
    def index(qpp_corpus, qpp_plain_client):
        def build(name):
            with open("builds", "a") as builds:
                builds.write(name + "\\n")
            qpp_plain_client.indices.create(index=name + "-v1", body={"aliases": {name: {}}})
            %s
            time.sleep(1)
            qpp_plain_client.index(index=name, body={"text": "red tent"})
        return qpp_corpus("shop", build=build)

    @pytest.mark.parametrize("number", range(6))
    def test_search(qpp_client, index, number):
        assert qpp_client.count(index=index)["count"] == 1
"""


def builds(project):
    return (project.path / "builds").read_text().split()


@pytest.mark.parametrize("workers", ["0", "3"])
def test_a_corpus_is_built_once_and_deleted_when_the_run_ends(project, client, workers):
    project.makepyfile(BUILT_BY_THE_APP % "")
    project.runpytest_subprocess("-n", workers).assert_outcomes(passed=6)
    (name,) = builds(project)
    assert client.indices.get_alias(index=f"{name}*") == {}


def test_another_worker_builds_it_if_the_first_dies(project):
    dying = "len(pathlib.Path('builds').read_text().split()) > 1 or os._exit(1)"
    project.makepyfile(BUILT_BY_THE_APP % dying)
    project.runpytest_subprocess("-n", "2").assert_outcomes(passed=5, failed=1)
    assert len(builds(project)) == 2


def test_a_build_that_fails_is_not_waited_for_or_tried_again(project):
    project.makepyfile(BUILT_BY_THE_APP % "raise KeyError('no such file')")
    result = project.runpytest_subprocess("-n", "2")
    result.assert_outcomes(errors=6)
    result.stdout.fnmatch_lines(["*'shop' could not be built: KeyError*"])
    assert len(builds(project)) == 1


def test_a_build_that_skips_or_makes_no_index_does_so_for_each_test(qpp_corpus):
    for _ in range(2):
        with pytest.raises(pytest.skip.Exception, match="no data here"):
            qpp_corpus("skipped", build=lambda _: pytest.skip("no data here"))
        with pytest.raises((OptionError, pytest.fail.Exception), match="must create an index"):
            qpp_corpus("empty", build=lambda _: None)


def test_the_clients_serve_a_session_and_each_test_starts_with_empty_caches(project):
    project.makepyfile("""
        import pytest, qpp_search

        BODY = {"query": {"match": {"text": "tent"}}}

        @pytest.fixture(scope="session")
        def index(qpp_corpus, qpp_client):
            name = qpp_corpus("shop", [{"text": "red tent"}, {"text": "blue stove"}])
            assert name == qpp_corpus("shop", []) != qpp_corpus("other", [])
            assert qpp_client.search(index=name, body=BODY)["qpp"]["status"] == "ok"
            return name

        @pytest.mark.parametrize("number", range(3))
        def test_search(qpp_client, index, number):
            assert qpp_client.search(index=index, body=BODY)["hits"]["hits"][0]["_id"] == "1"
            assert qpp_search.counters(qpp_client)["predictions_reused"] == (number == 0)
    """)
    project.runpytest_subprocess().assert_outcomes(passed=3)


@pytest.mark.slow
def test_the_engine_gets_the_projects_config_files(project, monkeypatch):
    monkeypatch.setenv("QPP_SEARCH_TEST_ENGINE", "local")
    monkeypatch.setenv("HOME", str(HOME))
    project.makeini("[pytest]\nqpp_engine_config = engine stop.txt")
    project.makepyfile("""
        def test_analysis(qpp_plain_client, qpp_index):
            filters = {
                "same": {"type": "synonym", "synonyms_path": "analysis/synonyms.txt"},
                "drop": {"type": "stop", "stopwords_path": "stop.txt"},
            }
            analyzer = {"tokenizer": "standard", "filter": ["same", "drop"]}
            settings = {"analysis": {"filter": filters, "analyzer": {"default": analyzer}}}
            index = qpp_index([], settings=settings)
            reply = qpp_plain_client.indices.analyze(index=index, body={"text": "red café"})
            assert [token["token"] for token in reply["tokens"]] == ["coffee"]
    """)
    result = project.runpytest_subprocess()
    result.stdout.fnmatch_lines(["*qpp_engine_config names *engine, which does not exist*"])
    (project.path / "engine/analysis").mkdir(parents=True)
    (project.path / "engine/analysis/synonyms.txt").write_text("café => coffee", encoding="utf-8")
    (project.path / "stop.txt").write_text("red")
    project.runpytest_subprocess().assert_outcomes(passed=1)


def test_predictions_come_from_any_client_and_thread_even_on_a_slow_link(
    proxy, make_index, qpp_predictions
):
    index = make_index(DOCUMENTS, mappings())
    proxy.rule = lambda seen: time.sleep(0.2 * seen.extra)

    async def from_a_task():
        async with AsyncOpenSearch(proxy.url) as plain, qpp_search.wrap(plain) as wrapped:
            await wrapped.search(index=index, body=match("pizza with extra cheese"))

    with OpenSearch(proxy.url) as plain:
        for mode in ("inline", "background"):
            with qpp_search.wrap(plain, mode=mode, on_prediction=id) as wrapped:
                search = ThreadPoolExecutor().submit
                search(wrapped.search, index=index, body=match("discount codes")).result()
    asyncio.run(from_a_task())
    inline, background, hard = qpp_predictions
    assert_easy(inline)
    assert_easy(background)
    assert_hard(hard)


def test_a_markdown_file_is_never_left_from_an_earlier_run(project):
    project.makepyfile("def test_nothing(): pass")
    (project.path / "comment.md").write_text("unchanged")
    project.runpytest_subprocess("--qpp-markdown=comment.md").assert_outcomes(passed=1)
    assert (project.path / "comment.md").read_text().startswith("No test reached a verdict")
    result = project.runpytest_subprocess("--qpp-markdown=.")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stdout.fnmatch_lines(["--qpp-markdown: * is a folder*"])
