"""The query's text as one field sees it."""

from dataclasses import dataclass

from qpp_search._fetch.readings import Reading
from qpp_search._fetch.statistics import Analysis, Corpus, analyse
from qpp_search._fetch.steps import Steps, all_of
from qpp_search._fetch.survey import Grain
from qpp_search._fetch.vectors import FieldVectors
from qpp_search._fetch.word_table import analyse_by_word


@dataclass
class FieldView:
    """The query and the hits as one field sees them."""

    reading: Reading
    corpus: Corpus
    analysis: Analysis  # of the text as a document would be analysed, which shows its words
    searched: list[Analysis]  # of the text as the query had it analysed
    vectors: FieldVectors | None = None
    held: FieldVectors | None = None  # only the typed words, where the text cannot be read


def analyse_query(reading: Reading, text: str | None) -> Steps[tuple[Analysis, list[Analysis]]]:
    """A view's `analysis` and `searched`."""
    target, texts = reading.target, [text] if text else []
    own = {mapped.analyzer for mapped, _ in target.places.values()}
    # A word's pieces say nothing that the word does not.
    others = sorted(reading.analyzers - own) if reading.survey.grain < Grain.PIECES else []
    first = analyse_by_word(target, text or "") if reading.by_word else analyse(target, texts)
    if not (others and texts):
        analysis = yield from first
        return analysis, [analysis]
    analysis, *rest = yield from all_of([first, *(analyse(target, texts, name) for name in others)])
    return analysis, [analysis, *rest] if reading.analyzers & own else rest
