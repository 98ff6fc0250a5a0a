"""Finds what the person typed, among a query's promotions, filters and phrases.

Clauses whose texts were made from one text form a family. The typed text is that of the only
family, or of the one that outvotes every other.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from qpp_search._dsl.clause import Clause, Loose, Role
from qpp_search._dsl.leaves import MAX_TEXT
from qpp_search._dsl.words import split_words, squeezed

_MAX_FAMILIES = 50  # past this, none is chosen
_VALUE_WORDS = 2  # a field of this mean length holds values, such as sellers or codes
_NAME_WORDS = 3  # a label that stands alone is no longer than this
_SHORT_WORDS = 6  # a field of this mean length may hold names, and a longer one holds prose


class Sought(NamedTuple):
    """What is known of the text fields that a clause searches."""

    fields: frozenset[str]
    words: float | None = None  # the mean length of the longest
    is_label: bool = False  # each of them repeats a few values


@dataclass
class Wording:
    """A text, and a test for the texts that an application may make from it."""

    text: str

    @cached_property
    def words(self) -> frozenset[str]:
        """In lower case."""
        return frozenset(split_words(self.text.casefold()))

    @cached_property
    def letters(self) -> str:
        """See `squeezed`."""
        return squeezed(self.text)

    def gives(self, other: str) -> bool:
        """Whether `other` holds nothing but some of its words, or all of them run together."""
        if other == self.text or squeezed(other) == self.letters:
            return True
        words = split_words(other.casefold())
        return bool(words) and self.words.issuperset(words)

    def is_in(self, clause: Clause) -> bool:
        """Whether the clause seeks this text, or a part of it."""
        return any(map(self.gives, clause.values if clause.text is None else (clause.text,)))


@dataclass
class _Family:
    """A text, and the clauses that seek it or a part of it."""

    wording: Wording
    clauses: list[Clause]
    sought: Mapping[Clause, Sought]
    has_own_words: bool = False  # it has a word that no other text has

    @property
    def is_required(self) -> bool:
        return any(clause.place.required for clause in self.clauses)

    @property
    def is_shared(self) -> bool:
        """By several clauses, or by several fields."""
        return sum(len(self.sought[clause].fields) for clause in self.clauses) > 1

    @property
    def words(self) -> float:
        return max(self.sought[clause].words or 0 for clause in self.clauses)

    @property
    def may_be_value(self) -> bool:
        """Whether it is sought as a facet's value is: as spelt, and in very short fields."""
        return 0 < self.words <= _VALUE_WORDS and not any(c.loose for c in self.clauses)

    @property
    def is_damped(self) -> bool:
        """As a promotion often is."""
        return all(clause.place.boost < 1 for clause in self.clauses)

    def beats(self, other: _Family) -> bool:
        """By more votes, unless it looks more like a promotion or a value than `other` does."""
        required = self.is_required - other.is_required
        if not other.may_be_value and (required < 0 or (self.may_be_value and not required)):
            return False
        if self.is_damped > other.is_damped and required <= 0 and not other.may_be_value:
            return False
        longer = other._is_much_shorter(self) - self._is_much_shorter(other)
        return required + longer + self.is_shared - other.is_shared > 0

    def _is_much_shorter(self, other: _Family) -> bool:
        return 0 < self.words <= _SHORT_WORDS and 2 * self.words <= other.words


def typed_texts(sought: Mapping[Clause, Sought], matches_all: bool) -> list[str]:
    """The typed text. Several if they cannot be told apart, and none if all are filters' values.

    `sought` holds the clauses that may be typed and that search text, in the query's order.
    `matches_all` says that a `match_all` stands where the text would be.
    """
    candidates = _candidates(sought)
    clauses = [clause for clause in candidates if not sought[clause].is_label]
    if not clauses:  # a few long values may be titles, as in an index of passages
        clauses = [c for c in candidates if (sought[c].words or 0) > _NAME_WORDS or _is_box(c)]
    families = _families(clauses, sought)
    has_box = any(_is_box(clause) and not sought[clause].is_label for clause in clauses)
    if matches_all and not has_box and all(family.may_be_value for family in families):
        return []
    if box := _wordless_box(sought, families):
        return [box.wording.text] if box.wording.text else []
    if len(families) <= _MAX_FAMILIES:
        leaders = [a for a in families if all(a is b or a.beats(b) for b in families)]
        families = leaders or families
    return [family.wording.text for family in families]


def only_text(clauses: Iterable[Clause]) -> str | None:
    """With no mapping to tell text from keywords: the text, if all clauses are of one family."""
    sought = {c: Sought(frozenset(c.fields)) for c in clauses if c.may_be_typed}
    families = _families(_candidates(sought), sought)
    return families[0].wording.text if len(families) == 1 else None


def _is_box(clause: Clause) -> bool:
    return (clause.broad and len(clause.fields) != 1) or clause.loose != Loose.NO


