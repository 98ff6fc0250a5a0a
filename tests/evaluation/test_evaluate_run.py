import sys
from random import Random
from statistics import pstdev

import ir_measures
import pytest
from scipy import stats

from tests.support.command_line import printed_json, refusal, run


@pytest.fixture
def scores():
    random = Random(0)
    made = {f"{n:03}": {f"d{d}": random.randint(1, 9 + n) for d in range(30)} for n in range(25)}
    return made | {"single": {"d1": 3}, "unjudged": {"d1": 2, "d2": 1}}


@pytest.fixture
def grades(scores):
    random = Random(1)
    queries = [*list(scores)[:-1], "unasked"]
    return {query: {f"d{d}": 1 for d in random.sample(range(30), 5)} for query in queries}


@pytest.fixture
def evaluate(tmp_path, monkeypatch, scores, grades):
    monkeypatch.chdir(tmp_path)
    rows = (f"{q} Q0 {d} 0 {s} x\n" for q, docs in scores.items() for d, s in docs.items())
    (tmp_path / "run.txt").write_text("".join(rows))
    (tmp_path / "qrels.txt").write_text(
        "".join(f"{q} 0 {d} 1\n" for q in grades for d in grades[q])
    )
    return "evaluate", "--run", "run.txt", "--qrels", "qrels.txt"


def test_figures_match_a_separate_computation(evaluate, scores, grades):
    found = printed_json(*evaluate, "--metric", "map", "--predictors", "sigma@10")
    floats = {query: {d: float(s) for d, s in docs.items()} for query, docs in scores.items()}
    ap = {
        row.query_id: row.value for row in ir_measures.iter_calc([ir_measures.AP], grades, floats)
    }
    queries = list(scores)[:25]
    x = [pstdev(sorted(scores[query].values())[-10:]) for query in queries]
    y = [ap[query] for query in queries]
    sigma = found["predictors"]["sigma@10"]
    assert (found["metric"], found["queries"], sigma["nulls"]) == ("AP", 26, 1)
    assert list(found["predictors"]) == ["difficulty", "sigma@10"]
    assert sigma["pearson"] == pytest.approx(stats.pearsonr(x, y)[0])
    assert sigma["kendall"] == pytest.approx(stats.kendalltau(x, y)[0], abs=0.01)
    assert sigma["intervals"]["kendall"][0] < sigma["kendall"] < sigma["intervals"]["kendall"][1]
    assert found["predictors"]["difficulty"]["nulls"] <= 1
    assert found["unmatched"] == {"queries": ["unjudged"], "judgments": ["unasked"]}


def test_table_plot_and_values(evaluate, tmp_path, scores):
    result = run(*evaluate, "--plot", "plot.png", "--values", "out")
    assert "26 queries, mean nDCG@10" in result.stdout
    assert next(line for line in result.stdout.splitlines() if "sigma@100" in line).endswith(" 1")
    assert "'unjudged'" in result.stderr
    assert "'unasked'" in result.stderr
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    values = dict(
        line.split("\t") for line in (tmp_path / "out/sigma@100.tsv").read_text().splitlines()
    )
    assert float(values["007"]) == pytest.approx(pstdev(scores["007"].values()))
    assert "single" not in values
    assert "single\t" in (tmp_path / "out/nDCG@10.tsv").read_text()


def test_topics_give_the_query_length(evaluate, tmp_path, scores):
    (tmp_path / "topics.tsv").write_text("".join(f"{q}\tone two three four\n" for q in scores))
    found = printed_json(
        *evaluate, "--queries", "topics.tsv", "--predictors", "all", "--values", "."
    )
    assert {"nqc@100", "wig@5", "n_sigma@1000"} <= found["predictors"].keys()
    ranked = sorted(scores["000"].values())
    first = (tmp_path / "wig@5.tsv").read_text().split()[1]
    assert float(first) == pytest.approx((sum(ranked[-5:]) / 5 - sum(ranked) / 30) / 2)


@pytest.mark.parametrize(
    ("words", "content", "cause"),
    [
        (["--qrels", "none.txt"], "", "none.txt does not exist"),
        (["--run", "bad.txt"], "", "bad.txt is empty"),
        (["--run", "qrels.txt"], "", "qrels.txt is not a run"),
        (
            ["--qrels", "bad.txt"],
            "70 0 d1 1\n",
            "no query has judgments: the queries are named '000'",
        ),
        (["--queries", "bad.txt"], "70\twing\n", "--queries names '70'"),
        (["--predictors", "phm1"], "", "needs an index"),
        (["--predictors", "wig"], "", "give --queries"),
        (["--metric", "nope"], "", "ir_measures name"),
        (["--index", "docs"], "", "exactly one of"),
        (["--plot", "plot.doc"], "", "must end in"),
    ],
)
def test_mistakes_get_one_sentence_and_leave_the_output_whole(
    evaluate, tmp_path, words, content, cause
):
    (tmp_path / "bad.txt").write_text(content)
    (tmp_path / "plot.png").write_text("old")
    assert cause in refusal(*evaluate, "--plot", "plot.png", *words)
    assert (tmp_path / "plot.png").read_text() == "old"
    assert not list(tmp_path.glob(".*"))


def test_judgments_of_other_documents_are_refused(evaluate, tmp_path):
    (tmp_path / "qrels.txt").write_text("000 0 D1 1\n")
    assert "no hit has a judgment: the hits have ids such as 'd0'" in refusal(*evaluate)


def test_a_missing_extra_is_named(evaluate, monkeypatch):
    monkeypatch.setitem(sys.modules, "ir_measures", None)
    assert "[evaluate]" in refusal(*evaluate)
