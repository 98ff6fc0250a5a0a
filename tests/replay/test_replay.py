import json
import stat
from pathlib import Path

import pytest

import qpp_search
from qpp_search._clients import batch_runner
from qpp_search._replay import pacing
from tests.support.command_line import printed_json, refusal
from tests.support.log_records import record, write_log

UBI = [
    {
        "query_id": f"id-{n}",
        "timestamp": f"2025-03-0{n + 1}T10:00:00+01:00",
        "user_query": text,
        "application": "shop",
        "query_response_hit_ids": ["gone", "d1"],
    }
    for n, text in enumerate(["garden hose", "kayak", "garden hose"])
]
EXPORT = "Search term,Event count\n,130,Grand total\ngarden hose,100\nkayak,30\n"


def saved(name, content):
    text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
    Path(name).write_text(text, encoding="utf-8")
    return name


def pages_asked(proxy):
    """The bodies of the searches that stand for the user's."""
    lines = (line for seen in proxy.extras("_msearch") for line in seen.body.splitlines())
    return [body for body in map(json.loads, lines) if body.get("size") == 10]


def test_a_record_is_wraps_but_for_what_the_source_says(replayed, client, shop):
    records, _ = replayed(saved("ubi.jsonl", UBI))
    wraps = []
    with qpp_search.wrap(client, deadline=None, on_prediction=wraps.append) as wrapped:
        for search in UBI:
            wrapped.search(index=shop, body={"query": {"match": {"text": search["user_query"]}}})
    for n, (ours, theirs) in enumerate(zip(records, wraps, strict=True)):
        assert ours == theirs | {
            "timestamp": f"2025-03-0{n + 1}T09:00:00.000Z",
            "query_id": f"id-{n}",
            "application": "shop",
            "query_response_hit_ids": ["gone", "d1"],
            "replayed": True,
            "replayed_at": records[0]["replayed_at"],
            "replayed_hit_ids": theirs["query_response_hit_ids"],
            "qpp": theirs["qpp"] | {"query_id": f"id-{n}", "took_ms": None, "predictors": {}},
        }
    assert stat.S_IMODE(Path("out.jsonl").stat().st_mode) == 0o600


def test_a_ubi_index_gives_what_its_file_does(replayed, make_index):
    from_file, _ = replayed(saved("ubi.jsonl", UBI))
    from_index, notes = replayed("--ubi-index", make_index([*UBI, {"query_id": "empty"}]))
    undated = {"replayed_at": None}
    assert [each | undated for each in from_index] == [each | undated for each in from_file]
    assert "no query, or are totals: 1." in notes


def test_a_row_is_one_record_that_weighs_its_count(replayed, target):
    records, notes = replayed(saved("terms.csv", EXPORT))
    assert [(each["count"], each["undated"]) for each in records] == [(100, True), (30, True)]
    assert [each["query_response_hit_ids"] for each in records] == [[], []]
    assert "Counts in terms.csv are its 'Event count'." in notes
    for words in (
        ("report", "out.jsonl"),
        *(("diagnose", n, *target) for n in ("out.jsonl", "terms.csv")),
    ):
        total = printed_json(*words)["total"]
        assert (total["searches"], total["zero_result"]) == (130, 30)


def test_a_replayed_log_can_be_replayed_again(replayed):
    first, _ = replayed(saved("terms.csv", EXPORT), saved("ubi.jsonl", UBI))
    again, _ = replayed(Path("out.jsonl").rename("first.jsonl"))
    kept = "query_id", "user_query", "count", "undated", "query_response_hit_ids"
    assert [[*map(each.get, kept)] for each in again] == [[*map(each.get, kept)] for each in first]


@pytest.mark.parametrize("option", ["--queries", "--log", "--ubi-index"])
def test_calibrate_reads_ubi(target, make_index, option):
    rows = [{"user_query": f"sturdy size{n % 30} x{n}", "query": "{}"} for n in range(60)]
    source = make_index(rows) if option == "--ubi-index" else saved("ubi.jsonl", rows * 2)
    assert printed_json("calibrate", *target, option, source, "-o", "p.json")["queries"] == 60


