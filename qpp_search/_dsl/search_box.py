"""The clauses that a new text may go into. A filter whose value is a typed word must stay."""

from collections.abc import Mapping
from typing import NamedTuple

from qpp_search._dsl.clause import Clause, Role
from qpp_search._dsl.filters import alternative_to
from qpp_search._dsl.typed_text import Wording
from qpp_search._dsl.words import squeezed

_MOST_CLAUSES = 200  # each is compared with every other
_VALUE_WORDS = 2  # a field of this mean length may hold owners or tenants


class Searched(NamedTuple):
    """The texts that a clause searches."""

    origins: frozenset[str]  # their paths in a document
    words: float  # the mean length of the longest


def search_box(clauses: list[Clause], typed: Mapping[Clause, Searched], text: str) -> list[Clause]:
    """`typed` has those of `clauses` that seek the text, or a part of it."""
    if len(typed) > _MOST_CLAUSES:
        return []
    wording = Wording(text)
    scoring = [clause for clause in typed if clause.place.adds_score]
    whole = {clause for clause in typed if squeezed(clause.text or "") == wording.letters}

    def may_be_filter(clause: Clause) -> bool:
        own, is_alternative = typed[clause], alternative_to([clause.place])
        others = [other for other in scoring if other is not clause]
        rivals = [other for other in others if typed[other].origins.isdisjoint(own.origins)]
        is_alone = len(rivals) == len(others)
        if clause.place.role is Role.FILTERS:
            return is_alone
        is_short = own.words <= _VALUE_WORDS and not clause.broad
        if is_short and is_alone and clause not in whole and not clause.place.branches:
            return True
        return any(
            outranks(other, clause, is_short) for other in rivals if not is_alternative(other)
        )

    def outranks(other: Clause, clause: Clause, is_short: bool) -> bool:
        """Whether `other` may be the search box, and `clause` a condition beside it."""
        is_longer = typed[other].words >= typed[clause].words
        if clause not in whole:
            return other in whole or is_longer
        is_beside = other.leaf is not clause.leaf or clause.spelt_out
        return other in whole and is_beside and (other.place.required or (is_short and is_longer))

    def only_ranks(clause: Clause) -> bool:
        role = clause.place.role
        return role is Role.ADJUSTS or not (clause.place.required or role is Role.EXCLUDES)

    box = [clause for clause in clauses if only_ranks(clause) and wording.is_in(clause)]
    return box + [clause for clause in typed if not (only_ranks(clause) or may_be_filter(clause))]
