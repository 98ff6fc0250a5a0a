"""The text fields of one index, and how to make the engine analyse text as one of them."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from qpp_search._dsl import Json
from qpp_search._dsl.source import SourceFilter, as_list, matches

_TEXT = {"text", "match_only_text", "search_as_you_type", "annotated_text"}
_TAKE_ANY_TEXT = {*_TEXT, "keyword", "token_count", "completion", "shingle", "prefix"}
_EXACT = {"keyword", "wildcard", "constant_keyword", "long", "integer", "unsigned_long", "ip"}


@dataclass(frozen=True)
class Field:
    """A text or keyword field of one index."""

    index: str
    name: str
    is_text: bool  # else a keyword, which counts only if `fields` names it
    key: str  # where its value goes in a document: the parent, for a multi-field
    sources: tuple[str, ...]  # every path of `_source` that feeds it
    analyzer: str
    search_analyzer: str
    in_source: bool
    stored: bool  # it has stored values or term vectors
    stored_unordered: bool  # its stored term vectors have no positions
    timestamp: tuple[str, str] | None  # a field and a value that a data stream insists on
    # It shares its value with a field that would refuse a made-up one, such as a date.
    rejects_artificial_docs: bool
    nested: str | None  # the path of the nested documents that hold it

    @property
    def is_carried(self) -> bool:
        """An artificial document loses its nested parts, and some fields reject it."""
        return self.rejects_artificial_docs or self.nested is not None

    @property
    def carrier(self) -> str:
        """The field that an artificial document's terms come back in."""
        return "_routing" if self.is_carried else self.name  # any document can have that one

    @property
    def available_by_id(self) -> bool:
        """The engine leaves out what `copy_to` adds, unless it was stored."""
        stored = self.stored and not (self.stored_unordered and self.in_source)
        return stored or (self.in_source and self.sources == (self.key,))

    @property
    def origins(self) -> frozenset[str]:
        """The texts that it holds. A `copy_to` target seldom has one of its own."""
        return frozenset(self.sources[1:] or self.sources)

    @property
    def has_text(self) -> bool:
        """Whether the engine keeps what it was given, in any form that it can give back."""
        return self.in_source or self.stored

    def from_top(self, query: Json, score_mode: str = "none") -> Json:
        """A query on this field, as one for the top-level documents."""
        if not self.nested:
            return query
        options = {"score_mode": score_mode, "ignore_unmapped": True}
        return {"nested": {"path": self.nested, "query": query, **options}}

    def artificial(
        self, texts: Sequence[str], routing: str, analyzer: str | None = None, **options: bool
    ) -> bytes:
        """An `_mtermvectors` entry for a made-up document that holds `texts` in this field."""
        doc: Json = dict([self.timestamp]) if self.timestamp else {}
        if self.is_carried:
            routing, analyzer = "\n".join(texts) or " ", analyzer or self.analyzer
        else:
            doc[self.key] = texts
        entry = {"_index": self.index, "routing": routing, "doc": doc, "fields": [self.carrier]}
        if analyzer:
            entry["per_field_analyzer"] = {self.carrier: analyzer}
        return json.dumps(entry | options).encode()  # the standard library, for lone surrogates

    def by_id(self, hit: Json, **options: bool) -> bytes:
        """An `_mtermvectors` entry for this field of a real document."""
        entry = {**address(hit), "_index": self.index, "fields": [self.name], **options}
        # This passes over stored vectors. Those of a nested field are empty.
        if self.in_source and (self.nested or self.stored_unordered):
            entry["per_field_analyzer"] = {self.name: self.analyzer}
        return json.dumps(entry).encode()


def address(hit: Json) -> Json:
    """What a request needs to find the hit's document again."""
    routing = {"routing": hit["_routing"]} if "_routing" in hit else {}
    return {"_index": hit.get("_alias", hit["_index"]), "_id": hit["_id"], **routing}


