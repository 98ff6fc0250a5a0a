"""From what a collector found to the arrays that the predictors and the profile read."""

import math
from dataclasses import replace

import numpy as np

from qpp_search._dsl import Json
from qpp_search._fetch.views import FieldView
from qpp_search._model.features.group import TOP
from qpp_search._model.profile import Profile
from qpp_search._scoring.collector import EvidenceCollector
from qpp_search._scoring.findings import Findings
from qpp_search._scoring.word_match import WordMatch, documents_of
from qpp_search.predictors._evidence import Evidence, Opinion


def evidence_of(collector: EvidenceCollector, profile: Profile) -> Evidence | None:
    """None if not even the scores are known."""
    found, ranking = collector.found, collector.top.ranking
    if ranking is None:
        return None
    # Cut alike whatever the page's size, so that the values do not depend on it.
    scores = ranking.scores[: collector.top.depth]
    depth = collector.top.depth if len(scores) == collector.top.depth else ranking.depth
    evidence = Evidence(
        scores,
        depth if found.repeatable else math.inf,
        text_scores=found.bare.scores if found.bare and found.repeatable else None,
        repeatable=found.repeatable,
        embeddings=found.embeddings,
        ranges=profile.ranges,
    )
    _add_words(evidence, found)
    evidence.opinion = _opinion(found, ranking.hits[:TOP])
    return evidence


def _opinion(found: Findings, served: list[Json]) -> Opinion | None:
    if found.opinion is None:
        return None
    ranks = {(hit["_index"], hit["_id"]): rank for rank, hit in enumerate(found.opinion.hits)}
    places = [ranks.get((hit.get("_index"), hit.get("_id")), math.inf) for hit in served]
    is_shared = found.subject.scores_words
    return Opinion(found.opinion.scores, np.array(places, float), is_shared, found.distances)


def _add_words(evidence: Evidence, found: Findings) -> None:
    # A field whose text the engine does not keep is left out. One that failed voids the rest.
    subject, wanted = found.subject, len(found.subject.readings)
    kept = [view for view in found.views if view.vectors or not len(evidence.scores)]
    unkept = sum(problem.code == "no_term_vectors" for problem in found.problems)
    whole = any(not view.reading.is_witness for view in kept) and len(kept) + unkept >= wanted
    views = kept if whole else found.views if len(found.views) == wanted else []
    is_held = bool(unkept) and sum(bool(v.vectors or v.held) for v in found.views) == wanted
    if whole and (is_held or not subject.text):
        evidence.documents = documents_of(views)
    if not (subject.text and views):
        return
    views = _with_held_words(found.views if is_held else views)
    match = WordMatch(subject.text, views, subject.loose, found.values)
    evidence.query, evidence.query_length = match.query, int(match.query.counts.sum())
    if is_held:
        evidence.held = match.for_models(held_only=True)[1]
    else:
        evidence.documents = match.documents
        evidence.as_analysed, evidence.content = match.for_models()


def _with_held_words(views: list[FieldView]) -> list[FieldView]:
    """They stand in for a text that is not kept, and are witnesses for the rest of a long one."""
    own = [replace(v, vectors=v.held) if v.held and not v.vectors else v for v in views]
    return own + [
        replace(view, reading=replace(view.reading, is_witness=True), vectors=view.held)
        for view in views
        if view.held and view.vectors
    ]
