"""Runs a list of queries through the scorer, for the commands that take one."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec import json

from qpp_search._clients.batch_runner import observe
from qpp_search._dsl import Json
from qpp_search._dsl.ranking import is_incomplete
from qpp_search._scoring.result import ScoredSearch
from qpp_search.errors import InputError
from qpp_search.inputs.template import Template

_MOST_SOURCES = 100  # past this, fetching the top hits' terms by id is the cheaper way


@dataclass(frozen=True)
class QueryRunner:
    """Where and how texts are searched. `keywords` are those of `wrap`."""

    client: Any
    index: str
    template: Template
    keywords: Mapping[str, Any] = field(default_factory=dict)
    progress: Callable[[Iterable[str]], Iterable[str]] = iter
    reasons: Counter[str] = field(default_factory=Counter)  # why searches lacked an input

    def run(
        self, texts: Mapping[str, str], size: int, **keywords: Any
    ) -> Iterator[tuple[str, ScoredSearch]]:
        """Each query's id and result, for a page of `size` hits. `keywords` go to `observe`."""
        lean = {"_source": False} if size > _MOST_SOURCES else {}
        found = self.observe(texts, lambda text: self.template.body(text, size) | lean, **keywords)
        for name, response, search in found:
            if is_incomplete(response):
                raise InputError(f"the search for query {name!r} timed out or failed on a shard.")
            yield name, search

    def observe(
        self, texts: Mapping[str, str], body_for: Callable[[str], Json], **keywords: Any
    ) -> Iterator[tuple[str, Json, ScoredSearch]]:
        """The same for any bodies, with each response."""
        typed: dict[int, str] = {}  # by body, which alone may not show what was typed

        def body_of(text: str) -> Json:
            body = _without_ubi(body_for(text))
            typed[_key(body)] = text
            return body

        keywords = {"query_text": lambda body: typed[_key(body)], **self.keywords, **keywords}
        observed = observe(self.client, self.index, map(body_of, texts.values()), **keywords)
        for name, (response, search) in zip(self.progress(texts), observed, strict=True):
            if reason := search.block["reason"]:
                self.reasons[reason["message"]] += 1
            yield name, response, search


def _without_ubi(body: Json) -> Json:
    """With `ext.ubi`, the engine would log each of these searches as a user's."""
    if isinstance(extensions := body.get("ext"), dict):
        extensions.pop("ubi", None)
    return {key: value for key, value in body.items() if (key, value) != ("ext", {})}


def _key(body: Json) -> int:
    return hash(json.encode(body))
