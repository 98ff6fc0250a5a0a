"""The forms in which clicks arrive."""

import gzip
import json

import pytest

from qpp_search.errors import InputError
from qpp_search.inputs._clicks import read_events
from tests.clicks.events import HEADER, event, json_lines

EVENTS = [event("q1", "007", 1), event("q2", 42, 3)]
HITS = [{"_index": "ubi_events", "_id": "x", "_source": each} for each in EVENTS]
ROWS = "q1,007,1\nq2,42,3\n"
PATHS = "event_attributes.object.object_id,event_attributes.position.ordinal"
FORMS = {
    "lines": json_lines(EVENTS),
    "list": json.dumps(EVENTS, indent=2),
    "bulk": json_lines(line for each in EVENTS for line in ({"index": {"_id": "x"}}, each)),
    "reply": json.dumps({"took": 1, "hits": {"hits": HITS}}, indent=2),
    "replies": json_lines({"hits": {"hits": [hit]}} for hit in HITS),
    "dump": json_lines(HITS),
    "early-ubi": json_lines([event("q1", "007", {"index": 1}), event("q2", 42, {"index": 3})]),
    "table": HEADER + ROWS,
    "no-header": ROWS,
    "exponent": HEADER + "q1,007,1.0E+00\nq2,42,3.0E+00\n",
    "spaces": ROWS.replace(",", " "),
    "tabs": (HEADER + ROWS).replace(",", "\t"),
    "spreadsheet": "\ufeffClicks in March;;\r\n;;\r\nRank;Doc ID;QUERY ID\r\n1,0;007;q1\r\n3;42;q2",
    "dashboards": f"_id,query_id,{PATHS}\na,q1,007,1\nb,q2,42,3\n",
    "joined-exports": HEADER + ROWS.replace("q2", HEADER + "q2"),
}


def read(folder, content):
    (folder / "clicks.txt").write_text(content, encoding="utf-8", newline="")
    return list(read_events(folder / "clicks.txt"))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_clicks(folder, form):
    found = [(each.query_id, each.document, each.position) for each in read(folder, FORMS[form])]
    assert found == [("q1", "007", 1), ("q2", "42", 3)]


def test_a_gzipped_file(folder):
    (folder / "events.jsonl.gz").write_bytes(gzip.compress(FORMS["lines"].encode()))
    assert list(read_events(folder / "events.jsonl.gz")) == read(folder, FORMS["lines"])


@pytest.mark.parametrize("header", [HEADER, ""], ids=["header", "none"])
def test_positions_may_be_missing(folder, header):
    found = read(folder, header + "q1,a,\nq2,b,-1\nq3,c,0\nq4,d,null\n")
    assert [each.position for each in found] == [None, None, 0, None]


def test_a_place_on_the_screen_is_no_position(folder):
    clicked = event("q1")
    clicked["event_attributes"]["position"] = {"xy": {"x": 4, "y": 200}}
    assert read(folder, json_lines([clicked])) == [("q1", "click", "doc-0", None)]


def test_a_table_may_say_which_hits_were_not_clicked(folder):
    found = read(folder, "query_id,doc_id,clicked\nq1,a,0\nq1,b,TRUE\nq1,c,\n")
    assert [each.action for each in found] == ["impression", None, "impression"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (HEADER, "holds no events"),
        ('{"error": {"type": "index_not_found_exception"}}', "holds no events"),
        ("query,doc_id,position\nwing,a,1\n", "line 1: no column is named query_id"),
        ("query_id,time\nq1,2025\n", "no column is named document_id or position"),
        ("q1,7\nq2,3\n", "a header such as"),
        (HEADER + "q1,a,top\n", "line 2: the position 'top' is not a whole number"),
        (HEADER + "q1,a,1.5\n", "line 2: the position '1.5'"),
        (HEADER + "q1,4.00638E+12,1\n", "line 2: a spreadsheet has rounded the document's id"),
        ("query_id,doc_id,clicked\nq1,a,maybe\n", "line 2: 'maybe' does not say"),
        (FORMS["lines"] + '{"action_name": "cl', "line 3: this is not valid JSON"),
        (FORMS["lines"] + "7", "line 3: '7' is not an event"),
        (json_lines([event("q1", ["a", "b"])]), "line 1: the document's id is"),
    ],
    ids=lambda value: str(len(value)),
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(folder, content, cause):
    with pytest.raises(InputError, match=cause):
        read(folder, content)
