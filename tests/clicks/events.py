"""Made-up searches and events."""

import json
from pathlib import Path

from tests.support.log_records import record, write_log

HEADER = "query_id,document_id,position\n"


def search(name, text="wing flutter", difficulty=0.3, hits=None, **fields):
    served = {} if hits is None else {"query_response_hit_ids": hits}
    return record(text, difficulty, query_id=name, **served, **fields)


def event(query_id, document="doc-0", ordinal=1, action="click"):
    return {
        "action_name": action,
        "query_id": query_id,
        "timestamp": "2025-03-03T00:00:05Z",
        "event_attributes": {"object": {"object_id": document}, "position": {"ordinal": ordinal}},
    }


def json_lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def files(records, events):
    """The log, and the option for its clicks."""
    Path("events.jsonl").write_text(json_lines(events))
    return write_log(Path("log.jsonl"), records), "--clicks", "events.jsonl"
