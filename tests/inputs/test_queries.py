import pytest

from qpp_search import InputError
from qpp_search.inputs._queries import read_queries

WITH_IDS = {
    "tabs.tsv": "007\twing flutter\n7\tcafé, heat\n",
    "title.tsv": "My queries\n007\twing\xa0flutter\n7\tcafé, heat\n",
    "quoted.tsv": '"007"\t"wing flutter"\n"7"\t"café, heat"\n',
    "header.tsv": "Query\tQuery ID\tNotes\nwing flutter\t007\ncafé, heat\t7\tx\n",
    "commas.csv": '007,wing flutter\n7,"café, heat"\n',
    "semicolons.csv": "Export;\nQID;TEXT\n007;wing flutter\n;\n7;café, heat\n",
    "pipes.txt": "007 | wing flutter\n7 | café, heat\n",
    "beir.jsonl": '{"_id": "007", "text": "wing flutter"}\n{"_id": 7, "text": "café, heat"}\n',
    "mapping.json": '{\n"007": "wing flutter",\n"7": "café, heat"\n}\n',
    "topics.trec": "<top>\n<num> Number: 007\n<title> Topic: wing\nflutter\n<desc> no\n</top>\n"
    "<TOP><NUM>7</NUM><TITLE>café, heat</TITLE></TOP>\n",
    "topics.xml": '<?xml version="1.0"?>\n<topics><topic number="007"><query>wing flutter</query>'
    '</topic>\n<topic number="7"><query>caf&#233;, heat</query></topic></topics>\n',
}
WITHOUT_IDS = {
    "list.txt": "wing flutter\ncafé, heat\nwing flutter\n",
    "header.txt": "Query\nwing flutter\ncafé, heat\n",
    "heading.txt": "Search terms:\nwing flutter\ncafé, heat\n",
    "title.txt": "March export\n\nQueries\nwing flutter\ncafé, heat\n",
    "fenced.txt": "```text\nwing flutter\ncafé, heat\n```\n",
    "title.csv": 'March export\n""\nquery\nwing flutter\n"café, heat"\n',
    "excel.csv": 'sep=,\nquery\nwing flutter\n"café, heat"\n',
    "unquoted.csv": "Query\nwing flutter\ncafé, heat\n",
    "padded.csv": "Query;\nwing flutter;\ncafé, heat;\n",
    "column.csv": 'query\nwing flutter\n"café, heat"\n',
    "quepid.csv": 'query,docid,rating\nwing flutter,1,0\nwing flutter,2,1\n"café, heat",,\n',
    "needs.csv": 'query,information_need\nwing flutter,why\n"café, heat",\n',
    "list.json": '["wing flutter", "café, heat"]\n',
    "workbench.json": '{"name": "x", "querySetQueries": '
    '[{"queryText": "wing flutter"}, {"queryText": "café, heat"}]}\n',
}


@pytest.mark.parametrize("name", WITH_IDS)
def test_formats_with_ids(read_each_way, name):
    assert read_each_way(read_queries, WITH_IDS[name], name) == {
        "007": "wing flutter",
        "7": "café, heat",
    }


@pytest.mark.parametrize("name", WITHOUT_IDS)
def test_without_ids_a_text_is_its_own_id(read_each_way, name):
    found = read_each_way(read_queries, WITHOUT_IDS[name], name)
    assert list(found) == list(found.values()) == ["wing flutter", "café, heat"]


@pytest.mark.parametrize(
    "text",
    [
        '"exact phrase"',
        '"open',
        "{braces}",
        "[draft] plan",
        "#tag",
        "a;b|c",
        "10,000 maniacs",
        "keyword, density",
        "007",
        "title",
        "nested queries",
    ],
)
def test_punctuation_stays_text(write, text):
    assert list(read_queries(write(f"{text}\nsecond\nthird\n"))) == [text, "second", "third"]
    assert read_queries(write(f"1\t{text}\n2\tsecond\n")) == {"1": text, "2": "second"}


@pytest.mark.parametrize("first", ["query", "TypeError:", "id", "1 wing", "March export\n"])
def test_under_a_header_every_line_is_a_query(write, first):
    found = read_queries(write(f"query\n{first}\n2 heat\n3 shock\n"))
    assert list(found) == [first.strip(), "2 heat", "3 shock"]


def test_under_a_header_a_comma_is_text(write):
    texts = ["iphone, 12", "pixel, 8", "galaxy, 24"]
    assert list(read_queries(write("\n".join(["query", *texts])))) == texts


