"""The baseline and its file: each query's top hits, and the statistics they were measured with."""

import json
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from qpp_search._runtime.files import atomic_output
from qpp_search.errors import InputError
from qpp_search.inputs._text import File, json_error, quoted, read_lines
from qpp_search.regression._grams import grams
from qpp_search.regression._searching import DEPTH

FORMAT = "qpp-search baseline"
# A version covers `grams` and `Referee` too, since the stored numbers come from them.
VERSION = 2
FIRST_TEN = 1  # this one holds a body's first ten hits, whatever its own `size` and `from`


class Hit(Struct, frozen=True, omit_defaults=True):
    """A document in a query's recorded top ten."""

    id: str
    digest: str
    tied: bool = False  # with the hit above it


class RecordedQuery(Struct, frozen=True):
    """How one query did."""

    id: str
    text: str
    hits: Annotated[list[Hit], Meta(max_length=DEPTH)]
    unmatched: list[str]  # words of the query that the first hits lack
    matches: list[Annotated[float, Meta(ge=0, le=1)]]  # the referee's score for each hit
    frequencies: list[Annotated[int, Meta(ge=0)]]  # sampled documents with each gram of the query


class Sample(Struct, frozen=True):
    """The documents that the referee's statistics come from."""

    fields: list[str]
    documents: Annotated[int, Meta(ge=1, le=10**9)]
    mean_length: Annotated[float, Meta(ge=1, le=10**9)]  # in grams


class Baseline(Struct, frozen=True):
    """How a list of queries did when `record` ran them."""

    sample: Sample
    entries: Annotated[list[RecordedQuery], Meta(min_length=1)] = msgspec.field(name="queries")
    version: int = VERSION

    @property
    def queries(self) -> dict[str, str]:
        """Each query's text by its id."""
        return {entry.id: entry.text for entry in self.entries}

    def save(self, path: File) -> None:
        """Write it as JSON, whole or not at all."""
        content = {"format": FORMAT, "version": self.version, **msgspec.to_builtins(self)}
        with atomic_output(path) as draft:
            draft.write_bytes(f"{_layout(content)}\n".encode(errors="backslashreplace"))

    @classmethod
    def load(cls, path: File) -> Baseline:
        """Raises InputError if the file is not a whole baseline."""
        text = "\n".join(read_lines(path))
        try:
            content = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise json_error(error, path) from None
        if not isinstance(content, dict) or content.get("format") != FORMAT:
            raise InputError(f"{path} is not a baseline; write one with 'qpp-search baseline'.")
        if content.get("version") not in (FIRST_TEN, VERSION):
            raise InputError(
                f"{path} is a baseline of version {quoted(content.get('version'))}, and this "
                f"qpp_search reads up to version {VERSION}; upgrade, or record the baseline again."
            )
        try:
            baseline = msgspec.convert(content, cls)
            baseline._check()
        except ValueError as error:
            raise InputError(f"{path} is damaged ({error}); record the baseline again.") from None
        return baseline

    def _check(self) -> None:
        if len(self.queries) < len(self.entries):
            raise ValueError("two queries have the same id")
        for entry in self.entries:
            if (
                len(entry.matches) != len(entry.hits)
                or len(entry.frequencies) != len(grams(entry.text))
                or max(entry.frequencies, default=0) > self.sample.documents
            ):
                raise ValueError(f"the numbers do not fit the query {quoted(entry.text)}")


def _layout(value: Any, indent: str = "") -> str:
    """JSON with a line for each hit and for each list of numbers, so that a diff reads well."""
    inner = indent + "  "
    if isinstance(value, dict) and any(isinstance(item, list) for item in value.values()):
        lines = [f'{inner}"{key}": {_layout(item, inner)}' for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        lines = [inner + _layout(item, inner) for item in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)
