"""Reading by word gives what reading whole texts gives, for fewer requests."""

import random

import pytest

from tests.support.texts import MAPPINGS, QUERIES, documents, match, same_values, values

PIECES = [
    *(
        "wing",
        "WING",
        "Wings",
        "flutter",
        "the",
        "of",
        "state-of-the-art",
        "Wi-Fi",
        "PowerShot500",
        "it's",
    ),
    *("l'avion", "3.14", "$x^2$", "(see", "a),", "--", "&", "café", "Straße", "Häuser", "zebra"),
    *(
        "東京都",
        "ไทยแลนด์",
        "𠮷野家",
        "😀",
        "e\u0301",
        "\u0301x",
        "a@b.org",
        "the-",
        "-of",
        "x" * 300,
    ),
]
SPACES = [" "] * 12 + ["  ", "\n", "\t", "\u00a0", "\u202f", "\u3000", "\x1f", ", ", ""]


def custom(tokenizer, *filters, **rest):
    return {"tokenizer": tokenizer, "filter": list(filters), **rest}


FILTERS = {
    "parts": {"type": "word_delimiter", "preserve_original": True},
    "folding": {"type": "asciifolding", "preserve_original": True},
    "places": {"type": "synonym", "synonyms": ["wing flutter => buffet"]},
}
BY_WORD = {
    **{name: {"type": name} for name in ("standard", "english", "french", "simple", "whitespace")},
    "folded": custom("standard", "lowercase", "stop", "folding", "kstem"),
    "Turkish": {"type": "snowball", "language": "Turkish"},
    "graph": custom("whitespace", "word_delimiter_graph", "lowercase"),
    "twice": custom("standard", "keyword_repeat", "porter_stem", "remove_duplicates"),
}
WHOLE = {
    "split": custom("whitespace", "parts", "lowercase", "stop"),
    "synonyms": custom("standard", "lowercase", "places"),
    "html": custom("standard", "lowercase", char_filter=["html_strip"]),
    "english, by name only": custom("standard", "lowercase", "unique"),
}


def text_of(draw, words):
    return "".join(draw.choice(PIECES) + draw.choice(SPACES) for _ in range(words))


@pytest.mark.parametrize("name", [*BY_WORD, *WHOLE])
def test_any_text_gets_the_values_of_its_whole_analysis(wrap, proxy, make_index, name):
    draw = random.Random(name)
    docs = [{"text": text_of(draw, draw.randint(1, 25))} for _ in range(60)]
    analysis = {"analyzer": {"english": (BY_WORD | WHOLE)[name]}, "filter": FILTERS}
    index = make_index(docs, MAPPINGS, {"number_of_shards": 2, "analysis": analysis})
    bodies = [match(text_of(draw, draw.randint(1, 4))) for _ in range(15)]
    predictors = ["phm1@10", "phmvar@10", "clarity@10", "scs", "avg_idf"]

    def run():
        records = []
        with wrap(predictors=predictors, on_prediction=records.append) as wrapped:
            for body in bodies:
                wrapped.search(index=index, body=body)
        return records

    by_word = run()
    assert any(seen.body.count(b" zebra ") > 10 for seen in proxy.extras()) == (name in BY_WORD)
    proxy.spoil(403, "_settings")  # so the analyzer is unknown
    for ours, whole in zip(by_word, run(), strict=True):
        assert values(ours) == same_values(whole)
        assert ours["missing_terms"] == whole["missing_terms"]


def test_new_hits_cost_one_request_and_known_words_none(wrapped, proxy, make_index, monkeypatch):
    monkeypatch.setattr("qpp_search._fetch.corpus._STEADY_SHARE", 10**6)
    monkeypatch.setattr("qpp_search._fetch.corpus.LONGEST_UNCHECKED", 60)
    texts = ["red fox", "blue owl", "red owl", "green owl"]
    index = make_index([{"text": text} for text in texts], MAPPINGS)
    for text in ("fox", "blue"):
        wrapped.search(index=index, body=match(text))

    def extras(text):
        proxy.seen.clear()
        assert wrapped.search(index=index, body=match(text, size=100))["qpp"]["status"] == "ok"
        return [seen.json["docs"][0]["doc"]["text"] for seen in proxy.extras()]

    assert extras("red") == []
    assert extras("owl") == [["green"]]
    assert extras("owl Owls") == [["owl Owls"]]


def test_known_query_words_give_the_engines_values(wrap, index, monkeypatch):
    monkeypatch.setattr("qpp_search._fetch.corpus._STEADY_SHARE", 10**6)
    predictors = ["avg_idf", "scq", "scs", "phm1@10"]
    warm = wrap(predictors=predictors)
    for text in [*QUERIES, *(" ".join(doc["text"].split()[:3]) for doc in documents()[:25])]:
        cold = wrap(predictors=predictors).search(index=index, body=match(text))
        assert values(warm.search(index=index, body=match(text))) == values(cold)


def test_a_long_text_with_no_space_is_read(wrapped, make_index):
    docs = [{"text": f"wing {'flutter-drag,' * 6000}{n}"} for n in range(3)]
    assert (
        wrapped.search(index=make_index(docs, MAPPINGS), body=match("wing"))["qpp"]["status"]
        == "ok"
    )
