"""What the application knows about a search, and its request does not say."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Under the names that `ext.ubi` and the log use. The value is replaced, never changed.
given_context: ContextVar[dict[str, str]] = ContextVar("qpp_search.context")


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
