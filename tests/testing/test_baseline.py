import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from qpp_search import OptionError

EXAMPLE = Path(__file__).parents[2] / "examples/help_center"
RELEASED = """
    import json, pathlib, random, pytest

    ENGLISH = {"type": "text", "analyzer": "english"}

    def search_body(text):
        return {"size": 3, "query": {"multi_match": {"query": text, "fields": ["title^2", "text"]}}}

    @pytest.mark.parametrize("run", range(20))
    def test_rebuilt(qpp_index, qpp_baseline, run):
        articles = map(json.loads, pathlib.Path("articles.jsonl").read_text().splitlines())
        documents = random.Random(run).sample(list(articles), 20)
        mappings = {"properties": {"title": ENGLISH, "text": ENGLISH}}
        index = qpp_index(documents, mappings, {"number_of_shards": 1 + run % 3})
        entries = json.loads(pathlib.Path("baseline-1.json").read_text())["queries"]
        queries = [entry["text"] for entry in entries]
        result = qpp_baseline("baseline-1.json", index=index, queries=queries, search=search_body)
        assert result.verdict == "unchanged"
"""


def test_a_released_baseline_passes_twenty_rebuilds_and_asks_to_be_recorded_again(project):
    """Version 0.1.0 recorded it. That held ten hits, though the body asks for three."""
    for path in (EXAMPLE / "articles.jsonl", Path(__file__).with_name("baseline-1.json")):
        shutil.copy(path, project.path)
    project.makepyfile(RELEASED)
    result = project.runpytest_subprocess()
    result.assert_outcomes(passed=20)
    result.stdout.fnmatch_lines(["*Record it again, so that the gate sees the page*"])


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
            return {"query": {"bool": match}}

        check(update=True)
        assert check(search=boosted).verdict == "changed"
        with pytest.raises(AssertionError, match="changed: "):
            check(search=boosted, fail_on="changed")

    def test_judgments_decide(self, check, tmp_path):
        def shown(text):
            return {"red": ["1", "2"], "tent": ["1", "3"]}[text]

        check(update=True, search=lambda text: shown(text)[::-1])
        (tmp_path / "qrels.txt").write_text("red 0 2 1\ntent 0 3 1\n")
        assert check(search=shown).verdict == "changed"
        for judgments in ({"red": {"2": 1}, "tent": {"3": 1}}, tmp_path / "qrels.txt"):
            with pytest.raises(AssertionError, match="worse: nDCG@10 fell"):
                check(search=shown, judgments=judgments)

    def test_an_update_of_an_old_baseline_shows_a_cut_page(self, check, tmp_path, request):
        def one_hit(text):
            return {"query": {"match": {"text": text}}, "size": 1}

        check(update=True)
        file = tmp_path / "new/base.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | {"version": 1}))
        check(update=True, search=one_hit)
        assert dict(request.node.user_properties)["qpp_verdict"] == "worse"

    def test_a_damaged_baseline_can_be_recorded_again(self, check, tmp_path, request):
        check(update=True)
        (tmp_path / "new/base.json").write_text("<<<<<<< HEAD")
        assert check(update=True).verdict == "unchanged"
        reasons = [value for name, value in request.node.user_properties if name == "qpp_reason"]
        assert [("is new" in r, "cannot be compared" in r) for r in reasons] == [(1, 0), (0, 1)]

    @pytest.mark.parametrize("bad", [{"fail_on": "worst"}, {"search": {"query": {}}}])
    def test_a_bad_argument_is_named(self, check, bad):
        with pytest.raises(OptionError, match=next(iter(bad))):
            check(**bad)
