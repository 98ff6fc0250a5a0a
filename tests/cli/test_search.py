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
    varying = {"took_ms": 0, "query_id": 0}
    assert printed["qpp"] | varying == response["qpp"] | varying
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


def test_a_template_must_search_some_field_that_exists(search, tmp_path):
    template = tmp_path / "t.json"
    body = '{"multi_match": {"query": "{{query}}", "fields": ["txet^2", "%s"]}}'
    template.write_text(body % "body")
    assert refusal(*search, "--template", template, "wing").endswith("did you mean 'text'?")
    template.write_text(body % "title")
    assert printed_json(*search, "--template", template, "wing")["hits"]["hits"][0]["_id"] == "c"


def test_hits_keep_their_ids_whatever_the_template_stores(search, tmp_path):
    template = tmp_path / "t.json"
    template.write_text('{"query": {"match": {"text": "{{query}}"}}, "stored_fields": "_none_"}')
    hits = printed_json(*search, "--template", template, "flutter")["hits"]["hits"]
    assert [hit["_id"] for hit in hits] == ["007"]


def test_a_query_may_look_like_an_option(search):
    assert "007" in run(*search, "--field", "text", "--", "--flutter").stdout


def test_a_path_in_the_url_and_a_new_index_are_named(engine_url, client, index):
    words = "search", "wing", "--field", "text", "--url"
    assert "check the path in --url" in refusal(*words, f"{engine_url}/{index}", "--index", index)
    client.indices.delete(index=index)
    client.indices.create(index=index)
    assert "has no fields yet" in refusal(*words, engine_url, "--index", index)
