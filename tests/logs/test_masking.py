"""By default a log holds no e-mail address and no card number, and only its owner can read it."""

import json
import random
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qpp_search
from qpp_search.logs._masking import masked

VISA = "4111111111111111"
TEXT = f"wing refund for Ann.Lee+shop@mail.example.org card {VISA} typoo"


def search(client, index, path, text=TEXT, **options):
    records = []
    with qpp_search.wrap(
        client, log=path, on_prediction=records.append, deadline=None, **options
    ) as wrapped:
        wrapped.search(index=index, body={"query": {"match": {"text": text}}})
    assert json.loads(path.read_text().splitlines()[-1]) == records[0]
    return records[0]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "log.jsonl"


@pytest.mark.parametrize("text", [TEXT, TEXT.removeprefix("wing ")], ids=["hits", "no hits"])
def test_both_are_masked_in_the_text_and_its_words(client, docs, path, text):
    record = search(client, docs, path, text)
    assert record["user_query"].endswith("refund for [email] card [card] typoo")
    assert record["missing_terms"] == ["refund", "for", "card", "typoo"]


def test_both_are_masked_in_ids_and_names(client, make_index, path):
    index = make_index([{"_id": name, "text": "wing"} for name in ("ann@example.org", VISA, "d1")])
    with qpp_search.context(query_id="ann@example.org/7", application=f"till {VISA}"):
        record = search(client, index, path, "wing")
    assert sorted(record["query_response_hit_ids"]) == ["[card]", "[email]", "d1"]
    assert (record["query_id"], record["application"]) == ("[email]/7", "till [card]")
    assert record["qpp"]["query_id"] == "[email]/7"


@pytest.mark.parametrize("kind", ["query_string", "simple_query_string"])
def test_query_syntax_does_not_cut_an_address_in_two(client, docs, kind):
    records, query = [], {"query": "wing john.smith+shop@example.org", "fields": ["text"]}
    with qpp_search.wrap(client, on_prediction=records.append, deadline=None) as wrapped:
        wrapped.search(index=docs, body={"query": {kind: query}})
    assert records[0]["user_query"] == "wing [email]"
    assert set(records[0]["missing_terms"]) <= {"wing"}


def test_a_number_on_the_edge_of_the_longest_text_is_not_cut_into_view(client, docs, path):
    assert "4111" not in search(client, docs, path, "wing " * 798 + VISA)["user_query"]


def test_redact_adds_to_the_masking(client, docs, path):
    record = search(
        client, docs, path, redact=lambda text: text.replace("@", " ").replace("wing", "x")
    )
    assert record["user_query"] == "x refund for [email] card [card] typoo"


def test_masking_can_be_turned_off(client, docs, path):
    assert search(client, docs, path, mask=False)["user_query"] == TEXT


def test_only_its_owner_can_read_a_new_log_also_after_rotation(client, docs, path):
    with qpp_search.wrap(client, log=path) as wrapped:
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        path.unlink()
        wrapped.search(index=docs)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.chmod(0o640)  # the owner's choice stands
    search(client, docs, path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("4111 1111 1111 1111 12/29", "[card] 12/29"),
        ("order 2024 4111-1111-1111-1111 123", "order 2024 [card] 123"),
        ("4111 - 1111 - 1111 - 1111", "[card]"),
        ("4111/1111/1111/1111 ann.lee%40example.org", "[card] [email]"),
        ("visa4111111111111111exp", "visa[card]exp"),
        ("amex 3782 822463 10005.", "amex [card]."),
        ("\uff14" + "\uff11" * 15, "[card]"),
        ("5555555555554444 2223003122003222 6011111111111117", "[card] [card] [card]"),
        ("30569309025904, 3530111333300000, 6200000000000005", "[card], [card], [card]"),
        ("<o'neil@münchen.de>, bo@x.co.uk.", "<[email]>, [email]."),
        ("ann@163.com,bob@example.com", "[email],[email]"),
    ],
)
def test_what_is_masked(text, expected):
    assert masked(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "4111111111111112",  # the wrong check digit
        "1111111111111117",  # no card's prefix
        "4222222222222 250 g",  # 13 digits that pass the check, as a tenth of EANs do
        "9783161484100",
        "00000000-4111-1111-1111-1111abcdef00",
        "sizes 40 42 44 46 48 50 52 54",
        "react@18.2.0 lodash@latest @home 2 @ 3.50",
    ],
)
def test_what_survives(text):
    assert masked(text) == text


def test_every_ean_13_survives_and_every_card_goes():
    rng = random.Random(0)
    for _ in range(2000):
        ean = f"4{rng.randrange(10**12):012}"
        assert ean in masked(f"{rng.randrange(10**4)} {ean} {rng.randrange(1000)}")
        start = f"4{rng.randrange(10**14):014}"
        total = sum(int(d) for n, digit in enumerate(start) for d in str(int(digit) * (2 - n % 2)))
        groups = [f"{start}{-total % 10}"[at : at + 4] for at in range(0, 16, 4)]
        text = (
            f"{rng.randrange(10**5)} {rng.choice(['', ' ', '-']).join(groups)} {rng.randrange(999)}"
        )
        assert sum(map(str.isdigit, masked(text))) <= 8


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(), st.text())
def test_any_text_around_them_hides_neither(before, after):
    assert "smithers" not in masked(f"{before} smithers@example.org {after}")
    assert VISA not in masked(f"{before} {VISA} {after}")


@pytest.mark.timeout(60)
@pytest.mark.parametrize("unit", ["a", "a@", "a%40", "a.", "1", "4111 ", "a@b.1.", " ", "1 "])
def test_long_and_repetitive_text_ends(unit):
    text = "a@" + unit * (200_000 // len(unit))
    assert len(masked(text)) <= len(text) * 2
