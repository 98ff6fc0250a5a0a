import pytest

from qpp_search._evaluation.matching import paired_ids
from tests.support.command_line import printed_json


@pytest.mark.parametrize(
    ("ours", "theirs", "pairs"),
    [
        (["051", "100"], ["51", "100"], {"051": "51", "100": "100"}),
        (["51"], ["0051"], {"51": "0051"}),
        (["MB001", "MB002"], ["1", "3"], {"MB001": "1"}),
        (["1"], ["MB01"], {"1": "MB01"}),
        (["007", "7"], ["7"], {"7": "7"}),
        (["7"], ["007", "07"], {}),
        (["train-1"], ["test-1"], {}),
        (["a1", "b2"], ["1", "2"], {}),
    ],
)
def test_ids_pair_by_their_number_where_that_is_unambiguous(ours, theirs, pairs):
    assert paired_ids(ours, theirs) == pairs


def test_a_runs_queries_find_their_padded_topics(tmp_path):
    topics, qrels, run = (tmp_path / name for name in ("topics.tsv", "qrels.txt", "run.txt"))
    numbers = range(97, 103)
    topics.write_text("".join(f"{n:03}\twing flutter\n" for n in numbers))
    qrels.write_text("".join(f"{n} 0 d{n % 3} 1\n" for n in numbers))
    run.write_text("".join(f"{n} Q0 d{d} {d} {n / (d + 1)} r\n" for n in numbers for d in range(3)))
    found = printed_json(
        "evaluate", "--run", run, "--qrels", qrels, "--queries", topics, "--predictors", "wig"
    )
    assert found["queries"] == 6
    assert {row["nulls"] for row in found["predictors"].values()} == {0}
