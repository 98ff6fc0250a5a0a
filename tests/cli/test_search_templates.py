"""The engine's mustache templates, stored or inline, wherever a template is taken."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from qpp_search import InputError, OptionError
from qpp_search.inputs.template import Template
from qpp_search.regression import compare, record
from tests.support.command_line import printed_json, refusal, run
from tests.support.gate_corpus import ANSWERS, DOCUMENTS, QUERIES, mappings
from tests.support.proxy import Proxy

MATCH = '{"query": {"match": {"text": "{{words}}"}}}'
TITLES = MATCH.replace('"text"', '"title"')
PARAMS = {"words": "{{query}}"}


@pytest.fixture
def index(make_index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_index(DOCUMENTS, mappings())


@pytest.fixture
def store(client, index):
    """Stores a script under the index's name, which no other test has."""

    def put(source, lang="mustache"):
        client.put_script(id=index, body={"script": {"lang": lang, "source": source}})
        return index

    yield put
    client.delete_script(id=index, ignore=404)


@pytest.fixture
def target(engine_url, index):
    return "--url", engine_url, "--index", index, "--template"


def written(request):
    Path("t.json").write_text("GET /docs/_search/template\n" + json.dumps(request, indent=2))
    return "t.json"


def found(*words):
    return [hit["_id"] for hit in printed_json("search", *words)["hits"]["hits"]]


@pytest.mark.parametrize("text", ["password parcel", 'card "}} \\ {{words}} {{#a}}'])
def test_each_form_finds_what_the_engine_finds(target, store, client, index, text):
    name = store(MATCH)
    own = client.search_template(index=index, body={"id": name, "params": {"words": text}})
    expected = [hit["_id"] for hit in own["hits"]["hits"]]
    assert len(expected) > 1
    assert found(*target, name, text) == expected
    for request in [{"id": name}, {"source": MATCH}, {"source": json.loads(MATCH)}]:
        assert found(*target, written(request | {"params": PARAMS}), text) == expected


@pytest.mark.parametrize(
    ("parameter", "source"),
    [
        (
            "words",
            '{"from": {{from}}, "size": {{size}}, "query": {"match": {"text": "{{words}}"}}}',
        ),
        ("words", '{"query": {"match": {"{{f}}{{^f}}text{{/f}}": "{{{words}}}"}}}'),
        ("words", MATCH[:-1] + '{{#by}}, "sort": {{#toJson}}by{{/toJson}}{{/by}} }'),
        ("a.words", MATCH.replace("words", "a.words")),
        ("queryString", MATCH.replace("{{words}}", "{{queryString}} {{more}}")),
        ("q", '{"query": { {{#q}}"match": {"text": "{{q}}"}{{/q}}{{^q}}"match_all": {}{{/q}} }}'),
    ],
)
def test_the_parameter_for_the_text_is_found(target, store, parameter, source):
    result = run("search", *target, store(source), "--json", "bluetooth")
    assert f"takes the text as {parameter!r}" in result.stderr
    assert ("no value for more" in result.stderr) == ("{{more}}" in source)
    assert [hit["_id"] for hit in json.loads(result.stdout)["hits"]["hits"]] == ["011"]


def test_a_file_comes_before_a_stored_template_and_a_folder_does_not(target, store):
    path = Path(store(MATCH))
    path.write_text(TITLES.replace("words", "query"))
    assert found(*target, path, "bluetooth") == []
    path.unlink()
    path.mkdir()
    assert found(*target, path, "bluetooth") == ["011"]


def test_a_name_that_will_not_do_shows_the_file_to_write(target, store):
    for source, cause, params in [
        (MATCH.replace("{{words}}", "{{a}} {{b}}"), "(it has a, b)", '"PARAMETER": "{{query}}"'),
        ('{"query": {"match_all": {}}}', "(it has none)", '"PARAMETER": "{{query}}"'),
        (
            '{"query": {"match": {"text": "{{q}}"}}, "sort": {{#toJson}}by{{/toJson}} }',
            "not render to a JSON object",
            '"q": "{{query}}", "by": "VALUE"',
        ),
    ]:
        name = store(source)
        line = refusal("search", *target, name, "card")
        assert cause in line
        assert f'{{"id": "{name}", "params": {{{params}}}}}' in line


@pytest.mark.parametrize("name", ["tempalte.json", "no/such file?.json", "caf\udce9", "x" * 300])
def test_a_mistyped_name_mentions_both_possibilities(target, name):
    line = refusal("search", *target, name, "card")
    assert "there is no file" in line
    assert "no stored template" in line


def test_another_kind_of_script_is_named(target, store):
    assert "painless, not mustache" in refusal("search", *target, store("1", "painless"), "card")


