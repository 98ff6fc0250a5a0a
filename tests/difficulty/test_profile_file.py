import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import qpp_search
from qpp_search._model.features.group import Feature, FeatureGroup
from qpp_search._model.profile import BUILTIN, builtin_profile, load_profile
from qpp_search._model.views import GROUPS, VIEWS
from qpp_search._training.calibration import calibrate
from qpp_search._training.examples import Example
from qpp_search.errors import ProfileError
from qpp_search.predictors._evidence import Documents, Evidence, QueryWords, TermMatch
from tests.support import texts


def edited(change):
    profile = json.loads(BUILTIN.read_text())
    change(profile)
    return json.dumps(profile).encode()


DAMAGED = {
    "empty": b"",
    "cut short": BUILTIN.read_bytes()[:5000],
    "a pickle": b"\x80\x04\x95\xff",
    "another JSON file": b'{"name": "package"}',
    "a list": b"[1]",
    "deep": b'{"format": 1, "x": ' + b"[" * 100_000,
    "huge": b" " * 6_000_000,
    "no models": edited(lambda p: p["models"].clear()),
    "a lost weight": edited(lambda p: p["models"]["full"]["quality"].pop()),
    "not a number": edited(lambda p: p["models"]["full"].update(center=[float("nan")])),
    "a zero scale": edited(lambda p: p["models"]["page"].update(scale=[0] * 10)),
    "an unsorted reference": edited(lambda p: p["models"]["full"]["reference"].reverse()),
    "an unknown view": edited(
        lambda p: p["models"].update(other=p["models"]["full"] | {"groups": []})
    ),
    "a threshold of 2": edited(lambda p: p.update(threshold=2)),
    "a backward range": edited(lambda p: p["ranges"]["phm1@10"].reverse()),
    "half of a range pair": edited(lambda p: p["ranges"].pop("phmvar@10")),
}


@pytest.mark.parametrize("kind", DAMAGED)
def test_a_damaged_profile_is_refused_by_name(tmp_path, kind):
    path = tmp_path / "mine.json"
    path.write_bytes(DAMAGED[kind])
    with pytest.raises(ProfileError, match=r"mine\.json is damaged"):
        load_profile(path)


def test_another_format_and_a_missing_file_are_named(tmp_path):
    path = tmp_path / "mine.json"
    with pytest.raises(ProfileError, match="No such file"):
        load_profile(path)
    path.write_text('{"format": 2, "models": "anything"}')
    with pytest.raises(ProfileError, match="format 2"):
        load_profile(path)


def test_a_profile_survives_an_editor(tmp_path):
    path = tmp_path / "mine.json"
    text = json.dumps(json.loads(BUILTIN.read_text()), indent=2)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_profile(path) == builtin_profile()


def test_the_builtin_profile_is_small_and_has_the_usual_ranges():
    assert BUILTIN.stat().st_size < 150_000
    for depth in (5, 10, 20, 50, 100):
        for name in ("phm1", "phmvar"):
            low, high = builtin_profile().ranges[f"{name}@{depth}"]
            assert 0 <= low < high <= 1


def test_a_profile_of_format_1_still_means_the_same():
    """If this fails, a feature or the waves changed, and users' profiles would be wrong."""
    cells = np.arange(60)
    documents = Documents(
        10, cells // 6, cells * 7 % 23, 1.0 + cells % 3, 1.0 + cells * 7 % 23 / 5, cells * np.nan
    )
    in_hits = np.array([[2, 1, 0]] * 3 + [[1, 0, 0]] * 7, dtype=float)
    frequencies = np.array([120.0, 9, 40])
    query = QueryWords(
        ["a", "b", "c"], np.ones(3), frequencies, frequencies * 2, 5000, 70_000, in_hits
    )
    evidence = Evidence(
        9 * np.arange(1, 101) ** -0.2,
        as_analysed=TermMatch(query, documents),
        content=TermMatch(query, documents),
        judge_scores=np.linspace(4, -6, 10),
    )
    verdict = load_profile(Path(__file__).with_name("format-1.json")).assess(evidence)
    assert verdict.difficulty == pytest.approx(0.5457849, abs=1e-6)


def test_a_profile_of_format_1_gives_the_verdicts_of_its_release(client, make_index):
    def judge(query, hits):
        return [4.0 - rank for rank in range(len(hits))]

    index = make_index(texts.documents(), texts.MAPPINGS)
    path = Path(__file__).with_name("format-1.json")
    with qpp_search.wrap(client, profile=path, judge=judge, deadline=None) as wrapped:
        bodies = map(texts.match, [*texts.QUERIES, "what is the thrust of a mortgage"])
        found = [wrapped.search(index=index, body=body)["qpp"]["difficulty"] for body in bodies]
    assert found == pytest.approx([0.404481, 0.371516, 0.346613, 0.413491, 0.497743], abs=1e-5)


def test_a_verdict_loads_no_heavy_library():
    code = (
        "import sys, numpy\n"
        "from qpp_search._model.profile import Evidence, builtin_profile\n"
        "builtin_profile().assess(Evidence(numpy.ones(3)))\n"
        "assert not {'sklearn', 'scipy.stats', 'torch'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_new_group_of_features_leaves_stored_profiles_as_they_are(tmp_path, monkeypatch):
    evidence = Evidence(9 * np.arange(1, 101) ** -0.2)
    before = builtin_profile().assess(evidence)
    (listing := tmp_path / "listing.json").write_bytes(builtin_profile().to_json())
    assert json.loads(listing.read_text())["models"]["scores"]["groups"] == ["shape"]

    last = FeatureGroup("scores", Feature("last", "The last score.", lambda scores: scores[-1]))
    monkeypatch.setitem(GROUPS, "new", last)
    monkeypatch.setitem(VIEWS, "scores", VIEWS["scores"]._replace(groups=("new", "shape")))
    for path in (BUILTIN, listing):  # the first lists no groups
        profile = load_profile(path)
        assert profile.assess(evidence) == before
        examples = [Example.of(Evidence(evidence.scores**n)) for n in np.linspace(0.5, 2, 30)]
        assert calibrate(profile, examples).profile.models["scores"].groups == ("shape",)


def test_a_profile_with_features_of_a_later_version_says_so(tmp_path):
    path = tmp_path / "mine.json"
    path.write_bytes(edited(lambda p: p["models"]["full"].update(groups=["shape", "newer"])))
    with pytest.raises(ProfileError, match=r"'newer'.*upgrade"):
        load_profile(path)
