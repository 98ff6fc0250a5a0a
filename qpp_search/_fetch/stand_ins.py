"""One term for each word, in a field whose tokens are n-grams, shingles or sounds.

Each word goes through the field's analyzer alone, and its longest token stands for it.
"""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

from qpp_search._dsl.words import Span, word_spans
from qpp_search._fetch.corpus import Analysis, Frequency, Totals
from qpp_search._fetch.statistics import analyse
from qpp_search._fetch.steps import Steps
from qpp_search._fetch.text_fields import TextField

_SURE_WORD = "notebooks"


def analyse_by_word(target: TextField, text: str) -> Steps[Analysis]:
    """As `analyse`, with one term for each word."""
    places = word_spans(text)
    table, totals = yield from longest_tokens(target, (text[start:end] for start, end in places))
    spans: dict[str, list[Span]] = {}
    for start, end in places:
        if term := table[text[start:end]][0]:
            spans.setdefault(term, []).append((start, end))
    return Analysis(spans, {term: value for term, value in table.values() if term}, totals)


def longest_tokens(
    target: TextField, words: Iterable[str]
) -> Steps[tuple[dict[str, tuple[str, Frequency]], Totals]]:
    """If a word has several, as with trigrams, the rarest shows how common the word can be."""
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
    table = dict.fromkeys(distinct, ("", 0j))  # the analyzer drops it
    for word, terms in tokens.items():
        size = max(map(len, terms))
        longest = [term for term in terms if len(term) == size]
        rarest = min((analysis.frequencies[term] for term in longest), key=lambda f: f.real)
        table[word] = longest[0] if len(longest) == 1 else word.casefold(), rarest
    return table, analysis.totals
