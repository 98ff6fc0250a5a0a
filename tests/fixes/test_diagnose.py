"""`qpp-search diagnose`, on logs of real searches and on lists."""

import json

import pytest

import qpp_search
from tests.support.command_line import printed_json, refusal, run
from tests.support.shop import OFF_TOPIC, TEXT, both, match

DEAR = {"range": {"price": {"gte": 500}}}
PLANTED = {
    "enamel whistlign teapot": "typo",
    "micro wave oven": "typo",
    "folding crib": "synonym",
    "walnut television cabinet": "synonym",
    OFF_TOPIC: "missing_content",
    "kayak": "missing_content",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def where(engine_url, store):
    return "--url", engine_url, "--index", store


@pytest.fixture
def log_of(client, store, folder):
    def log_of(queries):
        with qpp_search.wrap(client, log=folder / "log.jsonl", deadline=None) as wrapped:
            for query in queries:
                wrapped.search(index=store, body={"query": query})
        return folder / "log.jsonl"

    return log_of


def findings(*words):
    return {each["text"]: each for each in printed_json("diagnose", *words)["diagnosis"]["queries"]}


def titles(hits):
    return [hit["title"] for hit in hits]


def test_a_log_gets_one_cause_for_each_query_and_the_causes_are_ranked(log_of, where, folder):
    queries = [match("title", text, operator="and") for text in [*PLANTED, TEXT, "folding cot"]]
    queries += [both(must=match("title", "samovar"), filter=DEAR)] * 5
    queries += [match("title", "samovr ann@example.org")]
    words = log_of(queries), *where, "--field", "title"
    found = printed_json("diagnose", *words, "-o", "page.html", "--synonyms", "synonyms.txt")
    diagnosis = found["diagnosis"]
    by_text = {each["text"]: each for each in diagnosis["queries"]}
    assert {text: each["cause"] for text, each in by_text.items()} == PLANTED | {
        "samovar": "filter"
    }
    assert diagnosis["causes"][0] == {"cause": "filter", "searches": 5, "queries": 1}
    assert diagnosis["masked"] == 1
    emptied, typo = by_text["samovar"], by_text["enamel whistlign teapot"]
    assert (emptied["filters"], emptied["before"], titles(emptied["after"])) == (
        ["price"],
        [],
        ["Samovar"],
    )
    assert (typo["fix"], titles(typo["after"])[0]) == (TEXT, "Enamel whistling teapot")
    page = (folder / "page.html").read_text(encoding="utf-8")
    assert "Enamel whistling teapot" in page
    assert "example.org" not in page


def test_the_synonyms_work_in_the_engine(log_of, where, folder, make_index, client):
    log = log_of(match("title", text) for text in [*PLANTED, "folding cot"])
    assert run("diagnose", log, *where, "--field", "title", "--synonyms", "new.txt").exit_code == 0
    lines = (folder / "new.txt").read_text(encoding="utf-8").splitlines()
    assert {line for line in lines if line[:1].isalpha()} == {
        "crib => crib, cot",
        "television => television, tv",
    }
    body = {
        "tokenizer": "standard",
        "filter": [{"type": "synonym_graph", "synonyms": lines}],
        "text": "crib",
    }
    assert {token["token"] for token in client.indices.analyze(body=body)["tokens"]} == {
        "crib",
        "cot",
    }


def test_a_filter_is_not_blamed_for_a_product_that_does_not_exist(log_of, where):
    query = both(
        must=match("title", "velvet samovar", operator="and"), filter=match("status", "published")
    )
    found = findings(log_of([query]), *where, "--field", "title")
    assert found["velvet samovar"]["cause"] == "missing_content"


def test_a_word_in_a_field_that_is_not_searched_names_that_field(log_of, where):
    found = findings(
        log_of(match("title", t) for t in ("millbrook", "HW-7001")), *where, "--field", "title"
    )
    assert {each["cause"] for each in found.values()} == {"ranking"}
    assert "field brand" in found["millbrook"]["action"]
    assert "field sku" in found["HW-7001"]["action"]


def by_price(text):
    """It buries the one good hit under dearer products that share a word with it."""
    score = {"field_value_factor": {"field": "price"}, "boost_mode": "replace"}
    return {"function_score": {"query": match("title", text), **score}}


@pytest.mark.parametrize("how", ["--field", "--template"])
def test_a_buried_hit_is_a_ranking_problem(log_of, where, folder, how):
    (folder / "search.json").write_text(json.dumps({"query": by_price("{{query}}")}))
    text = "walnut tv cabinet"
    found = findings(
        log_of([by_price(text)]), *where, how, "title" if how == "--field" else "search.json"
    )
    assert found[text]["cause"] == "ranking"
    assert (
        titles(found[text]["after"])[0] == "Walnut tv cabinet" not in titles(found[text]["before"])
    )
    assert all(titles(found[text]["before"]))


def test_a_query_that_the_application_now_serves_well_needs_nothing(log_of, where, folder):
    (folder / "search.json").write_text(json.dumps({"query": match("title", "{{query}}")}))
    found = findings(log_of([by_price("walnut tv cabinet")]), *where, "--template", "search.json")
    assert [each["cause"] for each in found.values()] == ["none"]


@pytest.mark.parametrize(
    "content",
    [
        "Samovr\nkayak\nSamovr\nfolding cot\n",
        "\ufeffSamovr\r\nkayak\r\n\r\nSamovr\r\nfolding cot",
        "id;query\n1;Samovr\n2;kayak\n3;Samovr\n4;folding cot\n",
    ],
    ids=["plain", "windows", "table"],
)
def test_a_list_counts_its_repeats(where, folder, content):
    (folder / "queries.txt").write_text(content, encoding="utf-8", newline="")
    found = findings("queries.txt", *where, "--field", "title", "--title", "sku")
    assert [(text, each["cause"], each["searches"]) for text, each in found.items()] == [
        ("Samovr", "typo", 2),
        ("kayak", "missing_content", 1),
    ]
    assert titles(found["Samovr"]["after"]) == ["HW-7001"]


def test_the_terminal_says_what_to_do_and_what_was_left_out(where, folder):
    too_long = " ".join(f"w{n}" for n in range(1500))
    (folder / "queries.txt").write_text(f"samovr\nsamovr\n{too_long}\nkayak\n")
    result = run("diagnose", "queries.txt", *where, "--field", "title", "--top", "2")
    assert result.exit_code == 0, result.output
    assert "Correct it to “samovar”." in result.stdout
    for note in ("commonest 2 of 3", "1 query got no verdict", "holds text from your documents"):
        assert note in result.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent.txt"], "does not exist"),
        (["empty.txt"], "is empty"),
        (["queries.txt", "log.jsonl"], "files of one kind"),
        (["queries.txt", "--synonyms", "queries.txt"], "would overwrite an input"),
        (["queries.txt", "--title", "titel"], "no field 'titel'"),
    ],
)
def test_a_failure_is_one_sentence_and_leaves_files_whole(log_of, where, folder, words, cause):
    log_of([match("title", "samovr")])
    for name, text in {"queries.txt": "samovr\n", "empty.txt": "", "report.html": "old"}.items():
        (folder / name).write_text(text)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert cause in refusal("diagnose", *words, *where, "--field", "title")
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_private_text_in_a_list_is_skipped(where, folder):
    (folder / "queries.txt").write_text("samovr\ncard 4111 1111 1111 1111\nann@example.org\n")
    found = printed_json("diagnose", "queries.txt", *where, "--field", "title")
    assert found["diagnosis"]["masked"] == 2
    assert [query["text"] for query in found["queries"]] == ["samovr"]


def test_a_log_without_texts_says_so(log_of, where):
    log = log_of([match("title", "samovr")])
    log.write_text(json.dumps(json.loads(log.read_text()) | {"user_query": None}))
    assert "has the query's text" in refusal("diagnose", log, *where, "--field", "title")


def test_ubi_is_not_told_of_these_searches(proxy, store, folder):
    body = {"query": match("title", "{{query}}"), "ext": {"ubi": {"user_query": "{{query}}"}}}
    (folder / "search.json").write_text(json.dumps(body))
    (folder / "queries.txt").write_text("samovr\n")
    where = "--url", proxy.url, "--index", store, "--template", "search.json"
    assert findings("queries.txt", *where)["samovr"]["cause"] == "typo"
    assert not any(b'"ubi"' in seen.body for seen in proxy.seen)