class Mapping:
    """The fields of one index. `index` is the name by which our requests address it."""

    def __init__(
        self,
        index: str,
        specs: dict[str, Json],
        nested: list[str],
        timestamp: tuple[str, str] | None,
        analysis: Json,
    ) -> None:
        kept = SourceFilter.read(specs.get("_source"))
        # A mapping shows this one only when it is asked for its defaults.
        has_default_search = any(key.startswith("analyzer.default_search.") for key in analysis)
        feeders: dict[str, list[str]] = {}
        keys = {name: _key(name, specs) for name in specs}
        refusing = {
            keys[name] for name, spec in specs.items() if spec.get("type") not in _TAKE_ANY_TEXT
        }
        rejects_artificial_docs = set(refusing)
        for name, spec in specs.items():
            # Elasticsearch's, which has no analyzer, streams its text and so cannot give it back.
            if spec.get("type") == "match_only_text" and "analyzer" not in spec:
                rejects_artificial_docs.add(keys[name])
            for target in as_list(spec.get("copy_to")):
                feeders.setdefault(target, []).append(name)
                rejects_artificial_docs |= {name} if target in refusing else set()

        self.model_fields = [n for n, spec in specs.items() if spec.get("type") == "semantic_text"]
        self.names = frozenset(specs)
        # Those of which `_source` holds one for each document, as numbers.
        self.vectors = {
            name
            for name, spec in specs.items()
            if _is_vector(spec) and kept.keeps(name) and not _innermost(nested, name)
        }
        self.exact: dict[str, tuple[str, ...]] = {}  # the sources of each field of whole values
        self.fields: dict[str, Field] = {}
        for name, spec in specs.items():
            key, is_text = keys[name], spec.get("type") in _TEXT
            sources = (key, *sorted(feeders.get(key, ())))
            if spec.get("type") in _EXACT:
                self.exact[name] = sources
            if not (is_text or spec.get("type") == "keyword") or spec.get("index") is False:
                continue
            analyzer: str = spec.get("analyzer", "default" if is_text else "keyword")
            implied = "default_search" if has_default_search and is_text else analyzer
            self.fields[name] = Field(
                index,
                name,
                is_text,
                key,
                sources,
                analyzer,
                search_analyzer=spec.get("search_analyzer") or implied,
                in_source=all(map(kept.keeps, sources)),
                stored=spec.get("store", False) or spec.get("term_vector", "no") != "no",
                stored_unordered=spec.get("term_vector") in ("yes", "with_offsets"),
                timestamp=timestamp,
                rejects_artificial_docs=key in rejects_artificial_docs,
                nested=_innermost(nested, name),
            )
        self.aliases = {
            name: spec["path"] for name, spec in specs.items() if spec.get("type") == "alias"
        }

    def exact_sources(self, pattern: str) -> list[str]:
        """The paths of `_source` behind the keywords and whole numbers that a name stands for."""
        pattern = self.aliases.get(pattern, pattern)
        found = (paths for name, paths in self.exact.items() if matches(pattern, name))
        return [path for paths in found for path in paths]

    def find(self, pattern: str, nested: frozenset[str], keywords: bool) -> dict[str, Field]:
        """The text fields that a name or pattern stands for, by the name that reaches each."""
        if "*" in pattern:
            names = sorted(name for name in self.fields if matches(pattern, name))
        else:
            names = [pattern] if self.aliases.get(pattern, pattern) in self.fields else []
        found = {}
        for name in names:
            field = self.fields[self.aliases.get(name, name)]
            # A query reaches a nested field only by its name or through `nested`.
            path = _innermost(nested, field.name) or field.nested
            reached = name == pattern or path is None or _innermost(nested, field.name)
            if reached and (field.is_text or (keywords and name == pattern)):
                found[name] = replace(field, nested=field.nested or path)
        return found


def _is_vector(spec: Json) -> bool:
    is_packed = spec.get("data_type", spec.get("element_type")) in ("binary", "bit")
    return spec.get("type") in ("knn_vector", "dense_vector") and not is_packed


def _key(name: str, specs: dict[str, Json]) -> str:
    parent = name.rpartition(".")[0]
    return parent if parent in specs else name


def _innermost(paths: Iterable[str], name: str) -> str | None:
    return max((path for path in paths if name.startswith(f"{path}.")), key=len, default=None)
