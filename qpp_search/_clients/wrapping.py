"""The public ways in: `wrap`, `transport_class` and `counters`."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from logging import Logger
from os import PathLike
from typing import Any, Concatenate, Literal, Never, cast

from qpp_search._clients.libraries import library_of
from qpp_search._clients.transports import Predicting, borrow, predicting_class, unborrowed
from qpp_search._scoring.options import DEFAULTS, Options
from qpp_search._sending import sender_class
from qpp_search.errors import OptionError
from qpp_search.logs import Sink
from qpp_search.predictors._catalog import DEFAULT_NAMES

# By our barcode, by `asyncio.to_thread`, by a socket's host name, and by a query's offsets.
_IMPORTED_LATE = (
    *("scipy.cluster.hierarchy", "concurrent.futures.thread"),
    *("encodings.idna", "encodings.utf_16_le"),
)

File = str | PathLike[str]


def wrap[T](
    client: T,
    *,
    predictors: Sequence[str] = DEFAULT_NAMES,
    fields: Sequence[str] | None = None,
    vector_field: str | None = None,
    query_text: Callable[[dict[str, Any]], str | None] | None = None,
    profile: File | Mapping[str, File] | None = None,
    judge: str | Callable[[str, list[str]], Sequence[float]] | None = None,
    embedder: File | Callable[[list[str]], Any] | None = None,
    embedding_cache: File | None = None,
    fixes: bool = False,
    relax: Sequence[str] = (),
    log: File | Sink | Logger | Sequence[File | Sink | Logger] | None = None,
    redact: Callable[[str], str | None] | None = None,
    on_prediction: Callable[[dict[str, Any]], object] | None = None,
    mode: Literal["inline", "background"] = "inline",
    sample: float = 1.0,
    deadline: float | Literal["auto"] | None = "auto",
    mask: bool = True,
    single_user: bool = False,
    **unknown: Never,
) -> T:
    """A client of the same type whose search responses have a `qpp` block.

    `client` itself stays as it is. Closing the result writes out what is pending, and closes
    only the connections that we opened. Wrapping sends no request.

    Args:
        client: A sync or async client of opensearch-py or elasticsearch-py.
        predictors: The raw predictors to report, such as "sigma@100". The number is the depth.
        fields: The text fields whose terms stand for a document. By default, those searched.
        vector_field: A dense vector field, which the persistence predictors then use.
        query_text: Gives the typed text from a copy of a request's body, or None.
        profile: A file from `calibrate` or `fit`, or such files by index pattern.
        judge: A cross-encoder's name, or a function that scores texts against a query.
        embedder: An embedding model's name or folder, or a function from texts to vectors.
        embedding_cache: A file in which processes share the embedder's vectors of documents.
        fixes: Whether to try corrections of a doubtful search, and list those that are easier.
        relax: The fields whose filters a fix may lift. Never name one that controls access.
        log: Where records go: a path, a sink, a logger, or a list of them.
        redact: Gives the text to log for a query's masked text, or None to log none.
        on_prediction: Is called with each record.
        mode: "inline" attaches the block. "background" returns at once, and only logs it.
        sample: The share of calls to score, from 0 to 1.
        deadline: The most seconds to wait for our requests after the search. None has no limit.
            "auto" waits as long as the search took, from 0.1 to 0.5, and within its time-out.
        mask: Whether records have "[email]" and "[card]" in the place of those.
        single_user: Promises that the client's signer or subclasses always act as one user.

    Raises:
        OptionError: For a bad argument. A search never raises an error of ours.
    """
    keywords = {name: value for name, value in locals().items() if name in DEFAULTS} | unknown
    is_client = hasattr(client, "search") and not isinstance(client, type)
    transport = unborrowed(getattr(client, "transport", None)) if is_client else None
    install = library_of(type(transport)).install
    return cast(T, install(client, borrow(transport, ready_options(type(transport), keywords))))


def ready_options(transport: type, keywords: dict[str, Any]) -> Options:
    """The options, with all code and models loaded: the first search has no time for that."""
    options = Options(keywords)
    sender_class(transport)
    extras = (each.definition.extra for each in options.predictors)
    for module in (*_IMPORTED_LATE, *(extra[1] for extra in extras if extra)):
        import_module(module)
    return options


def _with_keywords_of[**Keywords](
    source: Callable[Concatenate[Any, Keywords], Any],
) -> Callable[[Any], Callable[Concatenate[type[Any], Keywords], type[Any]]]:
    """Shows editors and type checkers that a function takes the keywords of `source`."""
    return lambda function: function


@_with_keywords_of(wrap)  # type: ignore[arg-type]
def transport_class(base: type, **keywords: Any) -> type:
    """The class to pass as `transport_class=` to a framework that builds its own client.

    `base` is the library's `Transport` or `AsyncTransport`. The keywords are those of `wrap`.
    """
    if not isinstance(base, type):
        raise OptionError(f"base must be a transport class, not {base!r}.")
    library_of(base)
    return predicting_class(base, ready_options(base, keywords))


def counters(client: Any) -> dict[str, int]:
    """What a wrapped client has dropped and cached in this process."""
    transport = getattr(client, "transport", None)
    if not isinstance(transport, Predicting):
        raise OptionError("client is not wrapped; pass what qpp_search.wrap returned.")
    return transport.qpp_interceptor.counters()
