"""Other evidence that a hit holds a word: it can clear a word, and never counts against a hit."""

from collections.abc import Iterator
from functools import cached_property

from rapidfuzz.distance import OSA
from rapidfuzz.process import extract

from qpp_search._dsl.clause import Loose
from qpp_search._dsl.words import Span, squeezed, word_spans
from qpp_search._fetch.corpus import Frequency
from qpp_search._fetch.vector import Vector
from qpp_search._fetch.views import FieldView
from qpp_search._scoring.typed_words import Term, TypedWord
from qpp_search.predictors._geometry import Floats

_MAX_TRIES = 100  # words that are sought loosely
_LEAST_PIECE = 3  # letters; the first one or two of a word say nothing, unless it is being typed
_FEW = 2  # hits; a short word is one edit from many others, so a few may hold one by chance
_TELLING = 6  # letters, from which one edit seldom gives another word
_WEAK = 0.25  # of an occurrence


class Clearing:
    """Fills the gaps in `in_hits`, which has a row for each top hit and a column for each word."""

    def __init__(
        self,
        text: str,
        views: list[FieldView],
        loose: Loose,
        values: list[tuple[str, ...]],
        in_hits: Floats,
    ) -> None:
        self.matched: set[int] = set()  # the views that cleared a word
        self.used: dict[int, list[Term]] = {}  # the terms that cleared each word in full, by column
        self._text, self._views, self._loose = text, views, loose
        self._values, self._in_hits = values, in_hits
        self._tries = 0
        self._terms: list[Term] = []  # those of the word at hand

    def clear(self, word: TypedWord, column: int) -> Frequency | None:
        """If no hit holds the word itself, gives the frequency of what stands in for it."""
        counts = self._in_hits[:, column]
        if not (word.other_terms or self._loose or self._values) or counts.all():
            return None
        was_held, self._terms = counts.any(), self.used.setdefault(column, [])
        used = [self._fill(counts, term) for term in word.other_terms]
        self._tries += 1
        if self._loose & (Loose.PREFIX | Loose.INFIX) and self._tries <= _MAX_TRIES:
            used += [self._fill(counts, term) for term in self._completions(word)]
        if holders := [rank for rank in range(len(counts)) if self._is_in_values(word, rank)]:
            counts[holders] = counts[holders].clip(1)
            used.append(complex(len(holders), len(holders)))
        if self._loose & Loose.FUZZY and not counts.any() and self._tries <= _MAX_TRIES:
            used += self._respelt(word, counts)
        found = [frequency for frequency in used if frequency is not None]
        return None if was_held else max(found, key=lambda f: f.real, default=None)

    @cached_property
    def _holders(self) -> list[dict[str, list[tuple[int, Vector]]]]:
        """For each view and term, the hits that hold it."""
        holders: list[dict[str, list[tuple[int, Vector]]]] = [{} for _ in self._views]
        for by_term, view in zip(holders, self._views, strict=True):
            vectors = view.vectors.vectors[: len(self._in_hits)] if view.vectors else []
            for holder in enumerate(vectors):
                for term in sorted(holder[1].terms):  # the first that fits a word is taken
                    by_term.setdefault(term, []).append(holder)
        return holders

    def _fill(self, counts: Floats, term: Term, weight: float = 1) -> Frequency | None:
        number, spelling = term
        view, frequency = self._views[number], None
        for rank, vector in self._holders[number].get(spelling, ()):
            if not counts[rank]:
                count, frequency = vector.cell(spelling, view.reading, view.corpus)
                counts[rank] = weight * count
                self.matched.add(number)
        self._terms += [term] * (frequency is not None and weight == 1)
        return frequency

    def _completions(self, word: TypedWord) -> Iterator[Term]:
        is_last = not self._text[word.spans[-1][1] :].strip()
        for number, term in word.terms:
            if len(term) < _LEAST_PIECE and not is_last:
                continue
            inside = bool(self._loose & Loose.INFIX) and len(term) >= _LEAST_PIECE
            # An unfinished word can also be longer than the stem of the finished one.
            stems = {term[:size] for size in range(max(4, len(term) - 3), len(term))}
            for other in self._holders[number]:
                if other.startswith(term) or other in stems or (inside and term in other):
                    yield number, other

    def _respelt(self, word: TypedWord, counts: Floats) -> list[Frequency | None]:
        """The nearest term that the hits hold, within the edits of `fuzziness: AUTO`."""
        length = word.spans[0][1] - word.spans[0][0]
        near = [
            (edits, -len(self._holders[number][other]), other, number)
            for number, term in word.terms
            if len(term) >= _LEAST_PIECE
            for other, edits, _ in extract(
                term,
                list(self._holders[number]),
                scorer=OSA.distance,
                score_cutoff=1 if len(term) < _TELLING else 2,
            )
        ]
        if not near:
            return []
        edits, _, other, _ = min(near)
        terms = [(number, other) for *_, spelling, number in near if spelling == other]
        support = len({rank for number, _ in terms for rank, _ in self._holders[number][other]})
        if support <= _FEW and (edits > 1 or length < _TELLING):
            return []
        weight = _WEAK if len(counts) <= _FEW else 1
        return [self._fill(counts, term, weight) for term in terms]

    def _is_in_values(self, word: TypedWord, rank: int) -> bool:
        if rank >= len(self._values):
            return False
        runs, values = self._runs, self._squeezed_values[rank]
        covers = [span for value in values for span in runs.get(value, ())]
        whole = self._squeezed_text
        if self._loose & Loose.PREFIX and len(whole) >= _LEAST_PIECE:
            covers += [(0, len(self._text)) for value in values if value.startswith(whole)]
        if any(a < end and start < b for a, b in covers for start, end in word.spans):
            return True
        letters = squeezed(self._text[slice(*word.spans[0])])
        partly = self._loose & (Loose.PREFIX | Loose.INFIX) and len(letters) >= _LEAST_PIECE
        return bool(partly) and any(letters in value for value in values)

    @cached_property
    def _squeezed_text(self) -> str:
        return squeezed(self._text)

    @cached_property
    def _squeezed_values(self) -> list[set[str]]:
        return [set(map(squeezed, values)) for values in self._values]

    @cached_property
    def _runs(self) -> dict[str, list[Span]]:
        """Where the text says each thing that a whole value could equal."""
        spans = word_spans(self._text)
        runs: dict[str, list[Span]] = {}
        for first, (start, _) in enumerate(spans):
            for _, end in spans[first:]:
                runs.setdefault(squeezed(self._text[start:end]), []).append((start, end))
        return runs
