import pytest

from qpp_search import InputError
from qpp_search.inputs._judgments import read_judgments
from qpp_search.inputs._queries import read_queries
from qpp_search.inputs._runs import read_run

JUDGMENTS = {
    "trec.txt": "007 0 d1 2\n007  0  010 0\n7 Q0 d1 1\n",
    "title.txt": "Judgments v 2\n007 0 d1 2\n007 0 010 0\n7 0 d1 1\n",
    "three.tsv": "007\td1\t2\n007\t010\t0\n7\td1\t1.0\n7\td1\t1\n",
    "commas.csv": "007,0,d1,2\n007,0,010,0\n7,0,d1,1\n",
    "beir.tsv": "query-id\tcorpus-id\tscore\n007\td1\t2\n007\t010\t0\n7\td1\t1\n",
    "quepid.csv": "query,docid,rating\n007,d1,2.0\n007,010,0\n007,unrated,\n7,d1,1\nnew,,\n",
    "excel.csv": "My case;;\nRating;Doc ID;QUERY\n2,0;d1;007\n0;010;007\n;;\n1;d1;7\n",
    "quepid.json": '{"queries": [{"query": "007", "ratings": {"d1": 2, "010": 0, "x": null}},\n'
    '{"query": "7", "ratings": {"d1": 1}}]}\n',
    "workbench.json": '{"judgmentRatings": [{"query": "007", "ratings": [{"docId": "d1", "rating":'
    ' "2.000"}, {"docId": "010", "rating": "0.000"}]},\n'
    '{"query": "7", "ratings": [{"docId": "d1", "rating": "1.000"}]}]}\n',
    "mapping.json": '{"007": {"d1": 2, "010": 0}, "7": {"d1": 1}}\n',
    "rows.jsonl": '{"query_id": "007", "doc_id": "d1", "relevance": 2}\n'
    '{"query_id": "007", "doc_id": "010", "relevance": 0}\n'
    '{"query_id": 7, "doc_id": "d1", "relevance": 1}\n',
}
RUNS = {
    "trec.txt": "007 Q0 d1 1 12.5 r\n007 Q0 010 2 -3e0 r\n7 Q0 d1 0 1 r\n",
    "title.txt": "BM25 run\n007\tQ0\td1\t1\t12.5\tr\n007\tQ0\t010\t2\t-3\tr\n7\tQ0\td1\t1\t1\tr\n",
    "excel.csv": "007;Q0;d1;1;12,5;r\n007;Q0;010;2;-3;r\n7;Q0;d1;1;1;r\n",
    "header.csv": "QID,docno,rank,Score\n007,d1,0,12.5\n007,010,1,-3\n7,d1,0,1\n",
}


@pytest.mark.parametrize("name", JUDGMENTS)
def test_judgment_formats(read_each_way, name):
    found = read_each_way(read_judgments, JUDGMENTS[name], name)
    assert found == {"007": {"d1": 2, "010": 0}, "7": {"d1": 1}}
    assert type(found["7"]["d1"]) is int


def test_texts_ids_with_spaces_and_fractions(write):
    path = write('query,docid,rating\n"red,\xa0 shoes",Big Shoe,0.25\n')
    assert read_judgments(path) == {"red, shoes": {"Big Shoe": 0.25}}


@pytest.mark.parametrize("name", RUNS)
def test_run_formats(read_each_way, name):
    assert read_each_way(read_run, RUNS[name], name) == {
        "007": {"d1": 12.5, "010": -3},
        "7": {"d1": 1},
    }


@pytest.mark.parametrize(
    ("reader", "text", "cause"),
    [
        (read_judgments, "1 0 a n/a\n1 0 b 1\n", "line 1: the grade 'n/a' is not a number"),
        (read_judgments, "1 0 a 1\n1 0 b\n", "line 2: the grade is missing"),
        (read_judgments, "1 0 a 1\n1 0 b 1e9\n", "line 2: the grade '1e9'"),
        (read_judgments, "1 0 a 1001\n", "line 1: the grade '1001' is not a number within ±1000"),
        (read_judgments, "1\ta\t-1001\n2\tb\t1\n", "line 1: the grade '-1001' .* ±1000"),
        (read_judgments, "q a 1001\n", "line 1: the grade '1001' .* ±1000"),
        (read_judgments, "1 0 a 1e999\n", "line 1: the grade '1e999' .* ±1000"),
        (read_judgments, "title\n" * 30 + "1 0 a 1\n", "in its first 30 lines"),
        (read_judgments, "\n" * 1001 + "1 0 a 1\n", "over 1,000 comments and empty lines"),
        (read_judgments, "1 0 a 1\n1 0 a 2\n", "line 2: 'a' already has another grade"),
        (read_judgments, RUNS["trec.txt"], "holds no judgments"),
        (read_judgments, "1\twing flutter\n", "holds no judgments"),
        (read_judgments, "query,docid,rating\n", "no rows with a grade"),
        (read_run, "1 Q0 a 1 nan r\n1 Q0 b 2 1 r\n", "line 1: the score 'nan' is not a finite"),
        (read_run, "1 Q0 a 1 2 r\n1 Q0 a 2 1 r\n", "line 2: 'a' already has another score"),
        (read_run, "1 Q0 a 1 -inf r\n", "line 1: the score '-inf' is not a finite"),
        (read_run, "title\n" * 30 + RUNS["trec.txt"], "in its first 30 lines"),
        (read_run, JUDGMENTS["trec.txt"], "is not a run"),
        (read_run, "qid,docno,score\n", "no rows"),
    ],
)
def test_a_broken_file_names_the_cause(write, reader, text, cause):
    with pytest.raises(InputError, match=cause):
        reader(write(text))


@pytest.mark.parametrize(
    ("reader", "text"),
    [(read_judgments, JUDGMENTS["trec.txt"]), (read_run, RUNS["trec.txt"]), (read_queries, "1\ta")],
)
def test_a_long_licence_at_the_top_changes_nothing(write, reader, text):
    plain = reader(write(text))
    assert reader(write("# Licence\n\n" * 500 + text)) == plain


def test_a_title_that_ends_in_a_year_is_no_row(write):
    assert read_judgments(write("Judgments of 2024\n1 a 1\n2 b 0\n")) == {
        "1": {"a": 1},
        "2": {"b": 0},
    }
