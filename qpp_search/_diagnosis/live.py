"""Searches the live index, and keeps of each result only what a diagnosis reads."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import batched
from typing import Any

from qpp_search._dsl import Json
from qpp_search._dsl.edit import plain_words
from qpp_search._dsl.ranking import served_hits
from qpp_search._dsl.rewriting import without_text
from qpp_search._dsl.source import texts_at
from qpp_search._dsl.words import word_set
from qpp_search._evaluation.runner import QueryRunner
from qpp_search._fetch.hits import text_paths, whole_text
from qpp_search._fetch.second_opinion import plain_query
from qpp_search._fetch.text_fields import TextField
from qpp_search._model.features.group import TOP
from qpp_search._scoring.content_words import content_places
from qpp_search._scoring.record import make_record
from qpp_search._scoring.result import ScoredSearch
from qpp_search.inputs._placeholders import placeholder_clauses
from qpp_search.logs._record import Record
from qpp_search.reporting._diagnosis import ShownHit

_TITLES = ("title", "name", "product_title", "product_name", "headline", "subject", "question")
_LONGEST_TITLE = 160
_LONGEST_TEXT = 5_000
_VALUE_WORDS = 6
_OTHER_FIELDS = 100
_LIKELY = -0.25  # the odds of a spelling
_UNREAD = ("_source", "stored_fields", "aggs", "aggregations", "highlight", "suggest")


@dataclass
class LivePage:
    """What one text finds now."""

    text: str
    record: Record
    hits: list[ShownHit]
    words: list[str]  # those that carry its content, in lower case
    unknown: list[str]  # of those, the ones that no document holds
    coverage: float  # the largest share of `words` that one hit holds
    texts: list[str]  # of the hits, if they were asked for
    spellings: dict[str, float]  # see `ScoredSearch`

    @property
    def difficulty(self) -> float | None:
        """None if it got no verdict."""
        difficulty: float | None = self.record["qpp"]["difficulty"]
        return difficulty

    @property
    def is_hard(self) -> bool:
        """As the block says."""
        return bool(self.record["qpp"]["hard"])

    @property
    def is_good(self) -> bool:
        """Whether it is not hard, or a hit holds every word."""
        return self.difficulty is not None and (not self.is_hard or self.coverage == 1)

    @property
    def correction(self) -> str | None:
        """Its best spelling. An unknown word may be a typo even if the rest makes up for it."""
        offered = (
            fix["text"] for fix in self.record["qpp"]["fixes"] or () if fix["kind"] == "spelling"
        )
        spellings = self.spellings.items() if self.unknown else ()
        # Many sound words can be split in two, so a split has to prove itself.
        likely = [
            t for t, odds in spellings if odds > _LIKELY and t.count(" ") <= self.text.count(" ")
        ]
        return next(offered, None) or max(likely, key=self.spellings.__getitem__, default=None)

    @property
    def lacking_word(self) -> str | None:
        """The word that a synonym could make good: the only unknown one, and no code."""
        is_one = len(self.unknown) == 1 < len(self.words)
        return (
            self.unknown[0]
            if is_one and self.unknown[0] in plain_words(self.text.lower())
            else None
        )


@dataclass
class LiveIndex:
    """`title` is the field that names a document."""

    runner: QueryRunner
    title: str | None = None
    _targets: list[TextField] = field(default_factory=list)  # the fields that the app searches

    def search(self, texts: Iterable[str], **options: Any) -> dict[str, LivePage]:
        """As the application does. `options` are those of `wrap`, and `with_texts`."""
        return dict(self._pages(texts, self._body, **options))

    def search_plainly(self, texts: Iterable[str]) -> dict[str, LivePage]:
        """By the words alone, under the application's filters. None if those cannot be copied."""
        search = self.runner.template.as_search()
        if not (self._targets and search.is_repeatable):
            return {}
        reach = without_text(search, placeholder_clauses(search.parsed.clauses))

        def body(text: str) -> Json:
            query = {"bool": {"must": plain_query(text, self._targets), "filter": reach}}
            return search.carried | {"query": query}

        return dict(self._pages(texts, body))

    def fields_holding(self, words: Iterable[str]) -> dict[str, str]:
        """For each word, a field of short values that has it and is not searched, if any does."""
        searched = {path for target in self._targets for path in target.mapped.origins}
        mappings = (index.mapping for each in self._targets for _, index in each.places.values())
        others = {f.name for m in mappings for f in m.fields.values() if not f.origins & searched}
        options = {"fields": sorted(others)[:_OTHER_FIELDS], "operator": "and", "lenient": True}
        found: dict[str, str] = {}
        for some in batched(dict.fromkeys(words if others else ()), 50, strict=False):
            bodies = ({"query": {"multi_match": {"query": w, **options}}, "size": 1} for w in some)
            lines = [line for body in bodies for line in ({}, body)]
            responses = self.runner.client.msearch(index=self.runner.index, body=lines)["responses"]
            for word, response in zip(some, responses, strict=True):
                if (hits := served_hits(response)) and (name := _field_with(word, hits[0])):
                    found[word] = name
        return found

    def hits_with(self, ids: Iterable[str]) -> dict[str, ShownHit]:
        """The documents that still have these ids."""
        found: dict[str, ShownHit] = {}
        for some in batched(dict.fromkeys(ids), 100, strict=False):
            body = {"query": {"ids": {"values": some}}, "size": len(some)}
            hits = served_hits(self.runner.client.search(index=self.runner.index, body=body))
            found |= {hit["_id"]: self._hit(hit) for hit in hits}
        return found

    def _body(self, text: str) -> Json:
        return {k: v for k, v in self.runner.template.body(text).items() if k not in _UNREAD}

    def _pages(
        self,
        texts: Iterable[str],
        body: Callable[[str], Json],
        with_texts: bool = False,
        **options: Any,
    ) -> Iterator[tuple[str, LivePage]]:
        found = self.runner.observe({text: text for text in texts}, body, forgiving=True, **options)
        for text, response, scored in found:
            self._targets = self._targets or scored.targets
            hits, paths = served_hits(response)[:TOP], text_paths(scored.targets)
            sources = [hit.get("_source", {}) for hit in hits] if with_texts else []
            kept = [whole_text(source, paths)[:_LONGEST_TEXT] for source in sources]
            record = make_record(scored, mask=False) | {"user_query": text}
            yield (
                text,
                LivePage(
                    text,
                    record,
                    [*map(self._hit, hits)],
                    *_words(text, scored),
                    kept,
                    scored.spellings,
                ),
            )

    def _hit(self, hit: Json) -> ShownHit:
        source, paths = hit.get("_source", {}), text_paths(self._targets)
        named = (texts_at(source, (name,)) for name in ((self.title,) if self.title else _TITLES))
        title = next(filter(None, map(" ".join, named)), "") or whole_text(source, paths)
        return ShownHit(hit["_id"], " ".join(title[:_LONGEST_TITLE].split()))


def _words(text: str, scored: ScoredSearch) -> tuple[list[str], list[str], float]:
    evidence = scored.evidence
    if not (evidence and (query := evidence.query)):
        return [], [], 0.0
    places = content_places(text, query.words)
    words, known = [query.words[at].lower() for at in places], query.doc_freq[places] > 0
    coverage, match = 0.0, evidence.content or evidence.held
    if match and match.query.in_hits is not None and match.query.in_hits.size:
        held = match.query.in_hits[:TOP] > 0
        known, coverage = known | held.any(axis=0), float(held.mean(axis=1).max())
    return (
        words,
        [word for word, is_known in zip(words, known, strict=True) if not is_known],
        coverage,
    )


def _field_with(word: str, hit: Json) -> str | None:
    """A long text may mention anything, so only a value of a few words counts."""
    source = hit.get("_source", {})
    for name in source:
        for value in texts_at(source, (name,)):
            if word_set(word) <= word_set(value) and len(value.split()) <= _VALUE_WORDS:
                return str(name)
    return None
