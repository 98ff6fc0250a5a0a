"""Of the fields that a text is sought in, those that are read: one for each source text."""

from collections.abc import Callable
from dataclasses import dataclass, field

from qpp_search._dsl.relations import Chain
from qpp_search._fetch.corpus import Totals
from qpp_search._fetch.survey import Grain, Survey
from qpp_search._fetch.text_fields import TextField

_MAX_CHAINS = 100  # each costs the engine one more search for every hit


@dataclass
class Reading:
    """A field, and how the query reaches it."""

    target: TextField
    survey: Survey
    analyzers: set[str] = field(default_factory=set)  # those that the query's text goes through
    chains: list[Chain] = field(default_factory=list)  # that lead to it; an empty one is the hit
    is_witness: bool = False  # another reading has its text, so it can only show a word to be held

    @property
    def by_word(self) -> bool:
        """Whether its tokens are not words, so that a text is analysed one word at a time."""
        return self.survey.grain in (Grain.PHRASES, Grain.PIECES) and self.target.mapped.in_source

    @property
    def has_table(self) -> bool:
        """Whether its texts are read through a `word_table`."""
        return self.by_word or bool(self.target.word_reading)

    @property
    def key(self) -> tuple[int, bool]:
        """Equal as long as the terms and their statistics mean the same."""
        return self.target.key, self.by_word

    def words_in(self, totals: Totals) -> float:
        """The size of the field's text, in the units that it is read in."""
        return totals.tokens / self.survey.tokens_per_word if self.by_word else totals.tokens

    def add(self, other: Reading) -> None:
        """Take over the ways in which another is reached."""
        self.analyzers |= other.analyzers
        new = [chain for chain in other.chains if chain not in self.chains]
        self.chains += new[: _MAX_CHAINS - len(self.chains)]


def choose_readings(
    searched: list[Reading],
    survey_of: Callable[[TextField], Survey],
    siblings_of: Callable[[TextField], list[TextField]],
) -> list[Reading]:
    """The one with the longest text comes first, since it decides what the typed words are."""
    if len(searched) == 1 and searched[0].survey.grain < Grain.PIECES:
        return searched
    pieces = (each for each in searched if each.survey.grain is Grain.PIECES)
    standbys = [
        Reading(sibling, survey_of(sibling), chains=list(each.chains))
        for each in pieces
        for sibling in siblings_of(each.target)
        if survey_of(sibling).grain is Grain.WORDS
    ]
    chosen: list[Reading] = []
    witnesses: list[Reading] = []
    for reading in sorted([*searched, *standbys], key=lambda r: _preference(r, searched)):
        mapped = reading.target.mapped
        held = [each for each in chosen if each.target.mapped.origins & mapped.origins]
        if not mapped.origins <= {path for each in held for path in each.target.mapped.origins}:
            chosen.append(reading)
        elif reading.analyzers and reading.survey.grain is Grain.WORDS:
            alike = (r for r in (*held, *witnesses) if _has_the_terms_of(r, reading))
            if twin := next(alike, None):
                twin.add(reading)
            else:
                reading.is_witness = True
                witnesses.append(reading)
    return sorted(chosen, key=lambda each: -each.survey.words) + witnesses


def _preference(reading: Reading, searched: list[Reading]) -> tuple[object, ...]:
    """Among equals, the analyzer that drops and merges the most words suits the language."""
    mapped, survey = reading.target.mapped, reading.survey
    peers = (r.survey.documents for r in searched if r.target.mapped.origins == mapped.origins)
    unfilled = 2 * survey.documents < max(peers, default=0)  # as when it was mapped later
    kind = (survey.grain is Grain.PIECES, unfilled, not reading.analyzers, survey.grain)
    return (*kind, -len(mapped.origins), survey.words, survey.distinct, reading.target.name)


def _has_the_terms_of(one: Reading, other: Reading) -> bool:
    ours, theirs = one.target.mapped, other.target.mapped
    return ours.analyzer == theirs.analyzer and ours.origins >= theirs.origins
