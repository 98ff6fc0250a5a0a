"""The fields that the names in a query stand for, in all of the indices searched."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from qpp_search._dsl.analyzers import WordReading, word_reading
from qpp_search._dsl.clause import Clause
from qpp_search._dsl.mapping import Field
from qpp_search._dsl.source import matches
from qpp_search._fetch.layout import Index, IndexLayout
from qpp_search._fetch.shard_sample import sample_shards

_REMEMBERED = 256


@dataclass(frozen=True)
class IndexPart:
    """An index that is asked for a field's statistics."""

    mapped: Field
    index: Index
    keys: dict[str, float]  # the routing key of each shard to ask, and what it counts for
    weight: float  # what the whole index counts for

    @property
    def must_count(self) -> bool:
        """Whether made-up documents cannot give the statistics."""
        return self.mapped.is_carried or not self.index.routing_keys


@dataclass(eq=False)
class TextField:
    """One field, as each of the indices searched maps it."""

    name: str
    may_sample: bool
    places: dict[str, tuple[Field, Index]] = field(default_factory=dict)  # by index name
    key: int = 0  # equal as long as the terms and their statistics mean the same
    counted_totals: dict[str, tuple[int, int, int]] = field(default_factory=dict)  # by index name

    @property
    def mapped(self) -> Field:
        """As the first index maps it."""
        return next(iter(self.places.values()))[0]

    @cached_property
    def parts(self) -> list[IndexPart]:
        """Where its statistics come from."""
        places = list(self.places.values())
        sizes = [(index.shards, index.documents) for _, index in places]
        everyone = [dict.fromkeys(range(shards), 1.0) for shards, _ in sizes]
        drawn = sample_shards(sizes) if self.may_sample else everyone
        return [
            IndexPart(
                mapped,
                index,
                {key: weights[n] for n, key in enumerate(index.routing_keys) if n in weights},
                sum(weights.values()) / index.shards,
            )
            for (mapped, index), weights in zip(places, drawn, strict=True)
            if weights
        ]

    @cached_property
    def is_uniform(self) -> bool:
        """Whether all the indices are known to analyse it alike."""
        first, *rest = ((f.analyzer, index.analysis) for f, index in self.places.values())
        return not rest or (first[1] is not None and all(each == first for each in rest))

    @cached_property
    def word_reading(self) -> WordReading:
        """Whether a text's tokens and their statistics can be put together from its words'."""
        mapped, index = next(iter(self.places.values()))
        has_texts = all(each.in_source and each.is_text for each, _ in self.places.values())
        if not (self.is_uniform and has_texts) or any(part.must_count for part in self.parts):
            return WordReading.JOINED
        known = index.analysis
        return WordReading.JOINED if known is None else word_reading(known, mapped.analyzer)

    @property
    def search_analyzers(self) -> set[str]:
        """Those of all the indices."""
        return {mapped.search_analyzer for mapped, _ in self.places.values()}


class Named(NamedTuple):
    """What some names and patterns stand for."""

    texts: list[TextField]
    exact: tuple[str, ...]  # the paths of `_source` behind its keywords and whole numbers
    calls_model: bool


def resolve(
    layout: IndexLayout, patterns: tuple[str, ...], nested: frozenset[str], keywords: bool = False
) -> Named:
    """No pattern means the default fields. With `keywords`, one that is named counts as text."""
    key = hash((patterns, nested, keywords))  # so that the keys stay small
    named: Named | None = layout.named.get(key)
    if named is None:
        sought = [
            (index.mapping, pattern)
            for index in layout.indices.values()
            for pattern in patterns or index.default_fields
        ]
        texts = _text_fields(layout, patterns, nested, keywords)
        exact = dict.fromkeys(path for mapping, p in sought for path in mapping.exact_sources(p))
        model = any(matches(p, name) for mapping, p in sought for name in mapping.model_fields)
        if len(layout.named) >= _REMEMBERED:
            layout.named.clear()
        named = layout.named[key] = Named(texts, tuple(exact), model)
    return named


def calls_model(layout: IndexLayout, clause: Clause) -> bool:
    """Whether a model is given its text, by the kind of field that it searches."""
    return clause.text is not None and resolve(layout, clause.fields, frozenset()).calls_model


def _text_fields(
    layout: IndexLayout, patterns: tuple[str, ...], nested: frozenset[str], keywords: bool
) -> list[TextField]:
    found: dict[str, TextField] = {}
    for index_name, index in sorted(layout.indices.items()):
        for pattern in patterns or index.default_fields:
            for name, mapped in index.mapping.find(pattern, nested, keywords).items():
                text = found.setdefault(name, TextField(name, may_sample=not layout.is_routed))
                text.places[index_name] = mapped, index
    for text in found.values():
        stamps = ((mapped, index.stamp) for mapped, index in text.places.values())
        text.key = hash((text.may_sample, *stamps))
    # A field that is reached by its name and by an alias counts once.
    return list({text.key: text for _, text in sorted(found.items())}.values())
