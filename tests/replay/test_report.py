"""What the report makes of replayed records."""

import pytest

from tests.support.command_line import printed_json, run
from tests.support.log_records import record, write_log

REPLAYED = {
    "replayed": True,
    "replayed_at": "2025-06-01T12:00:00.000Z",
    "replayed_hit_ids": ["today-1", "today-2"],
}
UNDATED = REPLAYED | {"undated": True, "timestamp": REPLAYED["replayed_at"]}


def two_weeks(first, second, **fields):
    hours = range(0, 14 * 24, 2)
    return [record("tent", first if hour < 168 else second, hour=hour, **fields) for hour in hours]


@pytest.fixture
def reported(tmp_path):
    def report(records):
        log, page = write_log(tmp_path / "log.jsonl", records), tmp_path / "report.html"
        return printed_json("report", log, "-o", page), page.read_text(encoding="utf-8")

    return report


def test_replayed_searches_show_no_change_where_live_ones_would(reported):
    live, _ = reported(two_weeks(0.9, 0.2))
    assert live["shifts"] and live["drift"] and live["queries"][0]["is_fixed"]
    assert live["replay"] is None

    summary, page = reported(two_weeks(0.9, 0.2, **REPLAYED))
    assert (summary["shifts"], summary["drift"]) == ([], None)
    assert not summary["queries"][0]["is_fixed"]
    assert summary["total"] == live["total"]
    assert summary["queries"][0]["hit_ids"] == ["today-1", "today-2"]
    assert "day of the replay (1 Jun 2025)" in page


def test_drift_is_that_of_the_live_searches_alone(reported):
    live = two_weeks(0.2, 0.9)
    later = [record("tent", 0.1, hour=hour, **REPLAYED) for hour in range(300, 700)]
    alone, _ = reported(live)
    mixed, _ = reported(live + later)
    assert mixed["drift"] == alone["drift"]
    assert mixed["shifts"] == alone["shifts"]
    assert mixed["queries"][0]["hard_since"] == alone["queries"][0]["hard_since"] is not None


def test_undated_rows_weigh_their_count_and_draw_no_chart(reported, tmp_path):
    summary, page = reported([record("tent", 0.9, count=70, **UNDATED), record("cup", **UNDATED)])
    assert (summary["total"]["searches"], summary["total"]["hard"]) == (71, 70)
    assert [query["searches"] for query in summary["queries"]] == [70, 1]
    assert 'class="plot over-time"' not in page
    said = run("report", tmp_path / "log.jsonl", "-o", tmp_path / "report.html").stdout
    assert said.startswith("71 searches, with no dates")


def test_undated_rows_stay_off_the_timeline_of_other_searches(reported):
    live = two_weeks(0.2, 0.9)
    alone, _ = reported(live)
    mixed, page = reported([*live, record("cup", 0.9, count=500, **UNDATED)])
    for key in ("timeline", "first", "last", "drift"):
        assert mixed[key] == alone[key]
    assert mixed["indices"][0]["hard_shares"] == alone["indices"][0]["hard_shares"]
    assert mixed["total"]["searches"] == len(live) + 500
    assert "leave out the 500 of them that had no date" in page
    assert "1 Jun 2025, 12:00" not in page


@pytest.mark.parametrize("count", [0, -1, 50_000_001, "many"])
def test_a_record_with_an_impossible_count_is_damaged(reported, count):
    summary, _ = reported([record(), record(count=count)])
    assert (summary["total"]["searches"], summary["damaged_lines"]) == (1, 1)
