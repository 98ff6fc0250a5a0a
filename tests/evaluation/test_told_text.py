"""The commands know each query's text, even where the search's body does not show it."""

import json
from pathlib import Path

import qpp_search
from qpp_search._evaluation.runner import QueryRunner
from qpp_search._model.profile import load_profile
from qpp_search.inputs.template import Template
from tests.support.command_line import run
from tests.support.shop import TEXT, both, match, products
from tests.support.texts import same_values, values

SOURCE = {"query": both(must=match("title", "{{query}}"), should=match("about", "gift box"))}


def test_a_query_is_read_as_wrap_reads_it_when_told(client, make_index):
    index, template = make_index(products()), Template(SOURCE)
    texts = {"1": TEXT, "2": "copper mortgage", "3": TEXT}
    found = dict(QueryRunner(client, index, template).run(texts, 10))
    with qpp_search.wrap(client, deadline=None) as wrapped:
        untold = wrapped.search(index=index, body=template.body(TEXT))
        assert untold["qpp"]["reason"]["code"] == "ambiguous_text"
        for name, text in texts.items():
            with qpp_search.context(user_query=text):
                told = wrapped.search(index=index, body=template.body(text))
            assert (found[name].text, found[name].block["status"]) == (text, "ok")
            assert values({"qpp": found[name].block}) == same_values(told)


def test_calibrate_takes_such_a_template(engine_url, make_index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("search.json").write_text(json.dumps(SOURCE))
    Path("queries.txt").write_text("\n".join(sorted({p["title"] for p in products(70)})))
    target = "--url", engine_url, "--index", make_index(products()), "--template", "search.json"
    result = run("calibrate", *target, "--queries", "queries.txt", "-o", "profile.json")
    assert result.exit_code == 0, result.output
    assert load_profile("profile.json").fields == ("title",)
