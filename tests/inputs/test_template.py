import json

import pytest

from qpp_search import InputError
from qpp_search.inputs.template import Template

AWKWARD = 'a "b" {c} \\1 \\g<0> {{query}} %SearchText% "}}, "size": 9'


def test_fields():
    assert Template.for_fields(["text"]).body("a", 5) == {
        "query": {"match": {"text": "a"}},
        "size": 5,
    }
    several = Template.for_fields(["title^2", "text"])
    assert several.body("a")["query"] == {
        "multi_match": {"query": "a", "fields": ["title^2", "text"]}
    }
    assert several.fields == ("title", "text")


@pytest.mark.parametrize(
    "text",
    [
        '{"query": {"match": {"text": "{{query}}"}}, "from": 20, "size": 99}\n',
        'GET /docs/_search\n{\n"query": {"match": {"text": "{{ Query }}"}}}\n',
        '{"match": {"text": "#$query##"}}\n',
        '{"match": {"text": "{{queryText}}"}}\n',
        json.dumps({"name": "x", "query": '{"query": {"match": {"text": "%SearchText%"}}}'}),
    ],
)
def test_the_text_stays_text(read_each_way, text):
    body = read_each_way(Template.read, text).body(AWKWARD, 3)
    assert body == {"query": {"match": {"text": AWKWARD}}, "size": 3}


def test_query_string_syntax_in_the_text_is_only_text(write, client, make_index):
    index = make_index([{"_id": "1", "text": "wing"}, {"_id": "2", "text": "heat", "tag": "x"}])
    template = Template.read(write('{"query_string": {"query": "text:({{query}})"}}'))
    for text in ['"wing', "wing AND (", "wing) tag:x (", "NOT wing", "-wing /[ \\", "<wing>= *"]:
        hits = client.search(index=index, body=template.body(text))["hits"]["hits"]
        assert [hit["_id"] for hit in hits] == ["1"], text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"query": {"match_all": {}}}', "no placeholder"),
        ('{"query": {"match": {"text": {{query}} }}}', "in quotes"),
        ('{"query":\n{"match": }}', "line 2: this is not valid JSON"),
        ('{"match": {"text": {"query": "{{query}}", "analyzer": "{{lang}}"}}}', "{{lang}} a value"),
        ('["{{query}}"]', "a JSON object"),
        ('{"query": {"script": {"script": {"source": "x == \'{{query}}\'"}}}}', "as code"),
        pytest.param('{"a":' * 101 + '"{{query}}"' + "}" * 101, "100 levels", id="deep"),
        pytest.param("[" * 100_000, "nested too deeply", id="deeper"),
    ],
)
def test_a_bad_template_names_the_cause(write, text, cause):
    with pytest.raises(InputError, match=cause):
        Template.read(write(text))
