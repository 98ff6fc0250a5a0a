"""The words of the typed text, and the terms that each becomes.

A word is a stretch of the text, so nothing that an analyzer adds is ever a word.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from qpp_search._dsl.words import Span
from qpp_search._fetch.corpus import Analysis, Frequency
from qpp_search._fetch.views import FieldView

Term = tuple[int, str]  # the number of a view, and a term of its field


@dataclass(slots=True)
class TypedWord:
    """A word, with its repeats and the other forms of it that were typed."""

    spans: list[Span]
    terms: dict[Term, Frequency] = field(default_factory=dict)  # with its one-word synonyms
    # These count only in a hit with none of those: a witness's, and those for several words.
    other_terms: dict[Term, Frequency] = field(default_factory=dict)


def typed_words(views: list[FieldView]) -> list[TypedWord]:
    """In the order typed. The first view that finds any words decides what they are."""
    main = next((view for view in views if view.analysis.spans), views[0])
    places = _innermost(span for spans in main.analysis.spans.values() for span in spans)
    if all(analysis is not main.analysis for analysis in main.searched):
        sought = {n for each in main.searched for _, some in _cover(each, places) for n in some}
        places = [place for n, place in enumerate(places) if n in sought]  # less its stop words
    words, is_word = [TypedWord([place]) for place in places], set(places)
    for number, view in enumerate(views):
        extra = (analysis for analysis in view.searched if analysis is not view.analysis)
        for analysis in (view.analysis, *extra):
            for term, covered in _cover(analysis, places):
                # The first word of a synonym for "new york" may be "new", which is not "york".
                if len(covered) > 1 and is_word.intersection(view.analysis.spans.get(term, ())):
                    continue
                is_own = len(covered) == 1 and not view.reading.is_witness
                for word in (words[n] for n in covered):
                    terms = word.terms if is_own else word.other_terms
                    terms[number, term] = analysis.frequencies.get(term, 0j)
    distinct: dict[frozenset[Term], TypedWord] = {}
    for word in words:
        if (first := distinct.setdefault(frozenset(word.terms), word)) is not word:
            first.spans += word.spans
            first.other_terms |= word.other_terms
    return list(distinct.values())


def _innermost(spans: Iterable[Span]) -> list[Span]:
    """Those with no other inside them, in order. So both their starts and their ends rise."""
    kept: list[Span] = []
    for start, end in sorted(set(spans), key=lambda span: (-span[0], span[1])):
        if start < end and (not kept or end < kept[-1][1]):
            kept.append((start, end))
    return kept[::-1]


def _cover(analysis: Analysis, places: list[Span]) -> Iterator[tuple[str, list[int]]]:
    """Each token's term, and the numbers of the places that it covers more than half of."""
    ends = [end for _, end in places]
    for term, spans in analysis.spans.items():
        for start, end in spans:
            covered, at = [], bisect_left(ends, start + 1)
            while at < len(places) and places[at][0] < end:
                first, last = places[at]
                covered += [at] * (2 * (min(end, last) - max(start, first)) > last - first)
                at += 1
            yield term, covered
