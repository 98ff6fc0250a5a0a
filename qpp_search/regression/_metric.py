"""A retrieval metric on both sides of a comparison, and what its change shows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from qpp_search._evaluation.matching import check_documents, match
from qpp_search._evaluation.metrics import metric_depth, metric_values
from qpp_search.errors import InputError, OptionError
from qpp_search.inputs._judgments import Judgments
from qpp_search.regression._baseline import Baseline
from qpp_search.regression._changes import QueryChange
from qpp_search.regression._measures import standard_error
from qpp_search.regression._searching import DEPTH

NEGLIGIBLE = 0.02  # of the metric's mean, as are the next two
HARMFUL = 0.05
CHANCE = 0.4  # how far chance may move one query; it moves n queries' mean by 1/sqrt(n) of that
SIGNIFICANT = 2.0  # standard errors
ENOUGH = 10  # queries; fewer say too little about their own spread


@dataclass(frozen=True)
class Metric:
    """A retrieval metric, worked out from judgments for both sides."""

    name: str
    before: dict[str, float]  # by the id of each judged query
    after: dict[str, float]

    @property
    def means(self) -> tuple[float, float]:
        """Before, and after."""
        return fmean(self.before.values()), fmean(self.after.values())

    @property
    def change(self) -> float:
        """Of the mean, as a share of the earlier one; 1 for a rise from 0."""
        before, after = self.means
        return (after - before) / self._unit

    @property
    def falls_clearly(self) -> bool:
        """By a harmful amount for so many queries, or by less but steadily."""
        large = max(HARMFUL, CHANCE / math.sqrt(len(self.before)))
        return -self.change >= min(large, max(NEGLIGIBLE, self._margin))

    @property
    def holds(self) -> bool:
        """Whether it rose, or fell by a negligible amount."""
        return self.change > -NEGLIGIBLE

    @property
    def rules_out_harm(self) -> bool:
        """Whether other queries like these are unlikely to have lost a harmful amount."""
        return self.change - self._margin > -HARMFUL

    def difference(self, query: str) -> float:
        """After less before, for the query with this id; 0 if it is not judged."""
        return self.after.get(query, 0) - self.before.get(query, 0)

    @property
    def _unit(self) -> float:
        before, after = self.means
        return before or after or 1

    @property
    def _margin(self) -> float:
        """How far `change` may be off, by a paired t-test."""
        if len(self.before) < ENOUGH:
            return math.inf
        return SIGNIFICANT * standard_error(list(map(self.difference, self.before))) / self._unit


def usable_judgments(baseline: Baseline, judgments: Judgments, metric: str) -> Judgments:
    """By the baseline's ids. A query with no relevant document cannot fall, and is left out."""
    if metric_depth(metric) > DEPTH:
        raise OptionError(f"the metric needs a cutoff of at most {DEPTH}, as in nDCG@{DEPTH}.")
    judgments = match(baseline.queries, judgments).judgments
    check_documents({e.id: [hit.id for hit in e.hits] for e in baseline.entries}, judgments)
    usable = {query: grades for query, grades in judgments.items() if _has_relevant(grades)}
    if not usable:
        raise InputError("the judgments give no query of the baseline a grade above 0.")
    return usable


def measure(metric: str, changes: Sequence[QueryChange], judgments: Judgments) -> Metric:
    """The way that ties happen to fall does not move it."""
    if 2 * sum(query.new_ids for query in changes) > sum(bool(query.kept) for query in changes):
        raise InputError(
            "the documents have other ids than in the baseline, so the judgments do not fit them; "
            "index them under the same ids, or compare without judgments."
        )
    before = {query.id: query.before for query in changes}
    after = before | {query.id: query.after for query in changes if query.moved}
    return Metric(metric, *(metric_values(metric, run, judgments) for run in (before, after)))


def _has_relevant(grades: Mapping[str, float]) -> bool:
    return any(grade > 0 for grade in grades.values())
