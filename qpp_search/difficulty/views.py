"""A view is a set of inputs that a search may have. A profile holds one model for each."""

from functools import cached_property

import numpy as np

from qpp_search.difficulty import features
from qpp_search.difficulty.features import DEEP, FUSED, JUDGED, SHAPE, TERMS, TOP, Curve, Match
from qpp_search.predictors.evidence import Evidence
from qpp_search.predictors.geometry import Floats

# The features of each view, richest view first.
VIEWS = {
    "full_judge": SHAPE + TERMS + JUDGED + FUSED,
    "full": SHAPE + TERMS,
    "judge": JUDGED,
    "page_terms": SHAPE + TERMS,
    "scores": SHAPE,
    "page": SHAPE,
    "vector": (*SHAPE, "first_score"),
}


class Reading:
    """One search with at least one hit, as each view sees it."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        text_scores = evidence.text_scores
        self.scores = (
            evidence.scores if text_scores is None or not len(text_scores) else text_scores
        )
        self._complete = evidence.lexical and len(self.scores) < evidence.depth

    @cached_property
    def views(self) -> list[str]:
        """Those whose inputs the search has, richest first."""
        evidence = self.evidence
        lexical = evidence.lexical
        page = self._complete or len(self.scores) > 1
        deep = lexical and (self._complete or len(self.scores) >= DEEP)
        terms = lexical and page and _has_terms(evidence)
        judge = self.logits is not None
        has = {
            "full_judge": deep and terms and judge,
            "full": deep and terms,
            "judge": judge,
            "page_terms": terms,
            "scores": deep,
            "page": lexical and page,
            "vector": not lexical,
        }
        return [view for view in VIEWS if has[view]]

    @cached_property
    def logits(self) -> Floats | None:
        scores = self.evidence.judge_scores
        if scores is None or not len(scores) or not np.isfinite(scores).all():
            return None
        return features.logits(scores[:TOP])

    def features(self, view: str) -> Floats:
        if view == "judge":
            return self._judged()
        shape = self._deep if view in ("full_judge", "full", "scores") else self._page
        if view in ("scores", "page"):
            return shape.features
        if view == "vector":
            return np.append(shape.features, np.arcsinh(self.scores[0]))
        lexical = self._match(shape)
        groups = [shape.features, lexical.features]
        if view == "full_judge":
            assert self.logits is not None
            size = len(lexical.similarity)
            groups += [self._judged(), features.fused(np.resize(self.logits, size), lexical)]
        return np.concatenate(groups)

    @cached_property
    def _deep(self) -> Curve:
        return features.curve(self.scores, DEEP, self._complete)

    @cached_property
    def _page(self) -> Curve:
        return features.curve(self.scores, TOP, self._complete)

    def _match(self, shape: Curve) -> Match:
        query, documents = self.evidence.query, self.evidence.documents
        assert query is not None and documents is not None
        return features.match(query, documents, shape)

    def _judged(self) -> Floats:
        assert self.logits is not None
        return features.judged(self.logits)


def _has_terms(evidence: Evidence) -> bool:
    query, documents = evidence.query, evidence.documents
    return bool(
        query is not None
        and documents is not None
        and len(documents.rows)
        and query.in_hits is not None
        and query.in_hits.size
        and query.doc_count > 0
        and query.token_count > 0
    )
