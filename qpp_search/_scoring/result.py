"""What scoring gives for one search. Every `qpp` block is made here."""

import uuid
from dataclasses import dataclass, field

from qpp_search._context import given_context
from qpp_search._dsl.reasons import Unavailable
from qpp_search._fetch.text_fields import TextField
from qpp_search._model.profile import Profile, Verdict
from qpp_search._prediction import Prediction, Status
from qpp_search._scoring.options import Options
from qpp_search.logs._record import loggable
from qpp_search.predictors._evidence import Evidence


@dataclass
class Assessment:
    """The values that could be computed, and why the others could not."""

    status: Status
    problem: Unavailable | None
    verdict: Verdict = field(default_factory=Verdict)
    values: dict[str, float | None] = field(default_factory=dict)  # by predictor


@dataclass
class ScoredSearch:
    """A search's block, and what the log and training read besides."""

    block: Prediction
    timestamp: float  # when the search was sent, in seconds since the epoch
    index: str | None  # as the search named it
    text: str | None = None  # what the user typed, if it could be read
    application: str | None = None
    hit_ids: list[str] = field(default_factory=list)  # of the page served
    evidence: Evidence | None = None  # None if the search was skipped
    fields: tuple[str, ...] = ()  # the text fields that the text was sought in
    lacks: set[str] = field(default_factory=set)  # why the verdict missed inputs, as reason codes
    filters: list[str] = field(default_factory=list)  # the names of the fields filtered on
    total_hits: int | None = None
    targets: list[TextField] = field(default_factory=list)  # the fields that were read


def make_block(
    assessment: Assessment, options: Options, profile: Profile, query_id: str | None
) -> Prediction:
    """A search without an id gets a new one."""
    return {
        "status": assessment.status,
        "reason": assessment.problem.as_reason() if assessment.problem else None,
        "difficulty": assessment.verdict.difficulty,
        "hard": assessment.verdict.hard,
        "signals": list(assessment.verdict.signals),
        "predictors": {each.name: assessment.values.get(each.name) for each in options.predictors},
        "expected": assessment.verdict.expected,
        "profile": profile.name,
        "took_ms": 0.0,
        "query_id": loggable(query_id, mask=False) or str(uuid.uuid4()),
    }


def empty_block(options: Options, reason: Unavailable) -> Prediction:
    """For a search that was never scored."""
    assessment = Assessment("error" if reason.code == "internal_error" else "skipped", reason)
    query_id = given_context.get({}).get("query_id")
    return make_block(assessment, options, options.profile_for(), query_id)
