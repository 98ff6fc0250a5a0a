"""Which fields a query filters on, wherever and however the filter is written."""

from collections.abc import Callable, Iterable

from qpp_search._dsl.clause import Clause, Place, Role


def filter_clauses(clauses: Iterable[Clause], typed: set[Clause]) -> list[Clause]:
    """Those that a hit must pass, other than the `typed` ones and the alternatives to these."""
    is_alternative = alternative_to(clause.place for clause in typed)
    return [
        clause
        for clause in clauses
        if clause.place.required and clause.place.role is not Role.ADJUSTS
        if clause.text is None or clause.text.strip()  # an input that was left empty
        if not (clause in typed or is_alternative(clause))
    ]


def alternative_to(places: Iterable[Place]) -> Callable[[Clause], bool]:
    """A test for the clauses that a hit may match instead of the queries in these places."""
    branches = {branch for place in places for branch in place.branches}
    lists = {choice for choice, _ in branches}
    return lambda clause: any(b[0] in lists and b not in branches for b in clause.place.branches)
