"""The reply to `_mtermvectors`. It is the bulk of what we read, so it is decoded into structs."""

from typing import Any

from msgspec import Struct, json


class Token(Struct, gc=False):
    """Where one occurrence of a term stands in the text."""

    position: int = -1
    start_offset: int = 0  # in UTF-16 units
    end_offset: int = 0


class TermStatistics(Struct, gc=False):
    """How often a term is in the document, and in its shard."""

    term_freq: int
    doc_freq: int = 0  # a term that the shard lacks has no frequencies
    ttf: int = 0
    tokens: tuple[Token, ...] = ()


class FieldStatistics(Struct, gc=False):
    """A field's totals on one shard."""

    doc_count: int
    sum_ttf: int
    sum_doc_freq: int


class TermVector(Struct):
    """The terms of one field of one document."""

    terms: dict[str, TermStatistics]
    field_statistics: FieldStatistics


class AnalysedDocument(Struct, rename={"version": "_version"}):
    """The engine's answer for one real or made-up document."""

    found: bool | None = None
    version: int | None = None
    error: Any = None
    term_vectors: dict[str, TermVector] = {}

    @property
    def vector(self) -> TermVector | None:
        """Of the one field that was asked for. None if it has no terms."""
        return next(iter(self.term_vectors.values()), None)


class _Reply(Struct):
    """The whole reply."""

    docs: list[AnalysedDocument]


decode_vectors = json.Decoder(_Reply).decode
