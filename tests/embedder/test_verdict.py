"""What an embedder does to the verdict, and what it must not do."""

import random
import zlib
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

import qpp_search
from qpp_search._model.embedder import load_embedder
from qpp_search._model.familiarity import suits
from qpp_search._model.profile import builtin_profile
from qpp_search.errors import MissingExtraError, OptionError
from tests.support import shop
from tests.support.gate_corpus import ANSWERS, DOCUMENTS, mappings
from tests.support.texts import EMBEDDER, match

TEXT = "read the lines of a file"
GERMAN = [
    "Die Rückerstattung erfolgt innerhalb von fünf Werktagen auf die ursprüngliche Karte.",
    "Vergessene Passwörter werden über einen zugeschickten Verweis zurückgesetzt.",
    "Rechnungen sind binnen dreißig Tagen per Überweisung oder Karte zu bezahlen.",
    "Gutscheine werden an der Kasse eingelöst und lassen sich nicht kombinieren.",
]


@pytest.fixture
def ask(client, index):
    def search(body, index=index, **options):
        with qpp_search.wrap(client, deadline=None, **options) as wrapped:
            body = match(body) if isinstance(body, str) else body
            return wrapped.search(index=index, body=body)["qpp"]

    return search


def test_hits_that_hold_the_words_in_another_sense_are_harder_and_say_so(ask):
    text = "picture frame"  # the hits are about stack frames
    lexical, meant = ask(text), ask(text, embedder=EMBEDDER)
    good = ask(TEXT, embedder=EMBEDDER)
    assert (meant["status"], lexical["hard"], good["hard"]) == ("ok", False, False)
    assert meant["difficulty"] > max(lexical["difficulty"], good["difficulty"]) + 0.05
    assert "meaning_mismatch" in ask("prison cell", embedder=EMBEDDER)["signals"]
    assert "meaning_mismatch" not in ask("prison cell")["signals"]


def test_answered_questions_stay_easy_on_a_small_index(ask, make_index):
    name = make_index(DOCUMENTS, mappings())
    blocks = [ask(text, name, embedder=EMBEDDER) for text in ANSWERS]
    assert {block["status"] for block in blocks} == {"ok"}
    assert sum(block["hard"] for block in blocks) <= 1


def test_it_reads_the_query_and_thirty_hits_whatever_the_page(ask, client, index, watched):
    expected = ask(TEXT, embedder=watched)["difficulty"]
    hits = client.search(index=index, body=match(TEXT, size=40))["hits"]["hits"]
    assert [hit["_source"]["text"] in watched.texts for hit in hits[:30]] == [True] * 30
    assert hits[39]["_source"]["text"] not in watched.texts
    assert expected != ask(TEXT)["difficulty"]
    for page in ({"size": 3}, {"size": 50}, {"from": 10}, {"size": 50, "_source": False}):
        block = ask(match(TEXT, **page), embedder=EMBEDDER)
        assert (block["status"], block["difficulty"]) == ("ok", pytest.approx(expected))


def test_it_reads_the_child_that_matched(ask, make_index, watched):
    name = make_index(shop.families(), shop.FAMILY_MAPPINGS)
    block = ask({"query": shop.by_child(shop.match("about"))}, name, embedder=watched)
    assert (block["status"], block["hard"]) == ("ok", False)
    assert any("suits any hob" in text for text in watched.texts)


def test_it_works_beside_the_judge(ask):
    def judge(query, texts):
        assert len(texts) == 10
        return np.linspace(3, -6, 10)

    set_ups = ({}, {"judge": judge}, {"embedder": EMBEDDER}, {"judge": judge, "embedder": EMBEDDER})
    blocks = [ask(TEXT, **options) for options in set_ups]
    assert {block["status"] for block in blocks} == {"ok"}
    assert len({block["difficulty"] for block in blocks}) == 4