def test_private_text_is_masked_unless_that_is_turned_off(replayed):
    secret = "ann@example.org"
    keys = "query_id", "application"
    row = dict.fromkeys(keys, secret) | {"user_query": f"hose {secret} 4111111111111111"}
    source = saved("ubi.jsonl", [row | {"query_response_hit_ids": [secret]}])
    (masked,), _ = replayed(source)
    assert masked["user_query"] == "hose [email] [card]"
    assert not any(part in json.dumps(masked) for part in ("example", "4111111111111111"))
    assert replayed(source, "--no-mask")[0][0]["user_query"] == row["user_query"]


def test_each_text_is_searched_once_and_not_logged_by_ubi_again(replayed, proxy, shop):
    match = {"query": {"match": {"text": "{{query}}"}}}
    extras = {
        "ext": {"ubi": {"user_query": "{{query}}"}},
        "aggs": {"n": {"terms": {"field": "owner"}}},
    }
    template = saved("template.json", [match | extras])
    words = "--url", proxy.url, "--index", shop, "--template", template, "-o", "out.jsonl"
    counts = printed_json("replay", saved("ubi.jsonl", UBI * 50), *words)
    assert counts == {"searches": 150, "records": 150, "texts": 2, "unscored_texts": 0}
    assert pages_asked(proxy) == [
        {"query": {"match": {"text": text}}, "size": 10} for text in ("garden hose", "kayak")
    ]


def test_the_rate_is_limited(replayed, monkeypatch):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

    monkeypatch.setattr(pacing, "time", clock := Clock())
    replayed(saved("list.txt", "".join(f"hose x{n}\n" for n in range(21))), "--rate", 4)
    assert clock.now == pytest.approx(5)


def test_a_busy_cluster_is_asked_again(replayed, proxy, monkeypatch):
    monkeypatch.setattr(batch_runner, "_PAUSES", (0, 0, 0))
    answers = iter([(429, "rejected"), {"responses": [{"status": 429, "error": {}}] * 2}])
    proxy.rule = lambda seen: next(answers, None) if seen.endpoint == "_msearch" else None
    records, _ = replayed(saved("ubi.jsonl", UBI), "--url", proxy.url)
    assert [each["qpp"]["status"] for each in records] == ["ok"] * 3


def test_a_text_that_the_engine_refuses_is_logged_without_a_verdict(replayed):
    huge = "z " + " ".join(map(str, range(2000)))  # it is the last to be searched
    records, notes = replayed(saved("list.txt", "".join(f"hose x{n}\n" for n in range(25)) + huge))
    assert [each["qpp"]["difficulty"] is None for each in records] == [False] * 25 + [True]
    assert records[-1]["user_query"] == huge[:4000]
    assert "Texts that got no verdict: 1." in notes


def test_a_failed_run_leaves_the_output_whole(replayed, target, proxy):
    replayed(saved("ubi.jsonl", UBI))
    before = Path("out.jsonl").read_bytes()
    words = "replay", *target, "--url", proxy.url, "-o", "out.jsonl"
    saved("torn.jsonl", json.dumps(UBI[0]) + '\n{"user_')
    assert "torn.jsonl, line 2" in refusal(*words, "torn.jsonl")
    assert not pages_asked(proxy)
    proxy.rule = lambda seen: (500, "broken") if seen.endpoint == "_msearch" else None
    assert "refused a request (500)" in refusal(*words, "ubi.jsonl")
    assert Path("out.jsonl").read_bytes() == before
    assert {path.name for path in Path().iterdir()} == {"ubi.jsonl", "torn.jsonl", "out.jsonl"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["-o", "out.jsonl"], "give a file of searches, or --ubi-index"),
        (["ubi.jsonl", "-o", "ubi.jsonl"], "would overwrite an input"),
        (["ubi.jsonl", "-o", "live.jsonl"], "would replace searches that wrap has logged"),
        (["ubi.jsonl", "-o", "out.jsonl.gz"], "must not end in .gz"),
        (["ubi.jsonl", "-o", "out.jsonl", "--timezone", "Paris"], "--timezone must be"),
        (["none.csv", "-o", "out.jsonl"], "none.csv does not exist"),
        (["--ubi-index", "qpp-none", "-o", "out.jsonl"], "UBI index qpp-none cannot be read (404)"),
    ],
)
def test_a_mistake_is_named(target, words, cause):
    saved("ubi.jsonl", UBI)
    write_log(Path("live.jsonl"), [record()])
    assert cause in refusal("replay", *target, *words)
    assert not Path("out.jsonl").exists()
