"""Nothing passes between two callers: no cached data, no refusal and no pause."""

import base64
import gc
import tracemalloc

import pytest

import qpp_search
from tests.support.texts import MAPPINGS, QUERIES, documents, match

BODY = match(QUERIES[0])


def test_extra_requests_carry_the_calls_identity_and_nothing_else(library, proxy, make_index):
    index = make_index(documents(), MAPPINGS, {"number_of_shards": 2})

    def drop_ext(seen):  # this engine has no UBI plugin
        seen.body = seen.body.replace(b'"ext":{"ubi":{}},', b"") if not seen.extra else seen.body

    proxy.rule = drop_ext
    body = {"ext": {"ubi": {}}, **BODY, "_source": False}
    response = library.search(library.wrap(), index, body, "ann", routing="r", preference="p")
    assert response["qpp"]["status"] == "ok"
    token = "Basic " + base64.b64encode(b"ann:secret").decode()
    assert {seen.headers["authorization"] for seen in proxy.seen} == {token}
    assert len(proxy.extras()) == len(proxy.seen) - 1
    assert not any(b"ubi" in seen.body for seen in proxy.extras())
    assert {seen.params["realtime"] for seen in proxy.extras("_mtermvectors")} == {"false"}
    probes = [seen.params for seen in proxy.extras("_search") if seen.json["size"]]
    assert {(params["routing"], params["preference"]) for params in probes} == {("r", "p")}


def test_nothing_cached_passes_between_identities(library, proxy, index):
    wrapped, counts = library.wrap(), []
    for user in ("ann", "bob", None, "ann"):
        proxy.seen.clear()
        library.search(wrapped, index, BODY, user)
        counts.append(len(proxy.extras()))
    assert counts[0] == counts[1] == counts[2] > counts[3]


def test_one_identitys_refusal_is_not_anothers(wrapped, proxy, index):
    proxy.rule = lambda seen: 403 if seen.extra and "x-tenant" in seen.headers else None
    refused = wrapped.search(index=index, body=BODY, headers={"x-tenant": "a"})
    assert refused["qpp"]["reason"]["code"] == "forbidden"
    assert wrapped.search(index=index, body=BODY)["qpp"]["status"] == "ok"


def test_tracing_headers_are_no_identity(wrapped, proxy, index):
    for n in range(3):
        wrapped.search(index=index, body=BODY, headers={"traceparent": str(n)}, opaque_id=str(n))
    assert len(proxy.extras("_mapping")) == 1


@pytest.mark.parametrize("error", ["security_exception", "made_up", 429])
def test_one_users_failures_pause_nobody_else(wrapped, proxy, index, monkeypatch, error):
    monkeypatch.setattr("qpp_search._fetch.circuit_breaker._FIRST_PAUSE", 60)
    fault = error if error == 429 else (500, error)
    proxy.rule = lambda seen: fault if seen.extra and "x-tenant" in seen.headers else None
    for _ in range(5):
        block = wrapped.search(index=index, body=BODY, headers={"x-tenant": "a"})["qpp"]
    refused = error == "security_exception"
    assert block["reason"]["code"] == ("forbidden" if refused else "backing_off")
    assert wrapped.search(index=index, body=BODY)["qpp"]["status"] == "ok"


@pytest.mark.parametrize(
    ("fault", "code"), [(429, "backing_off"), ((500, "security_exception"), "forbidden")]
)
def test_strain_on_several_users_pauses_all_and_their_rights_do_not(
    wrapped, proxy, index, monkeypatch, fault, code
):
    monkeypatch.setattr("qpp_search._fetch.circuit_breaker._FIRST_PAUSE", 60)
    for spoilt, body in ((None, BODY), (fault, match(QUERIES[1]))):
        proxy.spoil(spoilt)
        for user in "abcd":
            block = wrapped.search(index=index, body=body, headers={"x-tenant": user})["qpp"]
    assert block["reason"]["code"] == code


def test_a_user_with_changing_tokens_is_paused_and_a_known_user_is_not(
    wrapped, proxy, index, monkeypatch
):
    monkeypatch.setattr("qpp_search._fetch.circuit_breaker._FIRST_PAUSE", 60)
    wrapped.search(index=index, body=BODY)
    proxy.rule = lambda seen: 429 if seen.extra and "x-token" in seen.headers else None
    for token in range(11):
        block = wrapped.search(index=index, body=BODY, headers={"x-token": str(token)})["qpp"]
    assert block["reason"]["code"] == "backing_off"
    assert wrapped.search(index=index, body=BODY)["qpp"]["status"] == "ok"


def test_wraps_of_one_client_share_no_cache_and_no_refusal(wrap, proxy, index):
    proxy.spoil(403, "_mtermvectors")
    wrap().search(index=index, body=BODY)
    proxy.spoil(None)
    assert wrap().search(index=index, body=BODY)["qpp"]["status"] == "ok"
    assert len(proxy.extras("_mapping")) == 2


def test_the_caches_hold_no_more_than_they_count_under_rotating_tokens(client, index):
    def search(numbers):
        for number in numbers:
            wrapped.search(index=index, body=BODY, headers={"x-token": f"{number:07000}"})
        gc.collect()
        return tracemalloc.get_traced_memory()[0], qpp_search.counters(wrapped)["cache_bytes"]

    with qpp_search.wrap(client, deadline=None) as wrapped:
        tracemalloc.start()
        try:
            before, after = search(range(20)), search(range(20, 80))
        finally:
            tracemalloc.stop()
    held, counted = (late - early for early, late in zip(before, after, strict=True))
    assert held <= 1.1 * counted