def test_an_underlined_header(write):
    assert list(read_queries(write("Queries\n-------\nwing\nheat\n"))) == ["wing", "heat"]


def test_a_spreadsheets_quoting_is_undone(write):
    assert read_queries(write('1\t"""red"" shoes"\n')) == {"1": '"red" shoes'}


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("1\twing\n1\tflutter\n", "q.tsv", "line 2: the id '1' already stands for another"),
        ("1\twing\n2\n", "q.tsv", "line 2: the query's text is missing"),
        ("1 wing\n2 heat\n3 shock\n", "q.txt", "each line starts with a number"),
        ("wing\t30\nheat\t12\n", "q.tsv", "ids or counts"),
        ("Phrase\tCount\nwing\t30\nheat\t12\n", "q.tsv", "ids or counts"),
        ("wing\t1,200\nheat\t0.5\n", "q.tsv", "ids or counts"),
        ("wing,30\nheat,12\nshock,9\n", "q.txt", "ids or counts"),
        ("Nr\tAnfrage\n1\twing\n2\theat\n", "q.tsv", "line 1: 'Nr.*Anfrage' may be a header"),
        ("March export\nquery\nwing\n", "q.txt", "line 2: 'query' may be a header"),
        ("March export\n\nwing\nheat\n", "q.txt", "line 1: 'March export' may be a title"),
        ("March export\n=====\nwing\nheat\n", "q.txt", "line 1: 'March export' may be a title"),
        ("To check:\nwing\nheat\n", "q.txt", "line 1: 'To check:' may be a title"),
        ("id\n007\n7\n", "q.csv", "line 1: 'id' may be a title"),
        ("March export\n1 wing\n2 heat\n3 shock\n", "q.txt", "starts with a number"),
        ('id,query\n1,"wing\n2,heat\n', "q.csv", "line 2: a quote is open"),
        ("id,query\n1,wing, heat\n", "q.csv", "line 2: there are 3 columns, not 2"),
        ("id,query\n", "q.csv", "holds no queries"),
        ("301 0 doc-1 1\n301 0 doc-2 1\n302 0 doc-1 0\n", "q.txt", "starts with a number"),
        ('{"_id": "1", "text": "a"}\n{"_id": "2",\n', "q.jsonl", "line 2: this is not valid JSON"),
        ("<top>\n<num>1\n</top>\n", "q.txt", "line 1: the query's text is missing"),
        pytest.param("x" * 10_001, "q.txt", "over 10,000 characters", id="long"),
    ],
)
def test_a_broken_or_ambiguous_file_names_the_cause(write, text, name, cause):
    with pytest.raises(InputError, match=cause):
        read_queries(write(text, name))


@pytest.mark.parametrize(
    "text",
    [
        'id,query\n1,"wing\tflutter"\n2,heat\n',
        "id,query\n1,wing\tflutter\n2,heat\t\n",
        'query,notes\n"wing\tflutter",a\tb\nheat,c\td\n',
        '1,"wing\tflutter"\n2,heat\n',
        "1;wing\tflutter\n2;heat\n",
        'query\n"wing\tflutter"\nheat\n',
        "query\nwing\tflutter\nheat\n",
        '"wing\tflutter"\nheat\n',
        "1\twing flutter\n2\theat\n",
    ],
)
def test_a_tab_inside_a_cell_of_a_csv_is_a_space(write, text):
    assert list(read_queries(write(text, "q.csv")).values()) == ["wing flutter", "heat"]


@pytest.mark.parametrize(
    "topic",
    [
        "<query>\n<qid>{}</qid>\n<content>{}</content>\n<description>no</description>\n</query>\n",
        "<DOC>\n<DOCNO> {} </DOCNO>\n\n {}\n\n</DOC>\n",
    ],
    ids=["ntcir", "cacm"],
)
def test_other_topics_in_markup(read_each_way, topic):
    text = topic.format("01", "wing flutter") + topic.format("02", "heat")
    assert read_each_way(read_queries, text) == {"01": "wing flutter", "02": "heat"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<list>\n<item>wing</item>\n</list>\n", "holds markup, but no topics"),
        ("[2025-03-01T09:00:00,000][WARN ][i.s.s.query] [n] took[1ms]\n", "is an engine's log"),
        ("1:wing\n2:heat\n3:shock\n", "each line starts with a number"),
        ("wing\t['a b']\nheat\t['c d']\n", "the first column may be the queries"),
        ("what is lift\ta force\nwho flew first\tWright\n", "the first column may be the queries"),
    ],
)
def test_topics_in_an_unknown_form_are_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_queries(write(text))
