"""Which fields a query filters on, wherever and however the filter is written."""

from collections.abc import Iterable

from qpp_search._dsl.clause import Clause, Role


def filter_clauses(clauses: Iterable[Clause], typed: set[Clause]) -> list[Clause]:
    """Those that a hit must pass, other than the `typed` ones and the alternatives to these."""
    typed_branches = {branch for clause in typed for branch in clause.place.branches}
    typed_lists = {choice for choice, _ in typed_branches}

    def is_alternative(clause: Clause) -> bool:
        branches = clause.place.branches
        return any(each[0] in typed_lists and each not in typed_branches for each in branches)

    return [
        clause
        for clause in clauses
        if clause.place.required and clause.place.role is not Role.ADJUSTS
        if clause.text is None or clause.text.strip()  # an input that was left empty
        if not (clause in typed or is_alternative(clause))
    ]
