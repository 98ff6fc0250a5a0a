import csv
import gzip
import io
import json
import subprocess
import sys
import tracemalloc
import uuid

import pytest
from click.testing import CliRunner

from qpp_search._cli.main import main
from qpp_search.logs import IndexSink
from qpp_search.reporting import _columns, _tally, write_report
from tests.support.command_line import refusal
from tests.support.log_records import empty_page, record, traffic, write_log

pytestmark = pytest.mark.usefixtures("folder")

DAY = [
    *[record("wing flutter", 0.2, block={"took_ms": ms}) for ms in (1.0, 1.0, 1.0, 1.0)],
    record("wing fluter", 0.4, index="other"),
    record("Wing  Fluter", 0.9, missing_terms=["Fluter"], signals=["unmatched_terms"]),
    record("wing fluter", 0.8, missing_terms=["fluter"], signals=["unmatched_terms", "weak_match"]),
    empty_page("fluter", missing_terms=["fluter"]),
    record("by date", None, block={"took_ms": 99.0}),
    record(None, 0.85),
]


def invoke(*arguments):
    return CliRunner().invoke(main, ["report", *map(str, arguments)], catch_exceptions=False)


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def test_the_totals(figures):
    found = figures(DAY)
    assert found["total"] == {
        "searches": 10,
        "scored": 9,
        "hard": 4,
        "zero_result": 1,
        "hard_share": 4 / 9,
        "zero_result_share": 1 / 9,
        "unscored_share": 0.1,
        "median_ms": 2.0,
        "p95_ms": 2.0,
    }
    assert [(i["name"], i["traffic"]["hard"]) for i in found["indices"]] == [
        ("docs", 4),
        ("other", 0),
    ]
    assert pick(found["reasons"], "code", "searches") == [("sorted", 1)]
    assert pick(found["signals"], "code", "searches")[0] == ("unmatched_terms", 2)
    assert (found["distinct_queries"], found["without_text"]) == (4, 1)


def test_queries_are_grouped_and_ranked_by_how_often_and_how_hard(figures):
    queries = figures(DAY)["queries"]
    assert pick(queries, "text", "priority", "searches", "hard", "difficulty") == [
        ("wing fluter", 1.7, 3, 2, 0.7),
        ("fluter", 1.0, 1, 1, 1.0),
        ("wing flutter", 0, 4, 0, 0.2),
        ("by date", 0, 1, 0, None),
    ]
    assert queries[0]["signals"] == ["unmatched_terms", "weak_match"]
    assert queries[0]["scores"] == DAY[6]["scores"]


def test_the_500_most_frequent_queries_are_listed_beside_the_500_hardest(figures):
    easy = [record(f"easy {n}") for n in range(600) for _ in range(3 if n >= 100 else 2)]
    hard = [record(f"hard {n}", 0.95 if n >= 100 else 0.9) for n in range(600)]
    listed = {query["text"] for query in figures(easy + hard)["queries"]}
    assert listed == {f"{kind} {n}" for kind in ("easy", "hard") for n in range(100, 600)}


def test_missing_terms_are_counted_across_queries(figures):
    harmless = [record("the wing", 0.1, missing_terms=["the"])] * 9
    terms = figures(DAY + harmless)["missing_terms"]
    assert pick(terms, "term", "searches", "hard", "queries", "example") == [
        ("fluter", 3, 3, 2, "wing fluter"),
        ("the", 9, 0, 1, "the wing"),
    ]


def test_a_search_without_hits_blames_only_words_that_no_other_search_found(figures):
    nothing = empty_page("flutter of zzz", missing_terms=["flutter", "of", "zzz"])
    others = [record("Flutter of wings"), record("zzz wings", missing_terms=["zzz"])]
    assert pick(figures([nothing, *others])["missing_terms"], "term", "searches") == [("zzz", 2)]


