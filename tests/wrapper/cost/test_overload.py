"""With more searches than there is time for, some get a whole prediction and the rest none."""

import asyncio
import threading
import time
from collections import Counter

import pytest

from tests.support.texts import documents, match

TEXTS = list(dict.fromkeys(" ".join(each["text"].split()[-4:]) for each in documents()))[:100]


def codes(responses):
    return Counter(each["qpp"]["reason"] and each["qpp"]["reason"]["code"] for each in responses)


def probed(proxy):
    sent = b"".join(seen.body for seen in proxy.extras() if b'"size":100' in seen.body)
    return {text for text in TEXTS if f'"{text}"'.encode() in sent}


@pytest.mark.parametrize("library", ["opensearch-async", "elasticsearch-async"], indirect=True)
def test_past_the_limit_a_search_sends_nothing_and_is_still_logged(
    library, proxy, index, monkeypatch
):
    monkeypatch.setattr("qpp_search._scoring.capacity._USUAL_WAIT", 30)
    records = []
    wrapped = library.wrap(deadline=30, on_prediction=records.append)
    library.search(wrapped, index, match("wing"))
    listings = [{"query": {"bool": {"filter": {"term": {"n": n}}}}} for n in range(40)]
    bodies = [
        *listings,
        *map(match, TEXTS),
        match("wing"),
        match("zzqq"),
        match("wing", sort=["n"]),
    ]

    async def search_all():
        return await asyncio.gather(*(wrapped.search(index=index, body=b) for b in bodies))

    *new, repeated, empty, by_field = library.wait(search_all())[len(listings) :]
    assert codes(new) == {None: 32, "shed": 68}
    assert probed(proxy) == set(TEXTS[:32])
    assert {each["qpp"]["status"] for each in new[32:]} == {"skipped"}
    assert (repeated["qpp"]["status"], empty["qpp"]["hard"]) == ("ok", True)
    assert by_field["qpp"]["reason"]["code"] == "field_sort"
    assert {record["user_query"] for record in records} == {*TEXTS, "wing", "zzqq", None}
    assert library.search(wrapped, index, match(TEXTS[-1]))["qpp"]["status"] == "ok"


@pytest.mark.parametrize("library", ["opensearch-async"], indirect=True)
def test_late_predictions_lower_the_limit_and_failed_calls_give_theirs_back(
    library, proxy, index, monkeypatch
):
    monkeypatch.setattr("qpp_search._fetch.circuit_breaker._STRIKES", 1000)
    monkeypatch.setattr("qpp_search._fetch.circuit_breaker._NEWCOMERS", 1000)
    monkeypatch.setattr("qpp_search._scoring.capacity._USUAL_WAIT", 1)
    wrapped, over = library.wrap(deadline=0.3), threading.Event()

    async def burst(name):
        searches = (wrapped.search(index=name, body=match(text)) for text in TEXTS[:40])
        return await asyncio.gather(*searches, return_exceptions=True)

    assert all(isinstance(each, Exception) for each in library.wait(burst("no-such-index")))
    proxy.rule = lambda seen: None if not seen.extra or over.wait(60) else "hang"
    assert [codes(library.wait(burst(index)))["shed"] for _ in range(3)] == [8, 24, 32]
    over.set()


def test_a_large_msearch_is_scored_in_slices(wrap, proxy, index, monkeypatch):
    monkeypatch.setattr("qpp_search._scoring.capacity._SECONDS_PER_HIT", 0.1)
    lines = [line for text in TEXTS for line in ({}, match(text))]
    responses = wrap(deadline=30).msearch(index=index, body=lines)["responses"]
    assert codes(responses) == {None: 100}
    sizes = [seen.body.count(b'"size":100') for seen in proxy.extras("_msearch")]
    assert sizes[0] == 18 < sizes[1]


def test_the_items_that_there_is_no_time_for_are_not_begun(client, wrap, proxy, index, monkeypatch):
    monkeypatch.setattr("qpp_search._scoring.capacity._SECONDS_PER_HIT", 0.03)
    wrapped, lines = wrap(deadline=3), [line for text in TEXTS for line in ({}, match(text))]
    wrapped.search(index=index, body=match("wing"))
    reply = client.msearch(index=index, body=lines)  # given at once, or it would hide our delay
    proxy.rule = lambda s: time.sleep(2.2 * (s.endpoint == "_msearch")) if s.extra else reply
    responses = wrapped.msearch(index=index, body=lines)["responses"]
    begun = 100 - codes(responses)["shed"]
    assert codes(responses[:begun]) == {None: begun}
    assert probed(proxy) <= set(TEXTS[:begun])
    assert 0 < begun < 10
