"""A view is a set of inputs that a search may have. A profile holds one model for each."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from qpp_search._model.features import judged, meaning, opinion, order, scores, terms
from qpp_search._model.features.group import DEEP, TOP, FeatureGroup
from qpp_search.predictors._evidence import Evidence, TermMatch
from qpp_search.predictors._geometry import Floats

GROUPS: dict[str, FeatureGroup[Any]] = {
    "shape": scores.SHAPE,
    "level": scores.LEVEL,
    "hits": terms.HITS,
    "draws": terms.DRAWS,
    "query": terms.QUERY,
    "judged": judged.JUDGED,
    "fused": judged.FUSED,
    "content_hits": terms.HITS.on("content"),
    "content_draws": terms.DRAWS.on("content"),
    "content_query": terms.QUERY.on("content"),
    "content_fused": judged.FUSED.on("content_fusion"),
    "setting": terms.SETTING,
    "order": order.ORDER,
    "leads": order.LEADS,
    "meaning": meaning.MEANING,
    "held_hits": terms.HITS.on("held"),
    "held_draws": terms.DRAWS.on("held"),
    "held_query": terms.QUERY.on("held"),
    "held_setting": terms.SETTING.on("held"),
    "page_shape": opinion.PAGE,
    "opinion": opinion.OPINION,
    "nearness": opinion.NEARNESS,
}
HELPERS = {"judge", "embedder"}  # the inputs that a language model gives


class View(NamedTuple):
    """How many scores a view reads, what it needs, and the groups that a new model of it reads."""

    depth: int
    needs: set[str]  # see `views_of`
    groups: tuple[str, ...]
    first_groups: tuple[str, ...] = ()  # those that a model reads if it lists none

    @property
    def known_groups(self) -> tuple[str, ...]:
        """All that a stored model may read."""
        return tuple(dict.fromkeys((*self.groups, *self.first_groups)))


LEXICAL = ("shape", "content_hits", "content_draws", "content_query", "setting", "order", "leads")
_JUDGED = ("judged", "content_fused")
_FIRST = ("shape", "hits", "draws", "query")
_HELD = ("shape", "held_hits", "held_draws", "held_query", "held_setting")
_COMPARED = ("page_shape", "opinion", "content_query", "content_hits", "setting", "order", "leads")
_FULL = {"deep", "terms"}
# The richest comes first.
VIEWS = {
    "full_both": View(DEEP, _FULL | HELPERS, (*LEXICAL, *_JUDGED, "meaning")),
    "full_judge": View(DEEP, _FULL | {"judge"}, (*LEXICAL, *_JUDGED), (*_FIRST, "judged", "fused")),
    "full_embedder": View(DEEP, _FULL | {"embedder"}, (*LEXICAL, "meaning")),
    "full": View(DEEP, _FULL, LEXICAL, _FIRST),
    "held": View(DEEP, {"deep", "held"}, _HELD),
    "judge": View(TOP, {"judge"}, ("judged",), ("judged",)),
    "hybrid_vectors": View(TOP, {"shared_opinion", "terms", "distances"}, (*_COMPARED, "nearness")),
    "dense_vectors": View(TOP, {"opinion", "terms", "distances"}, (*_COMPARED, "nearness")),
    "hybrid": View(TOP, {"shared_opinion", "terms"}, _COMPARED),
    "dense": View(TOP, {"opinion", "terms"}, _COMPARED),
    "page_terms": View(TOP, {"page", "terms"}, LEXICAL, _FIRST),
    "scores": View(DEEP, {"deep"}, ("shape",), ("shape",)),
    "page": View(TOP, {"page"}, ("shape",), ("shape",)),
    "vector": View(TOP, {"vector"}, ("shape", "level"), ("shape", "level")),
}


def feature_names(groups: Iterable[str]) -> list[str]:
    """In the order of `FeatureInputs.features`."""
    return [name for group in groups for name in GROUPS[group].names]


def views_of(evidence: Evidence) -> list[str]:
    """Those whose inputs a search with hits has, richest first."""
    judge = evidence.judge_scores
    count = len(evidence.own_scores) if evidence.repeatable else 0
    has = {
        "page": count > 1 or evidence.is_complete,
        "deep": count >= DEEP or evidence.is_complete,
        "terms": _has_totals(evidence.content),
        "held": _has_totals(evidence.held or evidence.content),
        "judge": judge is not None and len(judge) and np.isfinite(judge).all(),
        "embedder": evidence.meaning,
        "shared_opinion": evidence.opinion and evidence.opinion.is_shared,
        "opinion": evidence.opinion and not evidence.opinion.is_shared,
        "distances": evidence.opinion and opinion.has_nearness(evidence.opinion),
        "vector": not evidence.repeatable,
    }
    return [name for name, view in VIEWS.items() if all(has[need] for need in view.needs)]


def _has_totals(match: TermMatch | None) -> bool:
    return match is not None and min(match.query.doc_count, match.query.token_count) > 0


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
        assert self.evidence.as_analysed
        return terms.Match(self.evidence.as_analysed, self.curve)

    @cached_property
    def content(self) -> terms.Match:
        """The same, for the words that carry its content."""
        assert self.evidence.content
        if self.evidence.opinion:
            return self.comparison.match
        return terms.Match(self.evidence.content, self.curve)

    @cached_property
    def comparison(self) -> opinion.PageAndOpinion:
        """The page beside a second opinion, whose scores then stand for those of the words."""
        assert self.evidence.content
        assert self.evidence.opinion
        return opinion.PageAndOpinion(self.scores, self.evidence.content, self.evidence.opinion)

    @property
    def nearness(self) -> opinion.Nearness:
        """How near the query's vector is to the hits'."""
        assert self.evidence.opinion
        return opinion.Nearness(self.evidence.opinion)

    @cached_property
    def held(self) -> terms.Match:
        """The same, if all that is known of a hit is which of those words it holds."""
        found = self.evidence.held or self.evidence.content
        assert found
        return terms.Match(terms.held_only(found), self.curve)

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

    @property
    def content_fusion(self) -> judged.Fusion:
        """The same, for the content words."""
        return judged.Fusion(self.logits, self.content)

    @cached_property
    def placing(self) -> order.Placing:
        """Where the top hits hold the content words."""
        return order.Placing(self.content)

    @property
    def closeness(self) -> meaning.Closeness:
        """The embedder's cosines, together with the engine's scores."""
        assert self.evidence.meaning
        return meaning.Closeness(self.evidence.meaning, self.curve)