def test_a_search_without_a_difficulty_is_never_hard_and_blames_no_word(figures):
    block = {"status": "partial", "hard": True, "signals": ["unmatched_terms", "no_hits"]}
    strained = record("wing zzz", None, block=block, missing_terms=["wing"])
    nothing = empty_page("zzz", missing_terms=["zzz"])
    found = figures([strained, strained, nothing])
    totals = pick([found["total"]], "scored", "hard", "zero_result", "unscored_share")
    assert totals == [(1, 1, 1, 2 / 3)]
    assert pick(found["missing_terms"], "term") == [("zzz",)]
    assert pick(found["queries"], "text", "hard", "signals", "missing_terms")[1:] == [
        ("wing zzz", 0, [], [])
    ]


@pytest.mark.parametrize(
    ("limit", "texts", "terms", "cause"),
    [
        ("MAX_SEARCHES", "aaaa", "", "at most 3 searches"),
        ("MAX_DISTINCT", "abcd", "", "at most 3 distinct queries"),
        ("MAX_DISTINCT", "aaaa", "wxyz", "at most 3 distinct missing words"),
    ],
)
def test_a_limit_is_named_with_the_way_round_it(folder, monkeypatch, limit, texts, terms, cause):
    monkeypatch.setattr(_tally, limit, 3)
    log = [record(t, hour=n, missing_terms=list(terms[n : n + 1])) for n, t in enumerate(texts)]
    words = "report", write_log(folder / "log.jsonl", log), "--json"
    message = refusal(*words)
    assert cause in message
    assert "--since" in message
    assert invoke(*words[1:], "--since", "2025-03-03T01:00").exit_code == 0


