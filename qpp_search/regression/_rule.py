"""From the changes of all queries to one verdict. benchmarks/gate says how the limits were set."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Literal, TypeAlias

from qpp_search.regression._changes import QueryChange

GateVerdict: TypeAlias = Literal["unchanged", "changed", "worse"]

SMALL_FALL = 0.015  # counts if it is steady over the queries
LARGE_FALL = 0.04  # counts even if few queries account for it
STEADY = 1.5  # standard errors, as is the next
SCATTERED = -2.0
COHERENCE_SHARE = 0.15  # of the fall in match; a real fault takes far more coherence with it


def decide(changes: Sequence[QueryChange], by_meaning: bool) -> tuple[GateVerdict, str]:
    """The verdict, and the reason in a sentence."""
    if not any(query.moved for query in changes):
        return "unchanged", "Every query has the same top hits as in the baseline."
    fits = [query.change for query in changes]
    if not _falls(fits):
        return "changed", "The results differ, with no clear evidence that they are worse."
    fall = f"The top hits fit their queries {-fmean(fits):.1%} less well"
    # Words are a poor referee for a search by meaning, so coherence can overrule them. It cannot
    # overrule a judge, or account for hits and documents that are no longer there.
    beyond_doubt = [
        query.change * bool(query.judged or query.lost_hits or query.gone or query.cut)
        for query in changes
    ]
    if by_meaning and not _falls(beyond_doubt) and _hold_together(changes):
        return "changed", f"{fall} word for word, but hold together, as in a search by meaning."
    return "worse", f"{fall} than in the baseline."


def _falls(changes: Sequence[float]) -> bool:
    fall = -fmean(changes)
    return fall >= LARGE_FALL or (fall >= SMALL_FALL and _errors(changes) <= -STEADY)


def _hold_together(changes: Sequence[QueryChange]) -> bool:
    surplus = [
        query.coherence - COHERENCE_SHARE * query.change
        for query in changes
        if query.coherence is not None
    ]
    return _errors(surplus) > SCATTERED


def _errors(values: Sequence[float]) -> float:
    """How many standard errors the mean lies from 0: the statistic of a paired t-test."""
    if len(values) < 2:
        return 0.0
    return fmean(values) / max(stdev(values) / math.sqrt(len(values)), 1e-12)
