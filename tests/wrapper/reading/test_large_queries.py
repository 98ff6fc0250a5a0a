"""The work of reading a search grows no faster than the search, or than the mapping."""

import time

import pytest

from tests.support.shop import both, by_child, match

SHAPES = {
    "a clause for each word": lambda words: both(must=[match("title", word) for word in words]),
    "a child for each word": lambda words: both(must=[by_child(match("title", w)) for w in words]),
}


def no_hits(seen):
    """The engine would refuse such large searches, so the proxy answers them."""
    return {"hits": {"hits": []}} if seen.endpoint == "_search" else None


def seconds(search):
    started = time.process_time()
    search()
    return time.process_time() - started


@pytest.mark.parametrize("shape", SHAPES.values(), ids=list(SHAPES))
def test_many_clauses(ask, proxy, shape):
    proxy.rule = no_hits
    ask(match("title"))
    few, many = (shape([f"{n:x}" for n in range(count)]) for count in (300, 4800))
    assert seconds(lambda: ask(many)) < 4 * 16 * seconds(lambda: ask(few))


def test_a_pattern_over_many_fields(ask, proxy, make_index):
    fields = {
        f"field{n}": {"type": "text", "fields": {"raw": {"type": "keyword"}}} for n in range(2000)
    }
    limit = {"index.mapping.total_fields.limit": 5000}
    index = make_index([{"field0": "teapot"}], {"properties": fields}, limit)
    proxy.rule = no_hits
    assert (
        seconds(lambda: ask({"multi_match": {"query": "teapot", "fields": ["field*"]}}, index)) < 2
    )
