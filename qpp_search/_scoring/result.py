"""What scoring gives for one search. Every `qpp` block is made here."""

import uuid
from dataclasses import dataclass, field
from typing import NamedTuple

from qpp_search._context import given_context
from qpp_search._dsl import Json
from qpp_search._dsl.call import AppCall
from qpp_search._dsl.ranking import served_hits, total_hits
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search import ubi_in
from qpp_search._dsl.source import texts_at
from qpp_search._fetch.layout import Lease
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
    profile: Profile | None = None  # the one that read the evidence
    fields: tuple[str, ...] = ()  # the text fields that the text was sought in
    lacks: set[str] = field(default_factory=set)  # why the verdict missed inputs, as reason codes
    filters: list[str] = field(default_factory=list)  # the names of the fields filtered on
    total_hits: int | None = None
    targets: list[TextField] = field(default_factory=list)  # the fields that were read
    spellings: dict[str, float] = field(default_factory=dict)  # with their odds, offered or not
    sketch: Sketch | None = None  # if it has evidence, and records are made
    lease: Lease | None = None  # while that lasts, the same page would get the same result

    @classmethod
    def of(
        cls,
        block: Prediction,
        call: AppCall,
        index: str | None,
        ubi: dict[str, str],
        response: Json,
    ) -> ScoredSearch:
        """With what is this search's own, and no equal search's. That includes the block's id."""
        told = ubi_in(response) | ubi | call.context  # the UBI plugin makes an id if none is sent
        block["query_id"] = _id_or_new(told.get("query_id"))
        hit_ids = _object_ids(served_hits(response), ubi.get("object_id_field"))
        scored = cls(block, call.timestamp, index, None, told.get("application"), hit_ids)
        scored.total_hits = total_hits(response)
        return scored


class Sketch(NamedTuple):
    """What a record shows of the evidence."""

    scores: list[float]
    barcode: list[float]
    words: list[str] | None  # those that no top hit holds; None if the words are unknown


def make_block(assessment: Assessment, options: Options, profile: Profile) -> Prediction:
    """It has no id yet."""
    return {
        "status": assessment.status,
        "reason": assessment.problem.as_reason() if assessment.problem else None,
        "difficulty": assessment.verdict.difficulty,
        "hard": assessment.verdict.hard,
        "signals": list(assessment.verdict.signals),
        "fixes": [] if options.fixes else None,
        "predictors": {each.name: assessment.values.get(each.name) for each in options.predictors},
        "expected": assessment.verdict.expected,
        "profile": profile.name,
        "took_ms": 0.0,
        "query_id": "",
    }


def empty_block(options: Options, reason: Unavailable) -> Prediction:
    """For a search that was never scored."""
    assessment = Assessment("error" if reason.code == "internal_error" else "skipped", reason)
    block = make_block(assessment, options, options.profile_for())
    block["query_id"] = _id_or_new(given_context.get({}).get("query_id"))
    return block


def _object_ids(hits: list[Json], field: str | None) -> list[str]:
    """As UBI's click events name them."""
    named = (texts_at(hit.get("_source", {}), (field,)) if field else () for hit in hits)
    ids = (own[0] if own else hit.get("_id") for hit, own in zip(hits, named, strict=True))
    return [each for each in ids if each is not None]


def _id_or_new(query_id: str | None) -> str:
    return loggable(query_id, mask=False) or str(uuid.uuid4())
