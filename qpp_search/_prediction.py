"""The `qpp` block of a response."""

from typing import Any, Literal, TypedDict, cast

from qpp_search.errors import OptionError

Status = Literal["ok", "partial", "error", "skipped"]


class Reason(TypedDict):
    """Why a prediction is not `ok`: a stable code, and a sentence that says what to do."""

    code: str
    message: str


class Expected(TypedDict):
    """A fitted profile's estimate of its metric, with an 80% interval."""

    metric: str
    value: float
    low: float
    high: float


class Fix(TypedDict):
    """A change that was tried, and made the search clearly easier."""

    kind: Literal["spelling", "drop_word", "drop_filter"]
    text: str | None  # to search for instead; None for `drop_filter`
    field: str | None  # whose filter to lift; None for the other kinds
    difficulty: float  # of the search with this change


class Prediction(TypedDict):
    """What we say about one search. A value that is unknown is None, and `reason` says why."""

    status: Status
    reason: Reason | None
    difficulty: float | None  # from 0 to 1: the share of reference queries that should go better
    hard: bool | None  # whether `difficulty` reaches the profile's threshold
    signals: list[str]  # why it is hard
    fixes: list[Fix] | None  # the best first; None unless `fixes=True`
    predictors: dict[str, float | None]
    expected: Expected | None
    profile: str
    took_ms: float  # from the search's response to this block
    query_id: str  # as in the log


def prediction(response: Any) -> Prediction:
    """`response["qpp"]`, typed. It takes the response of any wrapped client, or of its DSL.

    Raises OptionError if the response has no block.
    """
    try:
        block = response["qpp"]
    except LookupError, TypeError:
        raise OptionError(
            "response has no prediction: pass one search's response (of an msearch, one item) "
            "from a client that qpp_search.wrap returned, in inline mode."
        ) from None
    return cast(Prediction, block.to_dict() if hasattr(block, "to_dict") else block)
