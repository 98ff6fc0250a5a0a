"""Fixes take a bounded number of requests, and never cost a search its verdict."""

import pytest

from tests.support.shop import TEXT, match

TYPO = {"query": match("title", "enamel whistlign teapot")}


def is_for_a_fix(seen):
    return seen.extra and (b"fuzz" in seen.body or b"whistling teapot" in seen.body)


@pytest.mark.parametrize("text", [TEXT, "samovar", "folding cot", "walnut tv cabinet"])
def test_a_sound_search_sends_nothing_more(wrap, proxy, store, text):
    sent = []
    for options in ({}, {"fixes": True, "relax": ["price"]}):
        proxy.seen.clear()
        assert not wrap(**options).search(index=store, body={"query": match("title", text)})["qpp"][
            "hard"
        ]
        sent.append(sorted(seen.endpoint for seen in proxy.seen))
    assert sent[0] == sent[1]


def test_the_work_is_bounded_and_a_repeat_costs_none(wrap, proxy, store):
    client = wrap(fixes=True)
    client.search(index=store, body={"query": match("title", TEXT)})
    proxy.seen.clear()
    text = "enmael whistlign teapto skilet ladel pilow curtian blankte baskte mirorr"
    client.search(index=store, body={"query": match("title", text, operator="and")})
    assert 3 < len(proxy.extras("_search")) <= 1 + 3 + 2 * 5
    first = client.search(index=store, body=TYPO)["qpp"]
    proxy.seen.clear()
    assert client.search(index=store, body=TYPO)["qpp"]["fixes"] == first["fixes"] != []
    assert not proxy.extras()


@pytest.mark.parametrize(
    ("fault", "code"),
    [("hang", "deadline"), (500, "server_error"), ("reset", "connection"), (400, "unsupported")],
)
def test_a_failed_fix_keeps_the_verdict_and_says_why(wrap, proxy, store, fault, code):
    expected = wrap().search(index=store, body=TYPO)
    client = wrap(fixes=True, deadline=1)
    proxy.rule = lambda seen: fault if is_for_a_fix(seen) else None
    response = client.search(index=store, body=TYPO)
    block = response["qpp"]
    assert (block["status"], block["reason"]["code"], block["fixes"]) == ("partial", code, [])
    assert block["difficulty"] == pytest.approx(expected["qpp"]["difficulty"])
    proxy.rule = lambda seen: None
    assert bool(client.search(index=store, body=TYPO)["qpp"]["fixes"]) == (fault != 400)


def test_a_fault_of_ours_keeps_the_verdict(wrap, store, monkeypatch, expect_internal_error):
    monkeypatch.setattr("qpp_search._scoring.fixes.repair.spellings", None)
    block = wrap(fixes=True).search(index=store, body=TYPO)["qpp"]
    assert (block["reason"]["code"], block["difficulty"] is not None) == ("internal_error", True)


def test_few_searches_are_fixed_at_once_and_the_rest_say_so(wrap, store):
    lines = [line for n in range(8) for line in ({}, {"query": match("title", "samovr" + " " * n)})]
    responses = wrap(fixes=True, deadline=30).msearch(index=store, body=lines)["responses"]
    outcomes = [
        (bool(r["qpp"]["fixes"]), (r["qpp"]["reason"] or {}).get("code")) for r in responses
    ]
    assert outcomes == [(True, None)] * 4 + [(False, "fixes_shed")] * 4


@pytest.mark.parametrize("mode", ["inline", "background"])
def test_every_client_gives_fixes(library, store, mode):
    records = []
    client = library.wrap(fixes=True, mode=mode, on_prediction=records.append)
    library.search(client, store, TYPO)
    library.wait(client.close())
    assert records[0]["qpp"]["fixes"][0]["text"] == TEXT
