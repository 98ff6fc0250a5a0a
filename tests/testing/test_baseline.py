import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from qpp_search import OptionError

EXAMPLE = Path(__file__).parents[2] / "examples/help_center"
GATE = "test_help_center.py::test_relevance_has_not_got_worse"


@pytest.fixture
def service(project):
    """A copy of the example, with its committed baseline."""
    shutil.copytree(EXAMPLE, project.path, dirs_exist_ok=True, ignore=lambda *_: ["__pycache__"])
    return project


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_an_unchanged_index_passes_twenty_times_out_of_twenty(service):
    service.makepyfile(
        test_again="""
        import random, pytest
        from help_center import MAPPINGS, articles, search_body

        @pytest.mark.parametrize("run", range(20))
        def test_rebuilt(qpp_index, qpp_baseline, run):
            documents = random.Random(run).sample(articles(), 20)
            index = qpp_index(documents, MAPPINGS, {"number_of_shards": 1 + run % 3})
            result = qpp_baseline(
                "baseline.json", index=index, queries="queries.txt", search=search_body
            )
            assert result.verdict == "unchanged"
    """
    )
    service.runpytest_subprocess("test_again.py").assert_outcomes(passed=20)


def test_lost_stemming_fails_with_its_queries_until_it_is_accepted(service):
    baseline = service.path / "baseline.json"
    committed = baseline.read_bytes()
    edit(service.path / "help_center.py", '"english"', '"standard"')

    result = service.runpytest_subprocess(GATE)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*worse: *", "*vouchers*hits lost*", "*--qpp-update-baseline*"])
    assert baseline.read_bytes() == committed

    service.runpytest_subprocess(GATE, "--qpp-update-baseline").assert_outcomes(passed=1)
    service.runpytest_subprocess(GATE).assert_outcomes(passed=1)


class TestCalledDirectly:
    @pytest.fixture
    def check(self, qpp_baseline, qpp_index, tmp_path):
        index = qpp_index([{"text": "red tent"}, {"text": "red stove"}, {"text": "blue tent"}])

        def call(update=False, **changes):
            arguments = {"index": index, "queries": ["red", "tent"], "search": "text"} | changes
            return replace(qpp_baseline, update=update)(tmp_path / "new/base.json", **arguments)

        return call

    def test_a_missing_baseline_fails_and_is_not_written(self, check, tmp_path):
        with pytest.raises(AssertionError, match="no baseline"):
            check()
        assert not any(tmp_path.iterdir())

    def test_a_query_that_the_baseline_lacks_fails(self, check):
        check(update=True)
        with pytest.raises(AssertionError, match="'stove' is in only one"):
            check(queries=["red", "tent", "stove"])

    def test_other_results_fail_only_on_request(self, check):
        def boosted(text):
            match = {"must": {"match": {"text": text}}, "should": {"match": {"text": "blue"}}}
            return {"query": {"bool": match}, "from": 5, "size": 1}

        check(update=True)
        assert check(search=boosted).verdict == "changed"
        with pytest.raises(AssertionError, match="changed: "):
            check(search=boosted, fail_on="changed")

    @pytest.mark.parametrize("bad", [{"fail_on": "worst"}, {"search": {"query": {}}}])
    def test_a_bad_argument_is_named(self, check, bad):
        with pytest.raises(OptionError, match=next(iter(bad))):
            check(**bad)