def test_running_out_of_memory_is_one_line(folder, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr(_tally, "count", exhausted)
    assert "out of memory" in refusal("report", write_log(folder / "log.jsonl", DAY))
    assert not (folder / "report.html").exists()


def test_a_log_of_many_blocks_gives_the_same_figures(figures, monkeypatch):
    whole = figures(traffic(500, 60))
    monkeypatch.setattr(_columns, "_BLOCK", 64)
    monkeypatch.setattr(_tally, "_FLUSH_EVERY", 64)
    assert figures(traffic(500, 60)) == whole


def test_a_repeated_search_takes_under_45_bytes(folder, monkeypatch):
    monkeypatch.setattr(_columns, "_BLOCK", 1000)
    lines = write_log(folder / "log.jsonl", traffic(500, 60)).read_bytes()

    def peak(copies):
        (folder / "log.jsonl").write_bytes(lines * copies)
        tracemalloc.start()
        try:
            assert invoke(folder / "log.jsonl", "--csv", "a.csv").exit_code == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # loads the modules
    assert 0 < peak(30) - peak(15) < 45 * 500 * 15


def test_an_index_that_holds_no_log_is_refused(engine_url, make_index):
    documents = make_index([{"text": "wing"}])
    assert (
        "no searches have been logged" in invoke("--index", documents, "--url", engine_url).stderr
    )
    assert "does not exist" in invoke("--index", documents + "x", "--url", engine_url).stderr


def test_the_timeline_has_gaps_as_unknown_and_respects_time_zones(figures):
    late = record("b", 0.9, timestamp="2025-03-05T03:30:00+05:00")
    timeline = figures([late, record("a", hour=0.5)])["timeline"]
    assert (timeline["step_seconds"], timeline["starts"][0]) == (3600, "2025-03-03T00:00:00Z")
    assert [step["hard_share"] for step in timeline["traffic"]] == [0, *[None] * 45, 1]


def test_typical_curves_count_each_query_once(figures):
    def falling(text, second):
        return record(text, 0.1, scores=[10, second])

    found = figures([falling("a", 2)] * 50 + [falling("b", 5), falling("c", 8)])["typical"]
    assert found["easy"]["curve"] == [[1, 1, 1], [0.35, 0.5, 0.65]]
    assert found["hard"] == {"queries": 0, "curve": [], "barcode": []}


def day(number, text, difficulty, count, **fields):
    hours = (24 * number + 1 + 22 * n / max(count - 1, 1) for n in range(count))
    return [record(text, difficulty, hour=hour, **fields) for hour in hours]


def test_drift_names_what_changed(figures):
    steady = [*day(0, "fine", 0.1, 200), *day(1, "fine", 0.1, 200)]
    steady += [*day(0, "always bad", 0.9, 20), *day(1, "always bad", 0.9, 24)]
    changed = [*day(0, "broke", 0.1, 3), *day(1, "broke", 0.9, 3)]
    changed += [*day(0, "mended", 0.9, 5), *day(1, "mended", 0.1, 5)]
    changed += day(1, "new gadget", 0.9, 60, missing_terms=["gadget"])
    drift = figures(steady + changed)["drift"]
    assert (drift["period_seconds"], drift["trends"]["hard_share"]) == (86_400, "worse")
    assert pick(drift["worse_queries"], "text", "before", "latest", "change") == [
        ("new gadget", 0, 60, "new"),
        ("broke", 0, 3, "turned hard"),
    ]
    assert pick(drift["better_queries"], "text", "change") == [("mended", "no longer hard")]
    assert pick(drift["rising_terms"], "text", "latest") == [("gadget", 60)]


def test_more_of_the_same_traffic_is_no_drift(figures):
    log = (
        day(0, "a", 0.9, 50) + day(0, "b", 0.1, 50) + day(1, "a", 0.9, 500) + day(1, "b", 0.1, 500)
    )
    drift = figures(log)["drift"]
    assert drift["trends"]["hard_share"] == "steady"
    assert drift["worse_queries"] == drift["better_queries"] == []


def test_drift_admits_too_little_data_and_a_new_profile(report):
    text = report(
        day(0, "a", 0.1, 5) + day(1, "a", 0.9, 5, block={"profile": "mine"}), "--csv", "a"
    )
    assert "Too few searches" in text.stdout
    assert "profiles in use changed" in text.stdout


def test_since_until_and_period(figures):
    log = [record(hour=hour) for hour in range(96)]
    found = figures(
        log, "--since", "2025-03-04", "--until", "2025-03-05T02:00+02:00", "--period", "6H"
    )
    assert found["total"]["searches"] == 24
    assert found["drift"]["latest"]["searches"] == found["drift"]["before"]["searches"] == 6


def test_files_and_the_log_index_give_the_same_report(client, engine_url, folder):
    records, index = list(traffic(300, 40)), f"logs-test-{uuid.uuid4().hex[:12]}"
    old = write_log(folder / "old", records[:100])
    old.write_bytes(gzip.compress(old.read_bytes()))
    from_files = invoke(old, write_log(folder / "new", records[100:]), "--json").stdout
    try:
        IndexSink(client, index).write(records)
        client.indices.refresh(index=index)
        assert invoke("--index", index, "--url", engine_url, "--json").stdout == from_files
    finally:
        client.indices.delete(index=index)


def test_the_terminal_summary_counts_damage_and_cannot_be_steered(folder):
    log = write_log(
        folder / "log.jsonl", [*DAY, record("\x1b[2Jgone", 0.9, missing_terms=["\x1b"])]
    )
    log.write_text(log.read_text() + "torn{\n")
    text = invoke(log).output
    assert "Skipped 1 damaged line." in text
    assert "wing fluter" in text
    assert " [2Jgone" in text
    assert "Skipped 1 damaged line." in (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "records",
    [
        [record()],
        [record(None, None, index=None, block={"took_ms": None})],
        [empty_page("a")],
        [record("a", 0.9, scores=[0, -1]), record("b", 0.1, scores=[1e300, 1], hour=1)],
        [
            record(timestamp="2000-01-01T00:00:00+09:00"),
            record(timestamp="2999-12-31T23:59:59-09:00"),
        ],
        [{"timestamp": "2025-03-03T00:00:00Z", "qpp": {"status": "error"}}],
    ],
    ids=["one", "unscored", "no hits", "odd scores", "odd times", "bare"],
)
@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
def test_odd_logs_still_give_a_page_and_strict_json(figures, folder, records):
    assert figures(records, "-o", "page.html")["total"]["searches"] == len(records)
    assert "nan" not in (folder / "page.html").read_text(encoding="utf-8").lower().split()


def test_the_page_stays_under_6_mb_whatever_the_queries_hold(folder):
    def noisy(number, difficulty):
        text = f"{number}" + '<"' * 200
        hits = [f"{rank}{text}" for rank in range(10)]
        fields = {"missing_terms": [f"{number % 200}{text[-99:]}"], "index": text}
        return record(text, difficulty, hour=number / 10, query_response_hit_ids=hits, **fields)

    records = [noisy(n, 0.9) for n in range(1200)] + [noisy(n, 0.1) for n in range(1200, 1700)] * 2
    summary = write_report([write_log(folder / "log.jsonl", records)], folder / "page.html")
    assert (len(summary.queries), len(summary.term_queries)) == (1000, 500)
    assert (folder / "page.html").stat().st_size < 6_000_000


FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "a;=1", "a\r=1", 'say "hi", Zoë']
AS_TEXT = ["'=1+1", "'+1", "'-1", "'@SUM(A1)", "'=1", "a;'=1", "a =1", 'say "hi", Zoë']


