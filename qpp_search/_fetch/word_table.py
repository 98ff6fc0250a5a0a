"""Reads a text word by word, so that the engine is asked only about words that are new.

A table has each word's tokens as packed records, and each term's spelling under its `hash`. Where
the analyzer reads words alone, that gives just the text's own tokens. A field that is read
`by_word` has `stand_ins` instead.
"""

import re
import struct
from bisect import bisect_right
from itertools import accumulate, chain, compress
from operator import not_
from typing import Any

import numpy as np

from qpp_search._dsl.analyzers import WordReading
from qpp_search._dsl.words import split_words
from qpp_search._fetch.corpus import Analysis, Corpus
from qpp_search._fetch.readings import Reading
from qpp_search._fetch.stand_ins import longest_tokens
from qpp_search._fetch.statistics import Token, spans_of, tokenize
from qpp_search._fetch.steps import Steps
from qpp_search._fetch.text_fields import TextField
from qpp_search._fetch.vector import Tokens

Entries = dict[bytes | int, Any]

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
_LONGEST_WORD = 60  # bytes
_FURTHEST = 2**16 - 1  # that a record can hold; only text with no spaces goes further
_WORD = re.compile(r"\S+", re.ASCII)
_LETTERS = re.compile("[a-z]{1,100}")
_UTF8 = "utf-8", "surrogatepass"


def read_by_word(reading: Reading, corpus: Corpus, texts: list[str]) -> Steps[Tokens]:
    """The tokens of each text."""
    target, known = reading.target, corpus.words.known
    texts = [" ".join(split_words(text)) for text in texts] if reading.by_word else texts
    documents = [_as_keys(target, text).split() for text in texts]
    records = [list(map(known.get, words)) for words in documents]
    pairs = list(zip(documents, records, strict=True))
    gaps = (compress(words, map(not_, found)) for words, found in pairs)
    spellings: Any = known
    if unknown := sorted(set(chain(*gaps))):
        learn = _standing_for if reading.by_word else _own_tokens
        packed, terms = yield from learn(target, [word.decode(*_UTF8) for word in unknown])
        learnt = dict(zip(unknown, packed, strict=True))
        records = [list(map(learnt.get, words, found, strict=False)) for words, found in pairs]
        # Terms first, so that a table which is cut short has the terms of all its words.
        corpus.words.learn(terms | dict(filter(_is_worth_keeping, learnt.items())))
        if not terms.keys() <= known.keys():
            spellings = known | terms
    each = list(map(b"".join, records))  # type: ignore[arg-type]
    tokens = np.frombuffer(b"".join(each), _RECORDS)
    sizes = np.array([len(packed) // _RECORD.size for packed in each], np.int64)
    ends = np.concatenate(([0], tokens["width"].cumsum(dtype=np.int64)))
    positions = ends[:-1] - ends[sizes.cumsum() - sizes].repeat(sizes) + tokens["at"]
    (kept,) = tokens["term"].nonzero()
    rows = np.arange(len(each)).repeat(sizes)[kept]
    hashes, frequencies = tokens["term"][kept], tokens["frequency"][kept]
    return Tokens(len(each), rows, hashes, positions[kept], frequencies, spellings)


def known_analysis(target: TextField, corpus: Corpus, text: str) -> Analysis | None:
    """What `analyse` would give, if the table has every word. Not for a field read `by_word`."""
    known, position = corpus.words.known, 0
    tokens: list[Token] = []
    frequencies = {}
    for word in _WORD.finditer(_as_keys(target, text).decode(*_UTF8)):
        if not (records := known.get(word[0].encode(*_UTF8))):
            return None
        for term, documents, times, at, start, end, width in _RECORD.iter_unpack(records):
            if term:
                span = word.start() + start, word.start() + end
                tokens.append((position + at, known[term], *span))
                frequencies[known[term]] = complex(documents, times)
            position += width
    return Analysis(spans_of(tokens), frequencies, corpus.totals)


def _as_keys(target: TextField, text: str) -> bytes:
    """Less what makes no difference, and no shorter. Bytes split only at ASCII white space."""
    data = text.encode(*_UTF8)
    if target.word_reading is not WordReading.PLAIN:
        return data
    return (data + b" ").lower().replace(b", ", b"  ").replace(b". ", b"  ")


def _is_worth_keeping(entry: tuple[bytes, bytes]) -> bool:
    return len(entry[0]) <= _LONGEST_WORD and len(entry[1]) <= _LONGEST_KEPT


def _own_tokens(target: TextField, words: list[str]) -> Steps[tuple[list[bytes], Entries]]:
    """The words' records, and their terms.

    A word may take any number of positions, with or without tokens, so markers before and after it
    show them. One of ASCII letters alone takes one, wherever the standard tokenizer reads it.
    """
    is_plain = target.word_reading is WordReading.PLAIN
    marked = [not (is_plain and _LETTERS.fullmatch(word)) for word in words]
    pieces: list[str] = []  # of the text that is sent
    places: list[int] = []  # of each word among them
    for word, has_markers in zip(words, marked, strict=True):
        pieces += [_MARKER] * (has_markers and not (places and marked[len(places) - 1]))
        places.append(len(pieces))
        pieces += [word, _MARKER] if has_markers else [word]
    tokens, frequencies, _ = yield from tokenize(target, [" ".join(pieces)], bare=[" ".join(words)])
    starts = list(accumulate((len(piece) + 1 for piece in pieces), initial=0))
    own: list[list[Token]] = [[] for _ in starts]
    for token in tokens:
        own[bisect_right(starts, token[2]) - 1].append(token)
    records = []
    for place, has_markers in zip(places, marked, strict=True):
        first, width = own[place][0][0] if own[place] else 0, 1
        if has_markers and own[place - 1] and own[place + 1]:
            first = own[place - 1][-1][0] + 1
            width = own[place + 1][0][0] - first
        packed, start = [], starts[place]
        for at, term, a, b in reversed(own[place]):
            times, where = frequencies[term], [at - first, a - start, b - start, width]
            if max(where) > _FURTHEST:
                where = [min(each, _FURTHEST) for each in where]
            packed.append(_RECORD.pack(hash(term), times.real, times.imag, *where))
            width = 0
        records.append(b"".join(packed[::-1]) or _RECORD.pack(0, 0, 0, 0, 0, 0, width))
    return records, {hash(term): term for term in frequencies}


def _standing_for(target: TextField, words: list[str]) -> Steps[tuple[list[bytes], Entries]]:
    table, _ = yield from longest_tokens(target, words)
    found = map(table.__getitem__, words)
    records = [_RECORD.pack(hash(term), n.real, n.imag, 0, 0, 0, 1) for term, n in found]
    return records, {hash(term): term for term, _ in table.values()}
