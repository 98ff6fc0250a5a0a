import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qpp_search import InputError
from qpp_search.logs._reading import MAX_LINE, LogReader, read_files
from tests.support.log_records import record, traffic, write_log

A, B = (json.dumps(record(text)).encode() for text in "ab")


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "log").write_bytes(data)
        log = read_files([tmp_path / "log"])
        return [entry.user_query for entry in log], log.damaged

    return read


@pytest.mark.parametrize(
    "data",
    [
        A + b"\n" + B,
        A.replace(b": 1,", b": 1.0,") + b"\n" + B.replace(b"0.3,", b'"0.3",'),
        b"\xef\xbb\xbf" + A + b"\r\n\r\n  \r\n" + B + b"\r\n",
        A + b"\n" + bytes(3 * MAX_LINE) + B + b"\n",
        gzip.compress(A + b"\n") + gzip.compress(B + b"\n"),
    ],
    ids=["no last line end", "retyped numbers", "windows", "zeros", "joined archives"],
)
def test_a_log_as_tools_leave_it_reads_like_the_clean_one(read, data):
    assert read(data) == (["a", "b"], 0)


@pytest.mark.parametrize(
    "line",
    [
        A[:50],
        b"Searches of Monday",
        b"[]",
        b"{}",
        A.replace(b'"a"', b'"\xff"'),
        A.replace(b'"a"', b"7"),
        A.replace(b"0.3,", b"NaN,"),
        A.replace(b"0.3,", b"30,"),
        A.replace(b"2025-03-03", b"yesterday"),
        A.replace(b"2025-03-03", b"1970-01-01"),
        A.replace(b"[12.0,", b'["inf",'),
        b'{"x":' + b"[" * 100_000,
        A.replace(b'"a"', b'"' + b"a" * 3 * MAX_LINE + b'"'),
    ],
    ids=range(13),
)
def test_a_damaged_line_is_counted_and_skipped(read, line):
    assert read(b"\n".join([A, line, B])) == (["a", "b"], 1)


def test_a_cut_off_archive_gives_what_it_has(read, tmp_path):
    whole = gzip.compress(write_log(tmp_path / "whole", traffic(2_000)).read_bytes())
    found, damaged = read(whole[: len(whole) // 2])
    assert 800 < len(found) < 1_200
    assert damaged == 1


def test_later_formats_are_counted_apart_from_damage():
    later = [json.dumps(each).encode() for each in (record(format=2), {"format": 3, "qpp": []})]
    log = LogReader("The log", [[A, *later]])
    assert (len(list(log)), log.newer, log.damaged) == (1, 2, 0)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (gzip.compress(b"\n", mtime=0), "is empty"),
        (b"id,query\n1,wing\n", "only 2 damaged"),
        (A.replace(b"2025-03-03", b"1970-01-01"), "at most 1 MiB .* from 2000 to 2999"),
        (b'{"format": 2}', "later version"),
    ],
)
def test_a_log_without_records_says_why(read, data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)


def test_a_file_named_twice_is_read_once(tmp_path):
    path = write_log(tmp_path / "log", [record()])
    assert len(list(read_files([path, tmp_path / ".." / tmp_path.name / "log"]))) == 1


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.integers(1, len(A) - 2), st.integers(0, 20), st.binary(max_size=8))
def test_any_damage_to_a_line_spares_its_neighbours(at, cut, noise):
    log = LogReader("The log", [[B, A[:at] + noise + A[at + cut :], B]])
    found = [entry.user_query for entry in log]
    assert found[0] == found[-1] == "b"
    assert len(found) + log.damaged + log.newer == 3


def test_fixes_filters_and_the_count_of_hits_are_read_if_a_record_has_them():
    fix = {"kind": "spelling", "text": "wing", "field": None, "difficulty": 0.1}
    records = [
        record(block={"fixes": [fix]}, filters=["brand"], total_hits=7),
        record(block={"fixes": None}, total_hits=None),
        record(),
    ]
    new, *old = LogReader("The log", [[json.dumps(each).encode() for each in records]])
    assert (new.qpp.fixes[0].text, new.filters, new.total_hits) == ("wing", ("brand",), 7)
    assert [(each.qpp.fixes, each.filters, each.total_hits) for each in old] == [
        (None, (), None)
    ] * 2


def test_a_log_in_format_1_still_opens():
    """The file was written by version 0.1.0. Never write it anew."""
    log = read_files([Path(__file__).with_name("format-1.jsonl")])
    entries = list(log)
    assert log.damaged == log.newer == 0
    assert [(entry.user_query, entry.qpp.status, entry.missing_terms) for entry in entries] == [
        ("wing flutter", "ok", ()),
        ("wing fluter", "ok", ("fluter",)),
        ("zzz", "ok", ("zzz",)),
        ("wing", "skipped", ()),
    ]
    assert (len(entries[0].scores), len(entries[0].barcode)) == (10, 9)
    assert entries[2].qpp.signals == ("no_hits",)
