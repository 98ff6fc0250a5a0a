"""`qpp-search baseline` and `qpp-search compare`, and the file between them."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from qpp_search._cli.main import main
from qpp_search.errors import InputError
from qpp_search.regression import Baseline
from tests.support.gate_corpus import ANSWERS, DOCUMENTS, QUERIES, mappings

VERSION_1 = Path(__file__).with_name("baseline-1.json")


@pytest.fixture
def run(engine_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("queries.txt").write_text("\n".join(QUERIES))

    def run(command, index, *more, fields="title,text"):
        own = ["--queries", "queries.txt"] if command == "baseline" else ["baseline.json"]
        target = ["--url", engine_url, "--index", index, "--field", fields]
        return CliRunner().invoke(main, [command, *own, *target, *more])

    return run


@pytest.fixture
def index(make_index, run):
    name = make_index(DOCUMENTS, mappings())
    assert run("baseline", name).exit_code == 0
    return name


def test_exit_codes(run, index, make_index):
    added = make_index([*DOCUMENTS, {"text": "Students get a discount."}], mappings())
    broken = make_index(DOCUMENTS, mappings("standard"))
    for name, verdict, codes in [
        (index, "unchanged", [0, 0]),
        (added, "changed", [0, 1]),
        (broken, "worse", [1, 1]),
    ]:
        usual, strict = run("compare", name, "--json"), run("compare", name, "--fail-on", "changed")
        assert json.loads(usual.stdout)["verdict"] == verdict
        assert strict.stdout.startswith(f"{verdict}: ")
        assert [usual.exit_code, strict.exit_code] == codes


def test_the_file_is_the_same_however_the_index_and_queries_are_ordered(run, index, make_index):
    first = Path("baseline.json").read_bytes()
    Path("queries.txt").write_text("\n".join(reversed(QUERIES)))
    run("baseline", make_index(DOCUMENTS[::-1], mappings(), {"number_of_shards": 3}))
    assert Path("baseline.json").read_bytes() == first


def test_the_file_holds_no_word_of_a_document_but_those_of_the_queries(index):
    content = json.loads(Path("baseline.json").read_text())
    for query in content["queries"]:
        assert query.pop("id") == query["text"]
        assert set(query.pop("unmatched")) <= set(query.pop("text").split())
        assert all(re.fullmatch("[0-9a-f]{4}", hit.pop("digest")) for hit in query["hits"])
    assert set(re.findall("[a-z_]+", json.dumps(content).lower())) - {"tied", "true"} == {
        *("format", "qpp", "search", "baseline", "version", "sample", "fields", "text", "title"),
        *("documents", "mean_length", "queries", "hits", "id", "matches", "frequencies"),
    }


def test_version_1_still_means_what_it_did(run, index):
    old, new = Baseline.load(VERSION_1), Baseline.load("baseline.json")
    assert (old.sample, old.entries) == (new.sample, new.entries)
    Path("baseline.json").write_bytes(
        b"\xef\xbb\xbf" + VERSION_1.read_bytes().replace(b"\n", b"\r\n")
    )
    assert run("compare", index).stdout.startswith("unchanged")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 3', "version '3'"),
        ('"format"', '"other"', "is not a baseline"),
        ('  "sample"', '<<<<<<< HEAD\n  "sample"', "line 4: this is not valid JSON"),
        ('"text": "discount code"', '"text": "discount"', "do not fit the query 'discount'"),
        ('"id": "discount code"', '"id": "courier scans"', "the same id"),
        ('"documents": 20', '"documents": 0', "is damaged"),
        ('"matches": [', '"matches": [NaN, ', "is damaged"),
        ('"hits": [', '"hits": ' + "[" * 100_000, "nested too deeply"),
    ],
    ids=range(8),
)
def test_a_damaged_file_is_named(tmp_path, old, new, message):
    path = tmp_path / "baseline.json"
    path.write_text(VERSION_1.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        Baseline.load(path)


def test_bad_input_gives_code_2_and_leaves_the_file_whole(run, index):
    before = Path("baseline.json").read_bytes()
    Path("qrels.txt").write_text("other 0 001 1\n")
    for result, message in [
        (run("baseline", "regression-absent"), "does not exist"),
        (run("baseline", index, "-o", "queries.txt"), "would overwrite"),
        (run("compare", index, fields="txet"), "did you mean 'text'"),
        (run("compare", index, "--json", "--markdown"), "only one of"),
        (run("compare", index, "--metric", "P@5"), "needs --qrels"),
        (run("compare", index, "--qrels", "qrels.txt"), "no query has judgments"),
        (run("compare", index, "--qrels", "qrels.txt", "--metric", "AP"), "at most 10"),
    ]:
        assert (result.exit_code, result.stdout) == (2, "")
        assert message in result.stderr
        assert result.stderr.count("\n") == 1
    assert Path("baseline.json").read_bytes() == before


def test_the_true_metric_is_in_every_format(run, index, make_index):
    rows = [f"{query},{answer},1" for query, answer in ANSWERS.items()]
    Path("qrels.csv").write_text("\n".join(["query,docid,rating", *rows]))
    options = make_index(DOCUMENTS[:12], mappings()), "--qrels", "qrels.csv", "--metric", "R@10"
    for style in ([], ["--markdown"]):
        output = run("compare", *options, *style).stdout
        assert "R@10 went from 1.000 to 0.667" in output
        assert re.search("discount code.*1.00 to 0.00|1.00 to 0.00.*discount code", output)
    assert json.loads(run("compare", *options, "--json").stdout)["metric"]["before"] == 1


def test_a_query_stays_text(run, index, make_index):
    texts = [
        "refund | `a` <b>c</b> [d](e) @team",
        "``` refund # heading \\",
        "refund \x1b[2J[bold]x[/]\u202e",
        '"refund" {{query}} 退款',
    ]
    Path("queries.txt").write_text(json.dumps(texts))
    run("baseline", index)
    assert sorted(Baseline.load("baseline.json").queries.values()) == sorted(texts)
    empty = make_index([], mappings())
    table = run("compare", empty).stdout
    assert all(line.isprintable() for line in table.split("\n"))
    assert "[bold]x[/]" in table
    blocks = MarkdownIt().parse(run("compare", empty, "--markdown").stdout)
    spans = [span for block in blocks for span in block.children or ()]
    assert {span.type for span in spans} == {"text", "softbreak", "code_inline"}
    assert set(texts[:2]) <= {span.content for span in spans if span.type == "code_inline"}