def rows(path):
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"))))


def test_exports_hold_the_hardest_queries_as_text(report, folder):
    records = [
        record(text, 0.99 - n / 100, missing_terms=["=2"]) for n, text in enumerate(FORMULAS)
    ]
    options = ["--csv", "a.csv", "--quepid", "q.csv", "--workbench", "w.json", "--top", "8"]
    result = report([*records, record("ninth", 0.8), record("easy")], *options)
    assert pick(rows(folder / "a.csv"), "query", "missing_terms") == [(t, "'=2") for t in AS_TEXT]
    assert rows(folder / "q.csv") == [{"query": t, "docid": "", "rating": ""} for t in AS_TEXT]
    query_set = json.loads((folder / "w.json").read_text(encoding="utf-8"))
    assert query_set["sampling"] == "manual"
    assert query_set["querySetQueries"] == [
        {"queryText": text} for text in ["=1+1", "+1", "-1", "@SUM(A1)", "=1", "a;=1", "a =1"]
    ]
    assert "“=2”" in rows(folder / "a.csv")[0]["action"]
    assert "Left out of w.json: 1" in result.stderr
    assert not (folder / "report.html").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["empty.jsonl"], "empty.jsonl is empty"),
        (["absent.jsonl"], "does not exist"),
        (["."], "is a folder"),
        ([], "give either"),
        (["log.jsonl", "--index", "log"], "give either"),
        (["log.jsonl", "--since", "03/04/2025"], "--since must look like"),
        (["log.jsonl", "--since", "2030-01-01"], "no searches in the time"),
        (["log.jsonl", "--period", "0d"], "--period must be"),
        (["log.jsonl", "--csv", "log.jsonl"], "would overwrite an input"),
        (["log.jsonl", "--csv", "empty.jsonl"], "would replace a log"),
        (["log.jsonl", "--csv", "page.html"], "another output"),
        (["log.jsonl", "--csv", "absent/a.csv"], "cannot be written"),
    ],
)
def test_a_failure_is_one_sentence_and_leaves_files_whole(folder, arguments, cause):
    write_log(folder / "log.jsonl", DAY)
    write_log(folder / "empty.jsonl", [])
    (folder / "page.html").write_text("last week's")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = invoke(*arguments, "-o", "page.html")
    assert (result.exit_code, result.stdout) == (2, "")
    (sentence,) = result.stderr.splitlines()
    assert cause in sentence
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_only_the_page_needs_the_extra(folder):
    code = (
        "import sys; sys.modules.update(jinja2=None, markupsafe=None)\n"
        "from qpp_search._cli.main import main; main()"
    )
    command = [sys.executable, "-c", code, "report", write_log(folder / "log.jsonl", DAY)]
    assert json.loads(subprocess.check_output([*command, "--json"]))["total"]["searches"] == 10
    assert "[report]" in subprocess.run(command, capture_output=True, text=True).stderr


def test_no_export_has_more_queries_than_workbench_takes(report, folder):
    assert report(DAY, "--workbench", "w.json", "--top", "1001").exit_code == 2
    assert not (folder / "w.json").exists()