def _wordless_box(sought: Mapping[Clause, Sought], families: list[_Family]) -> _Family | None:
    """The search box, if it holds no word. Else a filter or a promotion would win unopposed."""
    wordless = [clause for clause in sought if not squeezed(clause.text or "")]
    if not (wordless and any(family.wording.letters for family in families)):
        return None
    box = _Family(Wording((wordless[0].text or "").strip()), wordless, sought)
    # A plain clause may as well be a form's second input, left empty beside the typed one.
    has_rival = any(family.is_required and not family.may_be_value for family in families)
    is_likely = any(map(_is_box, wordless)) or not has_rival
    return box if is_likely and all(map(box.beats, families)) else None


def _candidates(sought: Mapping[Clause, Sought]) -> list[Clause]:
    """Less the fields named in a string that has free words, and less likely filters."""
    free = {id(clause.node) for clause in sought if clause.broad}
    clauses = [c for c in sought if c.text and not (c.spelt_out and id(c.node) in free)]
    ranking = [
        clause
        for clause in clauses
        if clause.place.role is Role.SCORES or (clause.place.adds_score and clause.loose)
    ]
    if any(not sought[clause].is_label for clause in ranking):
        return ranking
    # One that gives a fixed score may as well be an access rule, unless it searches prose.
    return ranking + [c for c in clauses if (sought[c].words or 0) > _SHORT_WORDS]


def _families(clauses: list[Clause], sought: Mapping[Clause, Sought]) -> list[_Family]:
    by_text: dict[str, list[Clause]] = {}
    for clause in clauses:
        by_text.setdefault(clause.text or "", []).append(clause)
    groups = [_Family(Wording(text), same, sought) for text, same in by_text.items()]
    groups = [group for group in groups if group.wording.letters] if len(groups) > 1 else groups
    if len(groups) < 2:
        return groups
    families: list[_Family] = []
    uses = Counter(word for group in groups for word in group.wording.words)
    for group in sorted(groups, key=_rawness, reverse=True):
        if home := next((each for each in families if _is_part(group, each)), None):
            home.clauses += group.clauses
        elif len(families) <= _MAX_FAMILIES:
            has_own_words = any(uses[word] == 1 for word in group.wording.words)
            families.append(_Family(group.wording, [*group.clauses], sought, has_own_words))
        else:
            break
    return _rejoined(clauses, groups, families)


def _rawness(group: _Family) -> tuple[int, bool, bool, int]:
    """Of texts with the same words, the typed one has kept its case and its punctuation."""
    text, ranks = group.wording.text, any(c.place.role is Role.SCORES for c in group.clauses)
    return len(group.wording.letters), ranks, text != text.lower(), len(text)


def _is_part(part: _Family, whole: _Family) -> bool:
    """False too if `whole` is an optional clause that adds words of the application's own."""
    if not whole.wording.gives(part.wording.text):
        return False
    if whole.has_own_words and whole.is_damped > part.is_damped and not whole.clauses[0].phrase:
        return False
    if not (whole.has_own_words and part.is_required) or whole.is_required:
        return True
    # A phrase on the same fields may have kept the stop words that the other clause lost.
    phrases = [clause for clause in whole.clauses if clause.phrase]
    same = part.wording.letters == whole.wording.letters
    return same or not _roots(phrases, whole.sought).isdisjoint(_roots(part.clauses, part.sought))


def _roots(clauses: list[Clause], sought: Mapping[Clause, Sought]) -> set[str]:
    """The fields that they search, with a subfield counted as its parent."""
    return {name.partition(".")[0] for clause in clauses for name in sought[clause].fields}


def _rejoined(
    clauses: list[Clause], groups: list[_Family], families: list[_Family]
) -> list[_Family]:
    """An application may split the text, and seek each word with the same clauses."""
    singles = [group for group in groups if len(group.wording.text.split()) == 1]
    if len(families) < 2 or len(singles) < 2:
        return families
    alike = (list(run) for _, run in groupby(singles, _form))
    words = max(alike, key=len)
    # Two plain clauses on one field could be a word and a filter's value, and more a facet's.
    is_plain = not (words[0].is_shared or words[0].clauses[0].loose)
    if len(words) < 2 or (is_plain and (len(words) == 2 or words[0].may_be_value)):
        return families
    texts, kind = [word.wording.text for word in words], _kind(words[0].clauses[0])
    # The clauses of one kind show the repeats too, if they hold every word.
    said = [c.text for c in clauses if _kind(c) == kind and c.text and squeezed(c.text)]
    text = " ".join(said if set(said) == set(texts) else texts)[:MAX_TEXT]
    whole = _Family(Wording(text), [], words[0].sought)
    whole.clauses = [c for g in groups if whole.wording.gives(g.wording.text) for c in g.clauses]
    rest = [family for family in families if not whole.wording.gives(family.wording.text)]
    return families if any(each.wording.gives(text) for each in rest) else [whole, *rest]


def _kind(clause: Clause) -> object:
    return clause.fields, clause.loose, clause.phrase, clause.place.role


def _form(group: _Family) -> object:
    """Fuzziness is left out, as it often depends on the word's length."""
    clauses = (c for c in group.clauses if not c.phrase)
    return {(group.sought[c].fields, c.place.required) for c in clauses if not c.loose} or {
        (group.sought[c].fields, c.place.required) for c in group.clauses
    }
