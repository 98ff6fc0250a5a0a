import pytest

import qpp_search
from tests.support.command_line import printed_json, refusal, run

DOCUMENTS = [
    {"_id": "007", "title": "Flutter", "text": "wing flutter at speed"},
    {"_id": "b", "title": "Loads", "text": "wing \x1b[2J[bold]loads\nin gusts and storms"},
    {"_id": "c", "title": "Wing", "text": "heat in a slab"},
]


@pytest.fixture
def index(make_index):
    return make_index(DOCUMENTS)


@pytest.fixture
def search(engine_url, index):
    return "search", "--url", engine_url, "--index", index


def test_json_is_the_wrapped_clients_response(search, client, index):
    printed = printed_json(*search, "--field", "text", "wing", "flutter")
    with qpp_search.wrap(client, deadline=None) as wrapped:
        response = wrapped.search(index=index, body={"query": {"match": {"text": "wing flutter"}}})
    assert printed["hits"] == response["hits"]
    assert printed["qpp"] | {"took_ms": 0} == response["qpp"] | {"took_ms": 0}
    assert printed["qpp"]["status"] == "ok"


def test_hits_are_shown_as_text(search):
    lines = run(*search, "--field", "text", "--predictors", "sigma@5", "wing").stdout.splitlines()
    assert lines[1].endswith("007  wing flutter at speed")
    assert lines[2].endswith("wing  [2J[bold]loads in gusts and storms")
    assert lines[4].startswith("difficulty")
    assert lines[-1].startswith("sigma@5")


def test_no_hits_is_hard(search):
    output = run(*search, "--field", "text", "zebra").stdout
    assert "No hits." in output
    assert "1 (hard)" in output


def test_several_fields_or_a_template(search, tmp_path):
    template = tmp_path / "t.json"
    template.write_text('{"query": {"match": {"title": "{{query}}"}}}')
    for words in (["--field", "title^9,text"], ["--template", template]):
        hits = printed_json(*search, *words, "--size", 1, '"wing"}')["hits"]["hits"]
        assert [hit["_id"] for hit in hits] == ["c"]


def test_mistakes_are_named(search, index, tmp_path):
    template = tmp_path / "t.json"
    template.write_text('{"query": {"mach": {"title": "{{query}}"}}}')
    for words, cause in [
        (["--field", "Text"], "has no field 'Text'; did you mean 'text'?"),
        (["--field", "body"], "its text fields: text, title"),
        (["--field", "text", "--index", index + "x"], "does not exist"),
        (["--field", "text", "--index", index + "x*"], "no open index matches"),
        (["--field", "text", "--predictors", "nqcc"], "did you mean 'nqc'"),
        (["--field", "text", "--profile", tmp_path / "none.json"], "none.json"),
        (["--template", template], "unknown query [mach]"),
        ([], "either --field or --template"),
    ]:
        assert cause in refusal(*search, *words, "wing")
