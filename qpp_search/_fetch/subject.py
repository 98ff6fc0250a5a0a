"""What a search is about, as far as its layout tells: its text, its fields and its filters."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from qpp_search._dsl.clause import Clause, Loose, Role
from qpp_search._dsl.filters import alternative_to, filter_clauses
from qpp_search._dsl.query import ParsedQuery
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search_box import Searched
from qpp_search._dsl.typed_text import Sought, Wording, only_text, typed_texts
from qpp_search._fetch.layout import IndexLayout
from qpp_search._fetch.readings import Reading, choose_readings
from qpp_search._fetch.survey import Grain, Survey
from qpp_search._fetch.text_fields import Named, TextField, resolve

MAX_TARGETS = 100
_UNKNOWN = Survey()


@dataclass
class Subject:
    """While some fields are `unsurveyed`, it rests on guesses about them."""

    text: str | None = None
    is_sure: bool = False  # the text is known to be no filter's value
    may_have_text: bool = False  # there is text, or clauses that are yet to be told apart
    problem: Unavailable | None = None
    filters: list[str] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    fields: tuple[str, ...] = ()  # the text fields that the text is sought in
    other_fields: tuple[str, ...] = ()  # those that other clauses search
    exact: list[str] = field(default_factory=list)  # the paths of whole values that it may equal
    loose: Loose = Loose.NO
    untyped: set[int] = field(default_factory=set)  # the `id` of each query that adds other scores
    typed: dict[Clause, Searched] = field(default_factory=dict)  # the clauses that seek it
    calls_model: bool = False  # by the kind of a field that it searches
    scores_words: bool = False  # a lexical query for the text adds to the score
    has_unmapped_text: bool = False  # it has no text, but seeks some in a field that may be new
    unsurveyed: list[TextField] = field(default_factory=list)
    wants_labels: bool = False  # their survey must tell which of them hold labels

    @property
    def targets(self) -> list[TextField]:
        """The fields that stand for a document."""
        return [reading.target for reading in self.readings if not reading.is_witness]

    def asks_as(self, other: Subject) -> bool:
        """Whether both need the same requests."""

        def needs(subject: Subject) -> object:
            readings = [(r.key, r.analyzers, r.survey.grain) for r in subject.readings]
            return subject.text, subject.untyped, readings, bool(subject.unsurveyed)

        return needs(self) == needs(replace(other, unsurveyed=[]))


def subject_of_query(parsed: ParsedQuery, told: str | None) -> Subject:
    """With no mapping, only a query that is made for a search box surely holds typed text."""
    possible = [clause for clause in parsed.clauses if clause.may_be_typed and clause.text]
    text = told or only_text(possible)
    is_sure = bool(told) or any(clause.broad for clause in possible)
    typed = _seeking(parsed.clauses, [text]) if text else possible
    filters = [each for each in filter_clauses(parsed.clauses, set(typed)) if not each.spelt_out]
    return Subject(text, is_sure, bool(told or possible), filters=_names(filters))


class SubjectFinder:
    """Reads a query in the light of a layout. `told` is its text, if the application gave that."""

    def __init__(self, layout: IndexLayout, parsed: ParsedQuery, chosen: tuple[str, ...] | None):
        self._layout, self._clauses, self._nested = layout, parsed.clauses, frozenset(parsed.nested)
        self._parsed = parsed
        self._chosen = resolve(layout, chosen, self._nested, True).texts if chosen else None
        self._unsurveyed: dict[int, TextField] = {}
        self._wants_labels = False
        lexical = (c for c in self._clauses if c.text is not None and not c.by_model)
        self._named = {clause: self._resolve(clause.fields) for clause in lexical}
        self._searched = {
            target.key: target
            for clause, named in self._named.items()
            for target in (named.texts if clause.may_be_typed else ())
        }

    def find(self, told: str | None) -> Subject:
        """The text that was `told` outranks the query's."""
        sought = {c: each for c in self._named if c.may_be_typed and (each := self._sought(c))}
        texts = self._typed_texts(sought)
        text = told or (texts[0] if len(texts) == 1 else None)
        typed = self._typed([told], sought) if told else []
        if not any(clause.place.required and clause in sought for clause in typed):
            typed = self._typed([*texts, told] if told else texts, sought)  # it was rewritten
        subject = Subject(text, bool(told) or not self._unsurveyed)
        subject.typed = {clause: self._texts_of(clause, sought.get(clause)) for clause in typed}
        subject.is_sure |= len(sought) == 1 and any(clause.broad for clause in sought)
        subject.is_sure |= any(c.by_model and c.text == text for c in self._clauses)
        subject.may_have_text = bool(told or texts or (sought and self._unsurveyed))
        subject.has_unmapped_text = not subject.may_have_text and any(
            clause.may_be_typed and not (named.texts or named.exact)
            for clause, named in self._named.items()
        )
        if len(texts) > 1 and not told:
            subject.problem = Unavailable("ambiguous_text")
        subject.calls_model = any(named.calls_model for named in self._named.values())
        subject.scores_words = any(self._scores_words(clause) for clause in typed)
        filters = filter_clauses(self._clauses, set(typed))
        subject.filters = _names(filter(self._is_mapped, filters))
        lexical = [clause for clause in typed if not clause.by_model]
        scoring = [clause for clause in lexical if clause.place.adds_score]
        self._add_fields(subject, scoring or ([] if self._parsed.vector_places else lexical))
        if any(clause.place.adds_score and clause in sought for clause in typed):
            others = {id(clause.node) for clause in self._clauses if clause.place.adds_score}
            subject.untyped = others - {id(clause.node) for clause in typed}
        subject.unsurveyed = list(self._unsurveyed.values())
        subject.wants_labels = self._wants_labels
        return subject

    def _typed_texts(self, sought: dict[Clause, Sought]) -> list[str]:
        """A text by which a model ranks outranks the others. One that only adjusts is a rival."""
        unseen = (Role.FILTERS, Role.EXCLUDES)
        asked = [c for c in self._clauses if c.by_model and c.text and c.place.role not in unseen]
        ranking = [c for c in asked if c.place.role is Role.SCORES and c.place.required]
        texts = list(dict.fromkeys(clause.text or "" for clause in ranking or asked))
        if ranking:
            return texts
        # A vector stands where the text would be, unless a lexical query is its alternative.
        vectors = self._parsed.vector_places
        is_vector = bool(vectors) and not any(map(alternative_to(vectors), sought))
        lexical = typed_texts(sought, is_vector or any(c.matches_all for c in self._clauses))
        return [t for t in lexical if not any(Wording(each).gives(t) for each in texts)] + texts

    def _texts_of(self, clause: Clause, sought: Sought | None) -> Searched:
        targets = named.texts if (named := self._named.get(clause)) else []
        origins = frozenset(path for target in targets for path in target.mapped.origins)
        return Searched(origins, (sought and sought.words) or 0)

    def _scores_words(self, clause: Clause) -> bool:
        named = self._named.get(clause)
        return clause.place.role is Role.SCORES and bool(named and named.texts)

    def _resolve(self, patterns: tuple[str, ...]) -> Named:
        return resolve(self._layout, patterns, self._nested)

    def _siblings(self, target: TextField) -> list[TextField]:
        """The fields that index the same value."""
        key = target.mapped.key
        return [each for each in self._resolve((key, f"{key}.*")).texts if each.mapped.key == key]

    def _survey(self, target: TextField, labels: bool = False) -> Survey:
        found: Survey | None = self._layout.surveys.get(target.key)
        if found is None or (labels and found.is_label is None and found.may_be_label):
            self._wants_labels |= labels
            self._unsurveyed[target.key] = target
        return found or _UNKNOWN

    def _sought(self, clause: Clause) -> Sought | None:
        """None if it searches no text: then it is a filter, however it is written."""
        named = self._named[clause]
        if len(self._searched) > MAX_TARGETS:
            return Sought(frozenset(t.name for t in named.texts)) if named.texts else None
        surveys = {target.name: self._survey(target, labels=True) for target in named.texts}
        surveys = {name: each for name, each in surveys.items() if each.grain < Grain.WHOLE}
        if surveys:
            each = surveys.values()
            longest = max(1 if survey.is_code else survey.words for survey in each)
            return Sought(frozenset(surveys), longest, all(survey.is_label for survey in each))
        is_chosen = any(target.name in clause.fields for target in self._chosen or ())
        return Sought(frozenset(clause.fields)) if named.calls_model or is_chosen else None

    def _typed(self, texts: list[str], sought: dict[Clause, Sought]) -> list[Clause]:
        """A value that every hit must have is a filter's, even if the user typed that word too."""
        seeking = _seeking(self._clauses, texts)

        def is_value(clause: Clause) -> bool:
            if clause.by_model:
                return False
            if clause.place.role is Role.FILTERS:
                return clause.text not in texts or not self._named[clause].texts
            if clause.broad and clause.place.role is Role.MUTE:
                return False  # some fields of the search box, with boost 0
            insists = clause.place.required and not clause.place.branches
            return insists and (clause not in sought or sought[clause].is_label)

        typed = [clause for clause in seeking if not is_value(clause)]
        return typed if typed or self._parsed.vector_places else seeking

    def _is_mapped(self, clause: Clause) -> bool:
        """A user may have typed a colon, and what they type must not be logged as a field."""
        mappings = (index.mapping for index in self._layout.indices.values())
        return not clause.spelt_out or any(clause.fields[0] in each.names for each in mappings)

    def _add_fields(self, subject: Subject, typed: list[Clause]) -> None:
        searched: dict[int, Reading] = {}
        exact: dict[str, None] = {}
        for clause in typed:
            named = self._resolve(clause.fields)
            subject.loose |= clause.loose
            exact |= dict.fromkeys(("_id",) if clause.fields == ("_id",) else named.exact)
            for target in named.texts:
                analyzers = {clause.analyzer} if clause.analyzer else target.search_analyzers
                reading = searched.setdefault(target.key, Reading(target, _UNKNOWN))
                reading.add(Reading(target, _UNKNOWN, analyzers, [clause.place.relations]))
        targets = self._chosen
        if targets is None:
            targets = [each.target for each in searched.values()] or self._resolve(()).texts
            subject.other_fields = tuple(target.name for target in self._searched.values())
        if len(targets) > MAX_TARGETS:
            too_many = f"text fields ({MAX_TARGETS}; choose some in `fields`)"
            subject.problem = Unavailable("too_large", too_many)
            return
        readings = []
        for target in targets:
            unsearched = Reading(target, _UNKNOWN, target.search_analyzers, [()])
            reading = searched.get(target.key, unsearched)
            reading.survey = self._survey(target)
            subject.loose |= reading.survey.loose
            if reading.survey.grain < Grain.WHOLE or self._chosen:
                readings.append(reading)
            else:
                exact |= dict.fromkeys(target.mapped.sources)
        subject.fields = tuple(sorted(target.name for target in targets))
        subject.readings = choose_readings(readings, self._survey, self._siblings)
        read = {path for each in subject.readings for path in each.target.mapped.sources}
        subject.exact = [path for path in exact if path not in read][:MAX_TARGETS]


def _seeking(clauses: list[Clause], texts: list[str]) -> list[Clause]:
    wordings = list(map(Wording, texts))
    sought = (clause for clause in clauses if clause.place.role.value <= Role.FILTERS.value)
    return [clause for clause in sought if any(wording.is_in(clause) for wording in wordings)]


def _names(filters: Iterable[Clause]) -> list[str]:
    return sorted({name for clause in filters for name in clause.fields})