def test_a_bad_request_names_the_cause(target):
    script = {"query": {"script": {"script": {"source": "'{{words}}' == ''"}}}}
    for request, cause in [
        ({"id": "qpp-search-none"}, "'qpp-search-none' does not exist"),
        ({"source": '{"size": {{n}} }'}, "not render to a JSON object"),
        ({"source": '["{{words}}"]'}, "not render to a JSON object"),
        ({"source": "{{#words}}"}, "Failed to close 'words' tag"),
        ({"source": MATCH, "params": {"words": "card"}}, "params has no placeholder"),
        ({"source": MATCH, "params": None}, "params has no placeholder"),
        ({"source": MATCH, "params": {"wrods": "{{query}}"}}, "fills no value"),
        ({"source": MATCH, "parms": {}}, "unknown field [parms]"),
        ({"source": MATCH.replace("text", "txet")}, "did you mean 'text'?"),
        ({"source": script}, "as code"),
        ({}, "template is missing"),
    ]:
        assert cause in refusal("search", *target, written({"params": PARAMS} | request), "card")


def test_refused_permissions(engine_url, index, store):
    name = store(MATCH)
    file = written({"id": name, "params": PARAMS})
    with Proxy(engine_url) as proxy:
        words = "--url", proxy.url, "--index", index, "card", "--template"
        proxy.rule = lambda seen: 403 if seen.endpoint == "_scripts" else None
        line = refusal("search", *words, name)
        assert all(part in line for part in ("no file", "denied permission", f'{{"id": "{name}"'))
        assert found(*words, file)
        proxy.rule = lambda seen: 403 if seen.endpoint == "_render" else None
        assert "denied permission" in refusal("search", *words, file)


def test_a_list_of_queries_renders_once(engine_url, index, store):
    Path("queries.tsv").write_text("".join(f"{n}\t{text}\n" for text, n in ANSWERS.items()))
    Path("qrels.txt").write_text("".join(f"{n} 0 {n} 1\n" for n in ANSWERS.values()))
    words = "evaluate", "--index", index, "--queries", "queries.tsv", "--qrels", "qrels.txt"
    with Proxy(engine_url) as proxy:
        stored = printed_json(*words, "--url", proxy.url, "--template", store(MATCH))
    assert stored == printed_json(*words, "--url", engine_url, "--field", "text")
    assert [seen.endpoint for seen in proxy.seen].count("_render") == 1


def test_compare_sees_the_stored_template_as_it_is_now(target, store):
    Path("queries.txt").write_text("\n".join(QUERIES))
    name = store(MATCH)
    printed_json("baseline", *target, name, "--queries", "queries.txt")
    assert printed_json("compare", "baseline.json", *target, name)["verdict"] == "unchanged"
    store(TITLES)
    for template in (name, written({"id": name, "params": PARAMS})):
        result = run("compare", "baseline.json", *target, template)
        assert (result.exit_code, result.stdout[:5]) == (1, "worse")


def test_the_gate_in_python_renders_on_every_run(client, index, store):
    request = {"id": store(MATCH), "params": PARAMS}
    template = Template(request)
    baseline = record(client, index, QUERIES, template)
    store(TITLES)
    assert compare(baseline, client, index, template).verdict == "worse"
    with pytest.raises(InputError, match=r"rendered\(client\)"):
        template.body("card")
    with pytest.raises(OptionError, match="must be a Template"):
        record(client, index, QUERIES, request)


def test_the_elasticsearch_client_renders_too(engine_url):
    elasticsearch = pytest.importorskip("elasticsearch")
    with Proxy(engine_url) as proxy, elasticsearch.Elasticsearch(proxy.url) as client:
        template = Template({"source": MATCH, "params": PARAMS}).rendered(client)
        assert template.body("card")["query"] == {"match": {"text": "card"}}
        for request, cause in [({"id": "qpp-search-none"}, "not exist"), ({"source": "x"}, "JSON")]:
            with pytest.raises(InputError, match=cause):
                Template(request | {"params": PARAMS}).rendered(client)


@pytest.mark.parametrize("as_function", [False, True])
def test_the_fixture_takes_a_request(qpp_baseline, index, store, tmp_path, as_function):
    def request(text):
        return {"id": index, "params": {"words": text}}

    search = request if as_function else request("{{query}}")
    arguments = {"path": tmp_path / "b.json", "index": index, "queries": QUERIES, "search": search}
    store(MATCH)
    assert replace(qpp_baseline, update=True)(**arguments).verdict == "unchanged"
    store(TITLES)
    with pytest.raises(AssertionError, match="worse: "):
        replace(qpp_baseline, update=False)(**arguments)
