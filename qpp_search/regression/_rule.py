"""One verdict for all queries: by the judgments as far as they go, and otherwise by fit."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Literal, NamedTuple

from qpp_search.regression._changes import QueryChange
from qpp_search.regression._fit_rule import falls, hold_together, shrunken_page
from qpp_search.regression._metric import Metric

type GateVerdict = Literal["unchanged", "changed", "worse"]
type Basis = Literal["fit", "judgments", "unjudged_fit"]

_NO_EVIDENCE = "The results differ, with no clear evidence that they are worse."


class Decision(NamedTuple):
    """A verdict, its reason in a sentence, and what decided it."""

    verdict: GateVerdict
    reason: str
    basis: Basis = "fit"


def decide(changes: Sequence[QueryChange], by_meaning: bool, metric: Metric | None) -> Decision:
    """`by_meaning` says that the search is known to use vectors or a reranker."""
    if not any(query.moved for query in changes):
        return Decision("unchanged", "Every query has the same top hits as in the baseline.")
    if page := shrunken_page(changes):
        return Decision("worse", "The longest page has shrunk from {} hits to {}.".format(*page))
    if metric is None:
        return _by_fit(changes, by_meaning)
    moved = _movement(metric)
    if metric.falls_clearly:
        return Decision("worse", f"{moved}.", "judgments")
    if not metric.holds:
        verdict, reason, _ = _by_fit(changes, by_meaning)
        if verdict == "worse":
            return Decision(verdict, f"{moved}, which alone could be chance. {reason}")
        return Decision("changed", f"{moved}, which could be chance.", "judgments")
    if _by_fit(_unexplained(changes, metric), by_meaning).verdict == "worse":
        rest = [query for query in changes if query.id not in metric.before]
        reason = f"{moved}, but the top hits fit the others {_fall(rest)} than in the baseline."
        return Decision("worse", reason, "unjudged_fit")
    return Decision("changed", f"{moved}.", "judgments")


def _by_fit(changes: Sequence[QueryChange], by_meaning: bool) -> Decision:
    if not falls([query.change for query in changes]):
        return Decision("changed", _NO_EVIDENCE)
    fall = f"The top hits fit their queries {_fall(changes)}"
    if by_meaning and hold_together(changes):
        excuse = "word for word, but hold together, as in a search by meaning"
        return Decision("changed", f"{fall} {excuse}.")
    return Decision("worse", f"{fall} than in the baseline.")


def _unexplained(changes: Sequence[QueryChange], metric: Metric) -> list[QueryChange]:
    """The changes that are left when the judged queries are known to be no worse.

    Those count as unchanged. If they rule out harm, as much fit as they lost is harmless.
    """
    judged = [query.change for query in changes if query.moved and query.id in metric.before]
    harmless = min(fmean(judged), 0) if judged and metric.rules_out_harm else 0
    return [
        replace(query, change=query.change - harmless)
        if query.moved and query.id not in metric.before
        else replace(query, change=0, coherence=None)
        for query in changes
    ]


def _movement(metric: Metric) -> str:
    size = f"{abs(metric.change):.1%}"
    how = "held" if size == "0.0%" else f"{'rose' if metric.change > 0 else 'fell'} by {size}"
    return f"{metric.name} {how} on the judged queries"


def _fall(changes: Sequence[QueryChange]) -> str:
    return f"{-fmean(query.change for query in changes):.1%} less well"
