"""How and where the top hits hold the content words, in any of their forms."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from qpp_search._fetch.vector import positions_of, term_id
from qpp_search._fetch.views import FieldView
from qpp_search._model.features.group import TOP
from qpp_search._scoring.content_words import content_places, other_forms
from qpp_search._scoring.typed_words import Term, TypedWord
from qpp_search.predictors._bm25 import doc_freq_of
from qpp_search.predictors._evidence import Phrasing, TermMatch

_MAX_FORMS = 200  # words whose other forms are sought


def content_match(
    text: str,
    analysed: TermMatch,
    words: list[TypedWord],
    views: Mapping[int, FieldView],
    cleared_by: Mapping[int, list[Term]],
) -> TermMatch:
    """`views` are those that `analysed` reads, and `cleared_by` has what stood in for each word."""
    query, top = analysed.query, analysed.documents.top(TOP)
    assert query.in_hits is not None
    kept = content_places(text, query.words)
    column_of = _columns(
        [[*words[n].terms] for n in kept], [cleared_by.get(n) for n in kept], views
    )
    cells, found = top.cells_of(list(column_of))
    rows, columns = top.rows[cells], np.fromiter(column_of.values(), np.int64)[found]
    counts = np.zeros((top.size, len(kept)))
    np.add.at(counts, (rows, columns), top.counts[cells])

    # A word is as common as the commonest form of it that a hit holds.
    in_hits, own = query.in_hits[:TOP, kept], query.doc_freq[kept]
    doc_freq = own * in_hits.any(axis=0)
    repeats = np.fmax(query.total_freq[kept] * (doc_freq > 0) / np.maximum(own, 1), 1)
    np.maximum.at(doc_freq, columns, doc_freq_of(top.idf[cells], query.doc_count))
    content = replace(
        query,
        words=[query.words[n] for n in kept],
        counts=query.counts[kept],
        doc_freq=doc_freq,
        total_freq=doc_freq * repeats,
        in_hits=np.maximum(counts, in_hits),
    )

    positions = positions_of([view.vectors for view in views.values() if view.vectors], TOP)
    if positions is None:
        return TermMatch(content, analysed.documents)
    typed = sorted((span, column) for column, n in enumerate(kept) for span in words[n].spans)
    sizes, is_found = top.counts.astype(np.int64), np.zeros(len(top.counts), bool)
    is_found[cells] = True
    phrasing = Phrasing(
        [column for _, column in typed],
        rows.repeat(sizes[cells]),
        columns.repeat(sizes[cells]),
        positions[is_found.repeat(sizes)],
    )
    return TermMatch(content, analysed.documents, phrasing)


def _columns(
    terms: list[list[Term]], stand_ins: list[list[Term] | None], views: Mapping[int, FieldView]
) -> dict[int, int]:
    """For the id of each term that is a form of a word, that word's column."""
    vocabularies = {
        number: "\0".join(["", *(vector.spelling for vector in view.vectors.vectors[:TOP]), ""])
        for number, view in views.items()
        if view.vectors
    }
    own = {term: column for column, each in enumerate(terms) for term in each if term[0] in views}
    forms = {
        (number, other): column
        for (number, term), column in own.items()
        if column < _MAX_FORMS
        for other in other_forms(term, vocabularies[number])
    }
    forms |= {
        t: column for column, each in enumerate(stand_ins) for t in each or () if t[0] in views
    }
    return {term_id(views[n].reading.target, t): column for (n, t), column in (forms | own).items()}
