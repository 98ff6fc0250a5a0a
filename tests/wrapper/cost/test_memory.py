"""The same search that gets the same page costs no request, and is never stale for long."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from opensearchpy import helpers

import qpp_search
from tests.support.texts import ENGLISH, MAPPINGS, QUERIES, documents, match, same_values, values

BODY = match(QUERIES[0])
OWN = ("query_id", "timestamp", "application", "qpp")


def reused(wrapped):
    return qpp_search.counters(wrapped)["predictions_reused"]


def test_a_repeated_search_sends_nothing_and_is_logged_as_its_own(library, proxy, index):
    records = []
    wrapped, body = library.wrap(on_prediction=records.append), match("wing flutter zzqq")
    first = library.search(wrapped, index, body)
    expected = values(first)
    first["qpp"]["predictors"].clear()  # the app's to change
    proxy.seen.clear()
    time.sleep(0.002)
    with qpp_search.context(application="shop"):
        again = library.search(wrapped, index, body)
    assert (proxy.extras(), values(again), reused(wrapped)) == ([], expected, 1)
    assert [records[0][key] == records[1][key] for key in OWN] == [False] * 4
    assert records[1]["query_id"] == again["qpp"]["query_id"]
    one, other = ({k: v for k, v in record.items() if k not in OWN} for record in records)
    assert one == other
    assert (other["missing_terms"], len(other["barcode"])) == (["zzqq"], 9)


def test_background_mode_remembers_too(wrap, proxy, index):
    records = []
    with wrap(mode="background", on_prediction=records.append) as wrapped:
        for _ in range(40):
            wrapped.search(index=index, body=BODY)
    assert (len(proxy.extras("_search")), reused(wrapped)) == (1, 39)
    assert len({record["query_id"] for record in records}) == 40
    assert len({record["qpp"]["difficulty"] for record in records}) == 1


def test_another_user_or_another_typed_text_is_not_the_same_search(wrap, index):
    told = []
    wrapped = wrap(query_text=lambda _: told[-1] if told else None)
    wrapped.search(index=index, body=BODY, http_auth=("ann", "secret"))
    wrapped.search(index=index, body=BODY, http_auth=("bob", "secret"))
    easy = wrapped.search(index=index, body=BODY)["qpp"]
    with qpp_search.context(user_query="pension reform"):
        by_context = wrapped.search(index=index, body=BODY)["qpp"]
    told.append("mortgage rates")
    by_function = wrapped.search(index=index, body=BODY)["qpp"]
    assert reused(wrapped) == 0
    assert [block["hard"] for block in (easy, by_context, by_function)] == [False, True, True]


def test_an_unknown_caller_is_never_remembered(wrap, client, index):
    plain = type(client)(client.transport.hosts)
    send = plain.transport.perform_request
    plain.transport.perform_request = lambda *given, **rest: send(*given, **rest)
    with plain, qpp_search.wrap(plain) as wrapped:
        for _ in range(2):
            wrapped.search(index=index, body=match("zzqq"))
        assert reused(wrapped) == 0


def test_a_session_and_a_new_ubi_id_do_not_make_it_another_search(wrapped, proxy, index):
    def drop_ext(seen):  # this engine has no UBI plugin
        if b',"ext"' in seen.body:
            seen.body = seen.body.partition(b',"ext"')[0] + b"}"

    proxy.rule = drop_ext
    for name in ("a", "b"):
        body = BODY | {"ext": {"ubi": {"query_id": name}}}
        assert wrapped.search(index=index, body=body, preference=name)["qpp"]["query_id"] == name
    assert reused(wrapped) == 1


@pytest.mark.parametrize("fault", [403, 500])
def test_a_failure_is_not_remembered(wrapped, proxy, index, fault, monkeypatch):
    monkeypatch.setattr("qpp_search._fetch.circuit_breaker._REFUSAL_SECONDS", 0)
    proxy.spoil(fault, "_search")
    assert wrapped.search(index=index, body=BODY)["qpp"]["status"] == "partial"
    proxy.spoil(None)
    assert wrapped.search(index=index, body=BODY)["qpp"]["status"] == "ok"


def test_the_same_hits_from_a_search_that_timed_out_get_no_verdict(client, wrapped, proxy, index):
    wrapped.search(index=index, body=BODY)
    partial = client.search(index=index, body=BODY) | {"timed_out": True}
    proxy.rule = lambda seen: None if seen.extra else partial
    assert wrapped.search(index=index, body=BODY)["qpp"]["difficulty"] is None


def test_a_write_that_moves_the_scores_shows_at_once(client, wrap, wrapped, make_index):
    index = make_index(documents(), MAPPINGS)
    for more in (documents(30, seed=2), documents(30, seed=3)):
        wrapped.search(index=index, body=BODY)
        helpers.bulk(client, ({"text": doc["text"]} for doc in more), index=index, refresh=True)
        expected = wrap().search(index=index, body=BODY)
        assert values(wrapped.search(index=index, body=BODY)) == same_values(expected)


@pytest.mark.parametrize("clock", ["_scoring.memory", "_fetch.layout_loader"])
def test_a_change_that_the_page_hides_shows_in_time(
    client, wrap, wrapped, make_index, monkeypatch, clock
):
    """A second index is filled. It has none of the top hits, but many of the next."""
    monkeypatch.setattr(f"qpp_search.{clock}.LIFETIME", 0.5)
    weak, body = make_index([], MAPPINGS), match("wing", track_total_hits=False)
    both = f"{make_index(documents(), MAPPINGS)},{weak}"
    before = wrapped.search(index=both, body=body)
    helpers.bulk(client, [{"text": "wing other"}] * 5, index=weak, refresh=True)
    time.sleep(0.5)
    after = wrapped.search(index=both, body=body)
    assert after["hits"] == before["hits"]
    assert values(after) == same_values(wrap().search(index=both, body=body))
    assert values(after) != same_values(before)


def test_a_mapping_change_ends_what_is_remembered_and_a_reload_alone_does_not(
    client, wrapped, make_index, monkeypatch
):
    monkeypatch.setattr("qpp_search._fetch.layout_loader.LIFETIME", 1)
    index, counts = make_index(documents(), MAPPINGS), []
    wrapped.search(index=index, body=BODY)
    for added in ({}, {"title": ENGLISH}):
        client.indices.put_mapping(index=index, body={"properties": added})
        time.sleep(1)
        wrapped.search(index=index, body=match(f"river {len(added)}"))  # reads the mapping again
        wrapped.search(index=index, body=BODY)
        counts.append(reused(wrapped))
    assert counts == [1, 1]


def test_memory_is_bounded(wrap, index, monkeypatch):
    wrapped = wrap()
    monkeypatch.setattr("qpp_search._scoring.memory._Entry.nbytes", 5 * 2**20)
    for text in [*QUERIES, QUERIES[-1], QUERIES[0]]:
        wrapped.search(index=index, body=match(text))
    assert reused(wrapped) == 1


def test_equal_items_of_an_msearch_share_their_work(wrapped, proxy, index):
    items = wrapped.msearch(index=index, body=[{}, BODY] * 5)["responses"]
    assert (len(proxy.extras("_search")), reused(wrapped)) == (1, 4)
    assert [values(item) for item in items] == [values(items[0])] * 5
    assert len({item["qpp"]["query_id"] for item in items}) == 5


def test_equal_searches_in_flight_share_their_work(library, proxy, index):
    wrapped, arrived = library.wrap(), threading.Barrier(8)
    library.search(wrapped, index, match(QUERIES[1]))
    proxy.seen.clear()

    def hold_until_all_have_come(seen):
        if not seen.extra:
            arrived.wait(30)

    proxy.rule = hold_until_all_have_come

    async def search_all():
        return await asyncio.gather(*(wrapped.search(index=index, body=BODY) for _ in range(8)))

    if library.is_async:
        responses = library.wait(search_all())
    else:
        with ThreadPoolExecutor(8) as pool:
            responses = list(pool.map(lambda _: wrapped.search(index=index, body=BODY), range(8)))
    assert {response["qpp"]["status"] for response in responses} == {"ok"}
    assert len(proxy.extras("_search")) == 1


def test_an_equal_search_that_hangs_holds_up_no_other(wrap, proxy, index):
    wrapped, stuck = wrap(deadline=2), threading.Event()

    def hang_the_first(seen):
        if not (seen.extra or stuck.is_set()):
            stuck.set()
            return "hang"
        return None

    proxy.rule = hang_the_first
    with ThreadPoolExecutor(1) as pool:
        pool.submit(wrapped.search, index=index, body=BODY)
        assert stuck.wait(30)
        assert wrapped.search(index=index, body=BODY)["qpp"]["status"] == "ok"
        proxy.stopped.set()


def test_a_change_that_another_search_notices_ends_what_is_remembered(
    client, wrapped, make_index, monkeypatch
):
    monkeypatch.setattr("qpp_search._fetch.layout_loader.LIFETIME", 1)
    weak, body = make_index([], MAPPINGS), match("wing", track_total_hits=False)
    both = f"{make_index(documents(), MAPPINGS)},{weak}"
    before = wrapped.search(index=both, body=body)
    helpers.bulk(client, [{"text": "wing other"}] * 5, index=weak, refresh=True)
    time.sleep(1)
    wrapped.search(index=both, body=BODY)  # it reads the same mappings again, and new totals
    assert values(wrapped.search(index=both, body=body)) != same_values(before)


def test_equal_searches_wait_for_one_judge(wrap, index):
    calls, judging = [], threading.Event()

    def judge(_, texts):
        calls.append(judging.set())
        time.sleep(1.5)
        return [1.0] * len(texts)

    wrapped = wrap(judge=judge, deadline=1)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(wrapped.search, index=index, body=BODY)
        assert judging.wait(30)
        assert (wrapped.search(index=index, body=BODY)["qpp"]["status"], len(calls)) == ("ok", 1)


def test_an_item_whose_page_has_changed_is_scored_beside_the_new_ones(client, wrapped, make_index):
    index = make_index(documents(), MAPPINGS)
    wrapped.search(index=index, body=BODY)
    client.index(index=index, body={"text": QUERIES[0]}, refresh=True)
    items = wrapped.msearch(index=index, body=[{}, BODY, {}, match(QUERIES[1])])["responses"]
    assert ([item["qpp"]["status"] for item in items], reused(wrapped)) == (["ok", "ok"], 0)
