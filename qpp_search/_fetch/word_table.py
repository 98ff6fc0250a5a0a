"""Reads a text word by word, for a field whose tokens are n-grams, shingles or sounds.

Each word goes through the field's analyzer alone. Its longest token stands for it. If it has
several, as with trigrams, the rarest of them shows how common the word can be.
"""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate, chain

from qpp_search._dsl.words import Span, split_words, word_spans
from qpp_search._fetch.statistics import Analysis, Corpus, Frequency, Totals, analyse
from qpp_search._fetch.steps import Steps
from qpp_search._fetch.text_fields import TextField

Occurrences = dict[str, list[int]]  # the positions of each term in a document
Entry = tuple[str, Frequency]  # a word's term, which is empty if the analyzer drops it
_ENTRY_BYTES = 260
_SURE_WORD = "notebooks"
_DROPPED: Entry = "", 0j


def analyse_by_word(target: TextField, text: str) -> Steps[Analysis]:
    """As `analyse`, with one term for each word."""
    places = word_spans(text)
    table, totals = yield from _entries(target, (text[start:end] for start, end in places))
    spans: dict[str, list[Span]] = {}
    for start, end in places:
        if term := table[text[start:end]][0]:
            spans.setdefault(term, []).append((start, end))
    return Analysis(spans, {term: value for term, value in table.values() if term}, totals)


def read_by_word(
    target: TextField, corpus: Corpus, documents: list[tuple[str, ...]]
) -> Steps[tuple[list[Occurrences], dict[str, Frequency]]]:
    """Each document's terms, and the terms' frequencies in the corpus."""
    words = [split_words(" ".join(texts)) for texts in documents]
    known = corpus.words.known
    table = {word: known.get(word) for word in set(chain(*words))}
    learnt: dict[str, Entry] = {}
    if unknown := [word for word, entry in table.items() if entry is None]:
        learnt, _ = yield from _entries(target, unknown)
        corpus.words.learn(learnt, _ENTRY_BYTES)
    entries = {word: entry or learnt[word] for word, entry in table.items()}
    read: list[Occurrences] = [{} for _ in words]
    for occurrences, each in zip(read, words, strict=True):
        for position, word in enumerate(each):
            occurrences.setdefault(entries[word][0], []).append(position)
        occurrences.pop("", None)
    return read, dict(entries.values())


def _entries(target: TextField, words: Iterable[str]) -> Steps[tuple[dict[str, Entry], Totals]]:
    # The engine counts offsets from the first value that gives a token.
    distinct = [_SURE_WORD, *sorted(set(words) - {_SURE_WORD})]
    analysis = yield from analyse(target, distinct)  # as separate values, so no token joins two
    starts = list(accumulate((len(word) + 1 for word in distinct), initial=0))
    tokens: dict[str, list[str]] = {}
    for term, spans in analysis.spans.items():
        for start, end in spans:
            place = bisect_right(starts, start) - 1
            if place < len(distinct) and end < starts[place + 1]:
                tokens.setdefault(distinct[place], []).append(term)
    table = dict.fromkeys(distinct, _DROPPED)
    for word, terms in tokens.items():
        size = max(map(len, terms))
        longest = [term for term in terms if len(term) == size]
        rarest = min((analysis.frequencies[term] for term in longest), key=lambda f: f.real)
        table[word] = longest[0] if len(longest) == 1 else word.casefold(), rarest
    return table, analysis.totals