def test_a_model_whose_cosines_are_all_high_gives_much_the_same_verdict(ask, watched):
    def narrow(texts):
        vectors = np.array(watched(texts))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.hstack([vectors, np.full((len(texts), 1), 2.0)])

    for text in (TEXT, "python snake"):
        expected = ask(text, embedder=EMBEDDER)["difficulty"]
        assert ask(text, embedder=narrow)["difficulty"] == pytest.approx(expected, abs=0.02)


def test_a_model_that_knows_nothing_leaves_the_lexical_verdict(ask):
    def noise(texts):
        return [
            [random.Random(zlib.crc32(t.encode()) + n).random() for n in range(9)] for t in texts
        ]

    made_with_another = replace(builtin_profile(), helps={"embedder": True}, embedder_mark=0.49)
    for profile in (None, made_with_another):
        assert ask(TEXT, embedder=noise, profile=profile)["difficulty"] == ask(TEXT)["difficulty"]


def test_long_documents_are_left_to_the_lexical_verdict(ask, make_index):
    name = make_index([{"text": each["text"] * 50} for each in DOCUMENTS], mappings())
    text = "forgotten password"
    assert ask(text, name, embedder=EMBEDDER)["difficulty"] == ask(text, name)["difficulty"]


def test_an_english_model_leaves_german_texts_to_the_lexical_verdict(ask, make_index):
    name = make_index([{"text": text} for text in GERMAN])
    text = "Rückerstattung auf die Karte"
    block = ask(text, name, embedder=EMBEDDER)
    assert (block["status"], block["difficulty"]) == ("ok", ask(text, name)["difficulty"])


@pytest.mark.parametrize(
    "broken",
    [
        lambda texts: 1 / 0,
        lambda texts: None,
        lambda texts: [[1.0, 2.0]],
        lambda texts: [[float("nan")] for _ in texts],
        lambda texts: [[1.0] * (n + 1) for n in range(len(texts))],
        lambda texts: texts,
    ],
)
def test_a_failure_leaves_the_lexical_verdict_and_is_named(ask, broken):
    block = ask(TEXT, embedder=broken)
    assert (block["status"], block["reason"]["code"]) == ("partial", "embedder_failed")
    assert block["difficulty"] == ask(TEXT)["difficulty"]


def test_a_model_loads_from_a_folder(ask, tmp_path):
    from huggingface_hub import hf_hub_download

    for name in ("onnx/model_quantized.onnx", "tokenizer.json"):
        (tmp_path / name.removeprefix("onnx/")).symlink_to(hf_hub_download(EMBEDDER, name))
    assert ask(TEXT, embedder=tmp_path)["difficulty"] == ask(TEXT, embedder=EMBEDDER)["difficulty"]


def test_bad_options_are_refused_when_the_client_is_wrapped(client, tmp_path, monkeypatch):
    async def waits(texts):
        return []

    for options, message in [
        ({"embedder": 3}, "embedder must be"),
        ({"embedder": " "}, "embedder must be"),
        ({"embedder": waits}, "plain function"),
        ({"embedder": tmp_path}, "did not load: it has no onnx/model.onnx"),
        ({"embedding_cache": tmp_path / "vectors.db"}, "needs an embedder"),
        ({"embedder": EMBEDDER, "embedding_cache": tmp_path / "no" / "x"}, "cannot be used"),
    ]:
        with pytest.raises(OptionError, match=message):
            qpp_search.wrap(client, **options)
    monkeypatch.setattr("qpp_search._runtime.extras.find_spec", lambda _: None)
    with pytest.raises(MissingExtraError, match=r"\[embeddings\]"):
        qpp_search.wrap(client, embedder="some/model")


def test_a_tokenizer_that_knows_chinese_words_suits_chinese_texts():
    def in_pairs(text):  # as a multilingual one does, which is too large for these tests
        return [word[n : n + 2] for word in text.split() for n in range(0, len(word), 2)]

    texts = "如何退款", ["退款将在五个工作日内退回原来的银行卡"]
    assert suits(SimpleNamespace(pieces=in_pairs), *texts)
    assert not suits(load_embedder(EMBEDDER), *texts)
