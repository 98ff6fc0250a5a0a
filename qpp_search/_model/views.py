"""A view is a set of inputs that a search may have. A profile holds one model for each."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from qpp_search._model.features import judged, scores, terms
from qpp_search._model.features.group import DEEP, TOP, FeatureGroup
from qpp_search.predictors._evidence import Evidence
from qpp_search.predictors._geometry import Floats

GROUPS: dict[str, FeatureGroup[Any]] = {
    "shape": scores.SHAPE,
    "level": scores.LEVEL,
    "hits": terms.HITS,
    "draws": terms.DRAWS,
    "query": terms.QUERY,
    "judged": judged.JUDGED,
    "fused": judged.FUSED,
}


class View(NamedTuple):
    """How many scores a view reads, what it needs, and the groups that a new model of it reads."""

    depth: int
    needs: set[str]  # see `views_of`
    groups: tuple[str, ...]


_LEXICAL = ("shape", "hits", "draws", "query")
# The richest comes first.
VIEWS = {
    "full_judge": View(DEEP, {"deep", "terms", "judge"}, (*_LEXICAL, "judged", "fused")),
    "full": View(DEEP, {"deep", "terms"}, _LEXICAL),
    "judge": View(TOP, {"judge"}, ("judged",)),
    "page_terms": View(TOP, {"page", "terms"}, _LEXICAL),
    "scores": View(DEEP, {"deep"}, ("shape",)),
    "page": View(TOP, {"page"}, ("shape",)),
    "vector": View(TOP, {"vector"}, ("shape", "level")),
}


def feature_names(groups: Iterable[str]) -> list[str]:
    """In the order of `FeatureInputs.features`."""
    return [name for group in groups for name in GROUPS[group].names]


def views_of(evidence: Evidence) -> list[str]:
    """Those whose inputs a search with hits has, richest first."""
    query, documents, judge = evidence.query, evidence.documents, evidence.judge_scores
    count = len(evidence.own_scores) if evidence.repeatable else 0
    has = {
        "page": count > 1 or evidence.is_complete,
        "deep": count >= DEEP or evidence.is_complete,
        "terms": (documents and len(documents.rows))
        and (query and query.in_hits is not None and query.in_hits.size)
        and min(query.doc_count, query.token_count) > 0,
        "judge": judge is not None and len(judge) and np.isfinite(judge).all(),
        "vector": not evidence.repeatable,
    }
    return [name for name, view in VIEWS.items() if all(has[need] for need in view.needs)]


class FeatureInputs:
    """What the groups of features read. Each is worked out when a group first asks for it."""

    def __init__(self, evidence: Evidence, depth: int) -> None:
        self.evidence = evidence
        self.scores = evidence.own_scores
        self.curve = scores.Curve(self.scores, depth, evidence.is_complete)

    def features(self, groups: Iterable[str]) -> Floats:
        """The values of these groups, in a row."""
        chosen = (GROUPS[name] for name in groups)
        return np.array([value for g in chosen for value in g.values(getattr(self, g.reads))])

    @cached_property
    def match(self) -> terms.Match:
        """How the top hits hold the query's words."""
        query, documents = self.evidence.narrowed or (self.evidence.query, self.evidence.documents)
        assert query and documents
        return terms.Match(query, documents, self.curve)

    @cached_property
    def logits(self) -> Floats:
        """The judge's, for the top hits. Empty if there is no judge."""
        given = self.evidence.judge_scores
        return np.zeros(0) if given is None or not len(given) else judged.logits(given[:TOP])

    @property
    def judged_page(self) -> Floats:
        """Those, for all ten ranks."""
        return judged.full_page(self.logits)

    @property
    def fusion(self) -> judged.Fusion:
        """Those, together with the engine's scores."""
        return judged.Fusion(self.logits, self.match)
