"""Pull requests against examples/help_center, and what the reviewer is shown."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples/help_center"
GATE = "test_help_center.py::test_relevance_has_not_got_worse"
FAULTS = {
    "reversed sort": (", reverse=True", ""),
    "page of one hit": ("PAGE_SIZE = 5", "PAGE_SIZE = 1"),
    "broken fallback": ('fuzziness="AUTO"', 'fuzziness="0"'),
    "wrong field": ('["title^2", "text"]', '["title^2", "body"]'),
}


@pytest.fixture
def service(project):
    """A copy of the example, with its committed baseline."""
    shutil.copytree(EXAMPLE, project.path, dirs_exist_ok=True, ignore=lambda *_: ["__pycache__"])
    return project


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def properties(path):
    return {
        each.get("name"): each.get("value") for each in ElementTree.parse(path).iter("property")
    }


@pytest.mark.parametrize("fault", FAULTS)
def test_a_harmful_change_fails(service, fault):
    edit(service.path / "help_center.py", *FAULTS[fault])
    result = service.runpytest_subprocess(GATE, "--junitxml=junit.xml")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*= search relevance =*", "baseline.json (*)", "worse: *"])
    assert properties(service.path / "junit.xml")["qpp_verdict"] == "worse"


@pytest.mark.parametrize("workers", ["0", "2"])
def test_added_synonyms_pass_and_the_reviewer_sees_the_verdict(service, workers):
    edit(service.path / "synonyms.txt", "coupon", "package, parcel\ncoupon")
    options = "--junitxml=junit.xml", "--qpp-markdown=out/comment.md", "-n", workers
    result = service.runpytest_subprocess(*options)
    result.assert_outcomes(passed=5)
    result.stdout.fnmatch_lines(["*= search relevance =*", "changed: *", "*package is late*"])
    assert properties(service.path / "junit.xml")["qpp_verdict"] == "changed"
    comment = (service.path / "out/comment.md").read_text()
    assert comment.startswith("### Search relevance: changed, in `baseline.json`")
    assert comment.count("`package is late`") == 1


def test_lost_stemming_fails_until_it_is_accepted_which_shows_the_loss(service):
    baseline = service.path / "baseline.json"
    committed = baseline.read_bytes()
    service.runpytest_subprocess(GATE).stdout.fnmatch_lines(["unchanged: *", "*1 passed*"])
    edit(service.path / "help_center.py", ', "porter_stem"', "")

    result = service.runpytest_subprocess(GATE)
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*worse: *", "*hits lost*", "*--qpp-update-baseline*"])
    assert baseline.read_bytes() == committed

    result = service.runpytest_subprocess(GATE, "--qpp-update-baseline")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["worse: *The baseline now holds these results.", "*hits lost*"])
    service.runpytest_subprocess(GATE).assert_outcomes(passed=1)
