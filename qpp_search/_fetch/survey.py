"""What a text field is like, which its mapping does not say: its tokens, and its values.

A made-up sentence shows what the analyzer makes of words. A sample of documents shows whether a
short field holds labels. Both are asked for once, and kept with the layout.
"""

import re
from dataclasses import dataclass
from enum import IntEnum

from qpp_search._dsl.clause import Loose
from qpp_search._dsl.ranking import served_hits
from qpp_search._dsl.reasons import PASSING, Unavailable
from qpp_search._dsl.source import texts_at
from qpp_search._dsl.words import word_spans
from qpp_search._fetch.corpus import Analysis
from qpp_search._fetch.layout import IndexLayout
from qpp_search._fetch.statistics import analyse
from qpp_search._fetch.steps import SearchCall, Steps, ask, together
from qpp_search._fetch.text_fields import TextField

_SENTENCE = "lamp garden walking fox notebooks zebra"  # of usual length, and no stop words
_LABEL_WORDS = 12  # a longer field is not sampled
_SAMPLE, _LEAST_SAMPLE = 100, 20
_SAMPLED_FROM = 20_000  # documents of each shard
_LABEL_REPEATS = 4  # how often a label's values occur in the sample, on average
_CODE = re.compile(r"[!-~]+")
_SETTLED = 100  # documents; the survey of a smaller index is soon out of date


class Grain(IntEnum):
    """What a field's tokens are. The lower, the better it shows a text's words."""

    WORDS = 0
    PHRASES = 1  # words, and runs of them
    PIECES = 2  # n-grams, sounds, or runs alone
    WHOLE = 3  # the whole value is one token


@dataclass
class Survey:
    """The defaults stand for a field of which nothing is known."""

    grain: Grain = Grain.WORDS
    loose: Loose = Loose.NO  # how its pieces let one word match another
    tokens_per_word: float = 1.0
    documents: int = 0
    words: float = 0.0  # in a document, on average
    distinct: float = 0.0  # likewise
    is_label: bool | None = None  # it repeats a few values; None if it was not sampled
    is_code: bool = False  # each value is one id or address, however many tokens it makes
    lasts: bool = False  # it outlives its layout

    @property
    def may_be_label(self) -> bool:
        """Whether it is short, and has enough documents to tell."""
        return 0 < self.words <= _LABEL_WORDS and self.documents >= _LEAST_SAMPLE


def survey(layout: IndexLayout, targets: list[TextField], labels: bool) -> Steps[list[Survey]]:
    """Add the fields to `layout.surveys`. With `labels`, sample the short ones."""
    analyses = yield from together(analyse(target, [_SENTENCE]) for target in targets)
    found = {
        target: _described(target, analysis) if (analysis := _unless_refused(result)) else Survey()
        for target, result in zip(targets, analyses, strict=True)
    }
    if labels:
        short = [t for t, each in found.items() if each.may_be_label and t.mapped.in_source]
        sampled = _unless_refused((yield from together([_sample(short)]))[0]) if short else None
        for target, each in found.items():
            values = (sampled or {}).get(target, [])
            each.is_label = len(values) >= max(_LEAST_SAMPLE, _LABEL_REPEATS * len(set(values)))
            each.is_code = sum(map(bool, map(_CODE.fullmatch, values))) > len(values) / 2
    layout.surveys.update((target.key, each) for target, each in found.items())
    return list(found.values())


def _unless_refused[T](result: T | Unavailable) -> T | None:
    """What is refused for good stays unknown."""
    if isinstance(result, Unavailable) and result.code in PASSING:
        raise result
    return None if isinstance(result, Unavailable) else result


def _described(target: TextField, analysis: Analysis) -> Survey:
    tokens = [(term, a, b) for term, spans in analysis.spans.items() for a, b in spans]
    terms_of = {
        _SENTENCE[start:end]: [term.lower() for term, a, b in tokens if start <= a and b <= end]
        for start, end in word_spans(_SENTENCE)
    }
    pieces = [(word, term) for word, terms in terms_of.items() for term in terms]
    found = Survey()
    if 0 < len(tokens) <= 2 and not pieces:
        found.grain = Grain.WHOLE
    elif tokens and (not pieces or max(map(len, terms_of.values())) > 2):
        starts = all(word.startswith(term) for word, term in pieces)
        found.grain, found.loose = Grain.PIECES, Loose.PREFIX if starts else Loose.INFIX
    elif 2 * sum(word[:2] == term[:2] for word, term in pieces) < len(pieces):
        found.grain, found.loose = Grain.PIECES, Loose.FUZZY
    elif len(pieces) < len(tokens):
        found.grain = Grain.PHRASES
    if found.grain in (Grain.PHRASES, Grain.PIECES):
        found.tokens_per_word = len(tokens) / len(terms_of)
    found.documents, length, postings = analysis.totals
    if found.documents > 0:
        found.words = length / found.documents / found.tokens_per_word
        found.distinct = postings / found.documents / found.tokens_per_word
    stamped = all(index.stamp for _, index in target.places.values())
    found.lasts = stamped and found.documents >= _SETTLED
    return found


def _sample(targets: list[TextField]) -> Steps[dict[TextField, list[str]]]:
    """Some values of each. Neighbours in an index are often alike, so they are drawn at random."""
    indices = dict(next(iter(t.places.items())) for t in targets)
    paths = sorted({path for target in targets for path in target.mapped.sources})
    body = {
        "query": {"function_score": {"random_score": {"seed": 1, "field": "_seq_no"}}},
        **{"size": _SAMPLE, "terminate_after": _SAMPLED_FROM, "_source": paths},
        **next(iter(indices.values()))[1].pipeline_override,
    }
    call = SearchCall("sample", ",".join(indices), {}, body, ("hits.hits._source",))
    sources = [hit["_source"] for hit in served_hits((yield from ask(call)))]
    return {
        target: [value for source in sources for value in texts_at(source, target.mapped.sources)]
        for target in targets
    }
