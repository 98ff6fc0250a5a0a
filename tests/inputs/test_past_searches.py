"""UBI and the exports of web analytics. No engine is needed to read these."""

import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from qpp_search.errors import InputError
from qpp_search.inputs import _past_searches
from qpp_search.inputs._past_searches import PastSearch, PastSearches, Sources, count_texts
from qpp_search.inputs._queries import read_queries

GA4_TOP = "# ------\n# Garden centre\n# Terms\n# 20250301-20250331\n# ------\n\n"
MATOMO_ROWS = [
    {"label": "rose food", "nb_visits": 1200, "nb_hits": 1500, "exit_rate": "4%"},
    {"label": "hose, 20 m", "nb_visits": "7", "nb_hits": 9, "exit_rate": "0%"},
    {"label": "Others", "nb_visits": 40, "nb_hits": 44, "exit_rate": "9%"},
]
EXPORTS = {
    "exploration.csv": GA4_TOP + "Search term,Event count\n,1257,Grand total\nrose food,1200\n"
    '(not set),50\n"hose, 20 m",7\n',
    "exploration-saved-again.csv": "# ------;;\n#;;\n;;\nSearch term;Event count;\n;1207;Gesamt\n"
    "rose food;1.200;\nhose, 20 m;7;\n",
    "report.csv": "# Start date: 20250301\n# End date: 20250331\n"
    "Search term,Total users,Event count\n"
    'rose food,800,1200\n"hose, 20 m",6,7\n(other),1,3\n',
    "Queries.csv": 'Top queries,Clicks,Impressions,CTR,Position\nrose food,30,"1,200",2.5%,4.2\n'
    '"hose, 20 m",0,7,0%,18\nmulch,0,0,0%,0\n',
    "matomo.csv": "label,nb_visits,nb_hits,metadata_segment\nrose food,1200,1500,x\n"
    '"hose, 20 m",7,9,y\nOthers,40,44,\n',
    "matomo.tsv": "Label\tSearches\tSearch Results pages\nrose food\t1200\t1.2\nhose, 20 m\t7\t1\n",
    "matomo.json": json.dumps(MATOMO_ROWS) + "\n",
    "matomo-months.json": json.dumps({"2025-03": MATOMO_ROWS, "2025-04": []}, indent=1) + "\n",
    "summed.csv": "March\nKEYWORD;COUNT\nrose food;1 200\nhose, 20 m;7,0\nTotal;1250\n",
}
NINE = datetime(2025, 3, 1, 9, tzinfo=UTC)
UBI = {
    "timestamp": "2025-03-01T09:00:00Z",
    "query_id": "007",
    "user_query": "rose  food",
    "application": "shop",
    "query": '{"query": {"term": {"owner": "ann"}}}',
    "query_response_hit_ids": ["b", 10],
}
EVENT = {"action_name": "click", "query_id": "007", "user_query": "rose food"}
UBI_FILES = {
    "lines.jsonl": [UBI, UBI | {"user_query": "", "query_id": "8"}],
    "untyped.jsonl": [UBI, {key: UBI[key] for key in ("timestamp", "query_id", "query")}],
    "bulk.ndjson": [{"index": {"_index": "ubi_queries"}}, UBI, {"index": {}}, EVENT],
    "dump.json": [{"_index": "ubi_queries", "_id": "x", "_source": UBI}],
    "reply.json": [{"took": 1, "hits": {"hits": [{"_id": "x", "_source": UBI}]}}],
    "list.json": [[UBI]],
}


def searches(path, **options):
    return list(PastSearches(Sources([path], **options), None, ""))


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_terms_with_their_counts(read_each_way, write, name):
    expected = [PastSearch("rose food", 1200), PastSearch("hose, 20 m", 7)]
    assert read_each_way(searches, EXPORTS[name], name) == expected
    assert searches(write(EXPORTS[name].encode("utf-16"), name)) == expected
    assert list(read_queries(write(EXPORTS[name], name)))[:2] == ["rose food", "hose, 20 m"]


@pytest.mark.parametrize("name", UBI_FILES)
def test_ubi_keeps_the_id_the_time_and_the_hits(read_each_way, write, name):
    text = "".join(json.dumps(value) + "\n" for value in UBI_FILES[name])
    expected = [PastSearch("rose food", 1, NINE, "007", "shop", ["b", "10"])]
    assert read_each_way(searches, text, name) == expected
    assert read_queries(write(text, name)) == {"007": "rose food"}


