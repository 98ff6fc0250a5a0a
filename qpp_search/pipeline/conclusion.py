"""From what an inquiry found to the `qpp` block. No I/O, but a judge may take its time."""

import math

import numpy as np

from qpp_search.difficulty.judge import Judge
from qpp_search.difficulty.profile import Profile, Verdict
from qpp_search.engine.ranking import is_incomplete, served_hits
from qpp_search.engine.reasons import Unavailable
from qpp_search.engine.steps import Json
from qpp_search.engine.vectors import as_documents
from qpp_search.engine.words import as_query
from qpp_search.pipeline.inquiry import Findings, Inquiry
from qpp_search.pipeline.options import Options
from qpp_search.pipeline.prediction import Prediction
from qpp_search.predictors.evidence import Evidence
from qpp_search.predictors.geometry import Floats


def conclude(
    inquiry: Inquiry, options: Options, timestamp: float, stop: Unavailable | None = None
) -> Prediction:
    """With `stop`, nothing is computed."""
    search, found, response = inquiry.search, inquiry.found, inquiry.head.response or {}
    found.problems[:0] = [stop] if stop else []
    hits = served_hits(response)
    profile = options.profile_for(search.index, hits[0].get("_index") if hits else None)
    evidence = None if inquiry.skip or stop else _evidence(inquiry, options, profile)
    if evidence is None:
        reason = inquiry.skip or next(iter(found.problems), Unavailable("no_ranking"))
        status = "skipped" if inquiry.skip or not found.problems else "error"
        block = empty_block(options, status, reason, profile)
    else:
        if is_incomplete(response):
            found.problems.insert(0, Unavailable("incomplete_results"))
        block = _block(evidence, found, options, profile)
    # Only text gives scores that differ, so a lone clause that does is no filter's value.
    if found.may_have_text and not found.text and evidence and len(set(evidence.scores)) > 1:
        found.text = search.reading.lone_text()
    hit_ids = [hit["_id"] for hit in hits if "_id" in hit]
    return Prediction(
        block, timestamp, search.index, found.text, search.ubi, hit_ids, evidence, found.fields
    )


def empty_block(
    options: Options, status: str, reason: Unavailable, profile: Profile | None = None
) -> Json:
    values = dict.fromkeys(predictor.name for predictor in options.predictors)
    return _assemble(status, reason, Verdict(), values, profile or options.profile_for())


def _evidence(inquiry: Inquiry, options: Options, profile: Profile) -> Evidence | None:
    found, ranking = inquiry.found, inquiry.head.ranking
    if ranking is None:
        return None
    # Cut alike whatever the page's size, so that the values do not depend on it.
    scores = ranking.scores[: inquiry.head.depth]
    depth = inquiry.head.depth if len(scores) == inquiry.head.depth else ranking.depth
    evidence = Evidence(
        scores,
        depth if found.lexical else math.inf,
        text_scores=found.bare.scores if found.bare and found.lexical else None,
        lexical=found.lexical,
        embeddings=found.embeddings,
        ranges=profile.ranges,
    )
    # A field whose text the engine does not keep is left out. One that failed voids the rest.
    kept = [view for view in found.views if view.vectors or not len(scores)]
    unkept = sum(problem.code == "no_term_vectors" for problem in found.problems)
    whole = kept and len(kept) + unkept >= len(found.targets)
    if whole and len(scores):
        evidence.documents = as_documents([view.vectors for view in kept if view.vectors])
    views = kept if whole else found.views if len(found.views) == len(found.targets) else []
    if found.text and views:
        evidence.query = as_query(found.text, views, evidence.documents)
        evidence.query_length = int(evidence.query.counts.sum())
    if options.judge and found.text and found.hit_texts:
        evidence.judge_scores = _judged(options.judge, found.text, found.hit_texts, found)
    return evidence


def _judged(judge: Judge, text: str, hit_texts: list[str], found: Findings) -> Floats | None:
    try:
        scores = np.array(list(judge(text, list(hit_texts))), dtype=np.float64).ravel()
    except Exception as error:
        found.problems.append(Unavailable("judge_failed", type(error).__name__))
        return None
    if len(scores) != len(hit_texts) or not np.isfinite(scores).all():
        found.problems.append(Unavailable("judge_failed", "wrong scores"))
        return None
    return scores


def _block(evidence: Evidence, found: Findings, options: Options, profile: Profile) -> Json:
    values = {predictor.name: predictor(evidence) for predictor in options.predictors}
    problems = found.problems
    if len(evidence.scores) and not profile.suits(found.fields):
        problems.append(Unavailable("profile_mismatch", ", ".join(profile.fields or ())))
        verdict = Verdict()
    else:
        verdict = profile.assess(evidence)

    nulls = [p for p in options.predictors if values[p.name] is None]
    if not len(evidence.scores):  # with no hits there is nothing else to know, but for the query
        wanted = any(p.needs.query and not p.has_inputs(evidence) for p in nulls)
        problems = [p for p in problems if wanted or p.code == "incomplete_results"]
    elif any(p.needs.documents or p.needs.query for p in nulls) and _lacks_totals(evidence):
        problems.append(Unavailable("no_total_frequency"))
    if not found.lexical:
        problems.append(Unavailable("not_repeated"))

    if not problems:
        return _assemble("ok", None, verdict, values, profile)
    some = verdict.difficulty is not None or len(nulls) < len(values) or not found.lexical
    return _assemble("partial" if some else "error", problems[0], verdict, values, profile)


def _lacks_totals(evidence: Evidence) -> bool:
    return evidence.documents is not None and bool(np.isnan(evidence.documents.background).any())


def _assemble(
    status: str, reason: Unavailable | None, verdict: Verdict, values: Json, profile: Profile
) -> Json:
    return {
        "status": status,
        "reason": reason.as_reason() if reason else None,
        "difficulty": verdict.difficulty,
        "hard": verdict.hard,
        "signals": list(verdict.signals),
        "predictors": values,
        "expected": verdict.expected,
        "profile": profile.name,
        "took_ms": 0.0,
    }
