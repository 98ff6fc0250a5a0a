"""Reads a text word by word, so that the engine is asked only about words that are new.

A table has each word's tokens as packed records, and each term's spelling under its `hash`. Where
the analyzer reads words alone, that gives just the text's own tokens. A field that is read
`by_word` has `stand_ins` instead.
"""

import re
import struct
from bisect import bisect_right
from itertools import accumulate, chain
from typing import Any

import numpy as np

from qpp_search._dsl.words import split_words
from qpp_search._fetch.corpus import Analysis, Corpus
from qpp_search._fetch.readings import Reading
from qpp_search._fetch.stand_ins import longest_tokens
from qpp_search._fetch.statistics import Token, spans_of, tokenize
from qpp_search._fetch.steps import Steps
from qpp_search._fetch.text_fields import TextField
from qpp_search._fetch.vector import Tokens

Entries = dict[str | int, Any]

# A token: its term, its frequency, its position and span within the word, and, in a word's last
# record, the positions that the word takes. A word with no token has one record of the term 0.
_RECORD = struct.Struct("=qddHHHH")
_RECORDS = np.dtype(
    [
        ("term", "i8"),
        ("frequency", "c16"),
        *((name, "u2") for name in ("at", "start", "end", "width")),
    ]
)
_MARKER = "zebra"  # any analyzer makes a token of it
_LONGEST_KEPT = 4 * _RECORD.size  # a word of more tokens, such as a URL, seldom comes again
_LONGEST_WORD = 60  # letters
_FURTHEST = 2**16 - 1
# Python takes more characters for white space than some tokenizers do, but not among these.
_WORD = re.compile(r"[^ \t\n\r\f\v\x1c-\x1f]+")


def read_by_word(reading: Reading, corpus: Corpus, texts: list[str]) -> Steps[Tokens]:
    """The tokens of each text."""
    split = split_words if reading.by_word else _split_at_spaces
    documents, known = list(map(split, texts)), corpus.words.known
    words = list(chain(*documents))
    records = list(map(known.get, words))
    spellings: Any = known
    if None in records:
        unknown = sorted({word for word, found in zip(words, records, strict=True) if not found})
        learn = _standing_for if reading.by_word else _own_tokens
        learnt, terms = yield from learn(reading.target, unknown)
        records = [found or learnt[word] for word, found in zip(words, records, strict=True)]
        # Terms first, so that a table which is cut short has the terms of all its words.
        corpus.words.learn(terms | dict(filter(_is_worth_keeping, learnt.items())))
        if known is not corpus.words.known or not terms.keys() <= known.keys():
            spellings = known | terms
    ends = accumulate(map(len, documents))
    each = [b"".join(records[end - len(d) : end]) for d, end in zip(documents, ends, strict=True)]  # type: ignore[arg-type]
    tokens = np.frombuffer(b"".join(each), _RECORDS)
    rows = np.arange(len(each)).repeat([len(packed) // _RECORD.size for packed in each])
    starts = tokens["width"].cumsum(dtype=np.int64) - tokens["width"]
    positions = starts - starts[rows.searchsorted(rows)] + tokens["at"]
    (kept,) = tokens["term"].nonzero()
    frequencies = tokens["frequency"][kept]
    return Tokens(
        len(each), rows[kept], tokens["term"][kept], positions[kept], frequencies, spellings
    )


def known_analysis(corpus: Corpus, text: str) -> Analysis | None:
    """What `analyse` would give, if the table has every word. Not for a field read `by_word`."""
    known, position = corpus.words.known, 0
    tokens: list[Token] = []
    frequencies = {}
    for word in _WORD.finditer(text):
        if not (records := known.get(word[0])):
            return None
        for term, documents, times, at, start, end, width in _RECORD.iter_unpack(records):
            if term:
                tokens.append(
                    (position + at, known[term], word.start() + start, word.start() + end)
                )
                frequencies[known[term]] = complex(documents, times)
            position += width
    return Analysis(spans_of(tokens), frequencies, corpus.totals)


def _split_at_spaces(text: str) -> list[str]:
    return text.split() if text.isascii() else _WORD.findall(text)


def _is_worth_keeping(entry: tuple[str, bytes]) -> bool:
    return len(entry[0]) <= _LONGEST_WORD and len(entry[1]) <= _LONGEST_KEPT


def _own_tokens(target: TextField, words: list[str]) -> Steps[tuple[dict[str, bytes], Entries]]:
    """The words' records, and their terms. Markers between them show the positions each takes."""
    text = f" {_MARKER} ".join(["", *words, ""])[1:]
    tokens, frequencies, _ = yield from tokenize(target, [text], bare=[" ".join(words)])
    gap = len(_MARKER) + 1
    markers = list(accumulate((gap + len(word) + 1 for word in words), initial=0))
    marked = [0] * len(markers)  # the position of the marker before each word
    own: list[list[Token]] = [[] for _ in markers]
    for token in tokens:
        number = bisect_right(markers, token[2]) - 1
        if token[2] < markers[number] + gap:
            marked[number] = token[0]
        else:
            own[number].append(token)
    records = {}
    for number, word in enumerate(words):
        first, start = marked[number] + 1, markers[number] + gap
        width, packed = max(marked[number + 1] - first, 0), []
        for at, term, a, b in reversed(own[number]):
            count, place = frequencies[term], (min(at - first, _FURTHEST), a - start, b - start)
            packed.append(_RECORD.pack(hash(term), count.real, count.imag, *place, width))
            width = 0
        records[word] = b"".join(packed[::-1]) or _RECORD.pack(0, 0, 0, 0, 0, 0, width)
    return records, {hash(term): term for term in frequencies}


def _standing_for(target: TextField, words: list[str]) -> Steps[tuple[dict[str, bytes], Entries]]:
    table, _ = yield from longest_tokens(target, words)
    records = {
        word: _RECORD.pack(hash(term), count.real, count.imag, 0, 0, 0, 1)
        for word, (term, count) in table.items()
    }
    return records, {hash(term): term for term, _ in table.values()}