@pytest.mark.parametrize("hits", ['"b, 10"', '"[""b"",10]"'])
def test_ubi_as_a_table(write, hits):
    text = "timestamp,query_id,query,user_query,query_response_hit_ids\n"
    text += f'"Mar 1, 2025 @ 09:00:00.000",007,{{}},rose food,{hits}\n'
    found = searches(write(text, "ubi.csv"))
    assert found == [PastSearch("rose food", 1, NINE, "007", None, ["b", "10"])]


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        ("2025-03-01T10:00:00,000+0100", NINE),
        ("2025-03-01 10:00", NINE),
        ("2025/03/01 10:00", NINE),
        ("2025-03-01 09:00:00 UTC", NINE),
        ("2025030110", NINE),
        ("202503011000", NINE),
        ("1740819600", NINE),
        ("1740819600000", NINE),
        ("20250301", datetime(2025, 2, 28, 23, tzinfo=UTC)),
        ("1 Mar 2025", datetime(2025, 2, 28, 23, tzinfo=UTC)),
        ("01.03.2025", datetime(2025, 2, 28, 23, tzinfo=UTC)),
        ("2025-03", None),
        ("2025-03-03,2025-03-09", None),
        ("", None),
    ],
)
def test_forms_of_a_time(write, cell, time):
    path = write(f"Date\tSearch term\n{cell}\trose food\n")
    assert [search.time for search in searches(path, zone=ZoneInfo("Europe/Paris"))] == [time]


def test_matomos_days_are_kept(write):
    found = searches(write(json.dumps({"2025-03-01": MATOMO_ROWS[:1]}), "days.json"))
    assert found == [PastSearch("rose food", 1200, NINE.replace(hour=0))]


def test_words_that_only_look_like_summaries_are_queries(write):
    path = write("query,count\nrose,5\nOthers,3\ntotal,2\n", "q.csv")
    assert count_texts(searches(path)) == {"rose": 5, "Others": 3, "total": 2}


def test_the_notes_name_the_counts_and_what_was_skipped(write):
    path = write(EXPORTS["exploration.csv"], "e.csv")
    past = PastSearches(Sources([path, path]), None, "")
    assert count_texts(past).total() == 1207
    assert past.notes() == [
        f"Counts in {path} are its 'Event count'.",
        "Skipped rows that have no query, or are totals: 2.",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("query,count\nrose,1.2K\n", "line 2: the count '1.2K' under 'count' is not a whole"),
        ("query,count\nrose,-3\n", "line 2: the count '-3'"),
        ("query,count\nrose,1.5\n", "line 2: the count '1.5'"),
        ("query,count\nrose,50000001\n", "over 50,000,000 searches"),
        ("query,count\nrose,1,2\n", "line 2: there are 3 columns"),
        ("query,date\nrose,01/02/2025\n", "line 2: the time '01/02/2025' must look like"),
        ("query,date\nrose,1970-01-01\n", "from the year 2000 on"),
        ("query,count\nrose,1\n\n# Pages\nPage,Views\n", "line 4: a second table starts here"),
        ("Suchbegriff,Anzahl\nrose,1\nhose,2\n", "add a header that names 'query'"),
        ('{"q": "rose", "at": "9"}\n{"q": "hose", "at": "10"}', "line 2: no key names the query"),
        ("No data available", "holds no queries"),
        (json.dumps(EVENT), "holds no queries, only events"),
        ('{"action_name": "click", "query_id": "1"}', "holds no queries, only events"),
        ('{"user_query": "a"}\n{"user_qu', "line 2: this is not valid JSON"),
    ],
)
def test_a_broken_or_ambiguous_file_names_the_cause(write, text, cause):
    with pytest.raises(InputError, match=cause):
        searches(write(text, "q.csv"))


def test_a_time_does_no_harm_where_it_is_not_needed(write):
    sources = Sources([write("query,date\nrose,01/02/2025\n", "q.csv")])
    assert list(PastSearches(sources, None, "", with_times=False)) == [PastSearch("rose")]


def test_the_limit_on_distinct_texts(write, monkeypatch):
    monkeypatch.setattr(_past_searches, "MAX_TEXTS", 2)
    with pytest.raises(InputError, match="over 2 distinct queries"):
        count_texts(searches(write("a\nb\nc\n")))
