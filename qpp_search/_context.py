"""What passes between the application and its searches, beside the request and the response."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from qpp_search._prediction import Prediction

# Under the names that `ext.ubi` and the log use. The value is replaced, never changed.
given_context: ContextVar[dict[str, str]] = ContextVar("qpp_search.context")
_captures: ContextVar[tuple[list[Prediction], ...]] = ContextVar("qpp_search.capture", default=())
_watchers: dict[int, list[Prediction]] = {}


@contextmanager
def context(
    *, user_query: str | None = None, query_id: object = None, application: str | None = None
) -> Iterator[None]:
    """Describe the searches that this thread or task makes inside the `with` block.

    What is given here outranks `query_text`, `ext.ubi` and the query itself. An inner block keeps
    the values that it does not give.

    Args:
        user_query: What the person typed.
        query_id: The id to log, and to return in the block. It is turned into text.
        application: The name to log for the part of your product that searches.
    """
    values = {"user_query": user_query, "query_id": query_id, "application": application}
    given = {name: str(value) for name, value in values.items() if value not in (None, "")}
    token = given_context.set(given_context.get({}) | given)
    try:
        yield
    finally:
        given_context.reset(token)


@contextmanager
def capture() -> Iterator[list[Prediction]]:
    """Gives a list of the predictions that this thread or task gets inside the `with` block.

    It is for frameworks that keep only a response's hits. Background mode adds nothing to it.
    """
    predictions: list[Prediction] = []
    token = _captures.set((*_captures.get(), predictions))
    try:
        yield predictions
    finally:
        _captures.reset(token)


@contextmanager
def unhurried() -> Iterator[list[Prediction]]:
    """For tests: gives a list of the predictions of all threads, and lifts the default deadline."""
    predictions: list[Prediction] = []
    _watchers[id(predictions)] = predictions
    try:
        yield predictions
    finally:
        del _watchers[id(predictions)]


def is_unhurried() -> bool:
    """Whether any `unhurried` block is open."""
    return bool(_watchers)


def hand_over(block: Prediction, is_inline: bool) -> None:
    """Add it to the list of each open `unhurried` and, inline, of each `capture` around us."""
    for predictions in (*_watchers.copy().values(), *(_captures.get() if is_inline else ())):
        predictions.append(block)
