"""The query's text as one field sees it."""

from collections.abc import Hashable
from dataclasses import dataclass

from qpp_search._fetch.caches import Caches
from qpp_search._fetch.corpus import Analysis, Corpus
from qpp_search._fetch.readings import Reading
from qpp_search._fetch.stand_ins import analyse_by_word
from qpp_search._fetch.statistics import analyse
from qpp_search._fetch.steps import Steps, all_of
from qpp_search._fetch.survey import Grain
from qpp_search._fetch.vector import FieldVectors
from qpp_search._fetch.word_table import known_analysis


@dataclass
class FieldView:
    """The query and the hits as one field sees them."""

    reading: Reading
    corpus: Corpus
    analysis: Analysis  # of the text as a document would be analysed, which shows its words
    searched: list[Analysis]  # of the text as the query had it analysed
    vectors: FieldVectors | None = None
    held: FieldVectors | None = None  # only the typed words, where the text cannot be read


def view_query(
    reading: Reading, text: str | None, caches: Caches, identity: Hashable
) -> Steps[tuple[FieldView, bool]]:
    """A view with no vectors yet, and whether the field has changed since it was last seen."""
    target, texts, key = reading.target, [text] if text else [], (identity, reading.key)
    own = {mapped.analyzer for mapped, _ in target.places.values()}
    # A word's pieces say nothing that the word does not.
    others = (
        sorted(reading.analyzers - own) if texts and reading.survey.grain < Grain.PIECES else []
    )
    if target.word_reading and not (others or reading.by_word):
        corpus = caches.corpora.get(key)
        if corpus and corpus.is_exact and (known := known_analysis(target, corpus, text or "")):
            return FieldView(reading, corpus, known, [known]), False
    first = analyse_by_word(target, text or "") if reading.by_word else analyse(target, texts)
    analysis, *rest = yield from all_of([first, *(analyse(target, texts, name) for name in others)])
    corpus, moved = caches.corpus(key, analysis)
    searched = [analysis, *rest] if reading.analyzers & own or not rest else rest
    return FieldView(reading, corpus, analysis, searched), moved
