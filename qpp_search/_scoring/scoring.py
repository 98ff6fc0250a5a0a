"""From what a collector found to the `qpp` block. No I/O, but a judge may take its time."""

import numpy as np

from qpp_search._dsl.ranking import is_incomplete, served_hits
from qpp_search._dsl.reasons import LASTING, Unavailable, foremost
from qpp_search._model.familiarity import suits
from qpp_search._model.judge import Judge
from qpp_search._model.profile import Profile, Verdict
from qpp_search._prediction import Status
from qpp_search._scoring.collector import EvidenceCollector
from qpp_search._scoring.embedding import PENDING
from qpp_search._scoring.evidence import evidence_of
from qpp_search._scoring.findings import Findings
from qpp_search._scoring.options import Options
from qpp_search._scoring.record import sketch_of
from qpp_search._scoring.result import Assessment, ScoredSearch, make_block
from qpp_search._scoring.trust import is_trusted, is_whole, lacks_of
from qpp_search.predictors._evidence import Evidence
from qpp_search.predictors._geometry import Floats

Problems = list[Unavailable]

_OF_AN_EMPTY_PAGE = ("incomplete_results", "ambiguous_text")


def score(
    collector: EvidenceCollector, options: Options, faults: Problems, compute: bool = True
) -> ScoredSearch:
    """`faults` are what stopped the collector, if anything did."""
    search, found, response = collector.search, collector.found, collector.top.response or {}
    hits, problems = served_hits(response), [*faults, *found.problems]
    profile = options.profile_for(search.index, hits[0].get("_index") if hits else None)
    lacks: Problems = []
    evidence = evidence_of(collector, profile) if compute and not collector.skip else None
    if evidence is None:
        reason = collector.skip or foremost(problems) or Unavailable("no_ranking")
        assessment = Assessment("skipped" if collector.skip or not problems else "error", reason)
    else:
        problems += [Unavailable("incomplete_results")] if is_incomplete(response) else []
        if not is_whole(problems):
            evidence.opinion = None
        lacks = lacks_of(evidence, problems)
        trusted = is_trusted(evidence, lacks, profile)
        problems += lacks
        assessment = _assess(evidence, found, problems, trusted, options, profile)
    subject, block = found.subject, make_block(assessment, options, profile)
    scored = ScoredSearch.of(block, collector.sent.call, search.index, search.ubi, response)
    # Only text gives scores that differ, so a lone clause that does is no filter's value.
    if subject.is_sure or (evidence and len(set(evidence.scores)) > 1):
        scored.text = subject.text
    scored.fields, scored.filters, scored.targets = subject.fields, subject.filters, subject.targets
    scored.evidence, scored.profile = evidence, profile
    scored.lacks = {lack.code for lack in lacks}
    if evidence:
        if options.makes_records:
            scored.sketch = sketch_of(evidence, with_words=not found.has_unread_rest)
        # A page with no scores would not show that they have changed.
        page = collector.top.page
        shows_change = page and (page.hits or collector.top.first_page)
        is_as_sent = search.ubi == collector.sent.ubi  # a template may render an id of its own
        if shows_change and is_as_sent and all(problem.code in LASTING for problem in problems):
            scored.lease = collector.lease
    return scored


def _assess(
    evidence: Evidence,
    found: Findings,
    problems: Problems,
    trusted: bool,
    options: Options,
    profile: Profile,
) -> Assessment:
    """Adds to `problems` those that it meets."""
    subject = found.subject
    if trusted:
        problems += _add_helpers(evidence, found, options)
    values = {predictor.name: predictor(evidence) for predictor in options.predictors}
    if len(evidence.scores) and not profile.suits(subject.fields, subject.other_fields):
        problems.append(Unavailable("profile_mismatch", ", ".join(profile.fields or ())))
        trusted = False
    verdict = profile.assess(evidence) if trusted else Verdict()

    nulls = [p for p in options.predictors if values[p.name] is None]
    if not len(evidence.scores):  # with no hits there is nothing else to know, but for the query
        wanted = any(p.needs.query and not p.has_inputs(evidence) for p in nulls)
        problems = [p for p in problems if wanted or p.code in _OF_AN_EMPTY_PAGE]
    elif any(p.needs.documents or p.needs.query for p in nulls) and _lacks_totals(evidence):
        problems.append(Unavailable("no_total_frequency"))
    needs = options.predictor_needs
    if needs.documents or (needs.points and not options.vector_field):
        cut = (view for view in found.views if view.vectors and view.vectors.is_cut)
        problems += [Unavailable("document_too_large", view.reading.target.name) for view in cut]
    if not (found.repeatable or problems) and verdict.difficulty is None:
        problems.append(Unavailable("not_repeated" if evidence.content else "no_terms"))

    some = verdict.difficulty is not None or len(nulls) < len(values) or not found.repeatable
    status: Status = "ok" if not problems else "partial" if some else "error"
    return Assessment(status, foremost(problems), verdict, values)


def _add_helpers(evidence: Evidence, found: Findings, options: Options) -> Problems:
    """Add what the judge and the embedder say. Gives why one of them has not spoken."""
    text, problems = found.subject.text, [found.no_texts] if found.no_texts else []
    if found.meaning:
        outcome = found.meaning.result() if found.meaning.done() else PENDING
        if isinstance(outcome, Unavailable):
            problems.append(outcome)
        else:
            evidence.meaning = outcome
    if options.judge and text and found.hit_texts:
        texts = found.hit_texts[: options.needs.judged]
        try:
            evidence.judge_scores = _judged(options.judge, text, texts)
            evidence.judge_suits = suits(options.judge, text, texts)
        except Unavailable as problem:
            problems.append(problem)
    return problems


def _judged(judge: Judge, text: str, hit_texts: list[str]) -> Floats:
    try:
        scores = np.array(list(judge(text, list(hit_texts))), dtype=np.float64).ravel()
    except Exception as error:
        raise Unavailable("judge_failed", type(error).__name__) from None
    if len(scores) != len(hit_texts) or not np.isfinite(scores).all():
        raise Unavailable("judge_failed", "wrong scores")
    return scores


def _lacks_totals(evidence: Evidence) -> bool:
    return evidence.documents is not None and bool(np.isnan(evidence.documents.background).any())
