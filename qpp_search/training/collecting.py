"""Runs a list of queries through the pipeline of `wrap`, and keeps what training needs."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from qpp_search.clients import observe
from qpp_search.difficulty.features import TOP
from qpp_search.engine.query import Reading
from qpp_search.engine.ranking import is_incomplete
from qpp_search.errors import InputError
from qpp_search.inputs.template import Template
from qpp_search.predictors.definition import Needs
from qpp_search.training.examples import RANGE_DEPTHS, Example
from qpp_search.training.labels import LABELLED_HITS, model_label

_DEEP_QUERIES = 50  # for the ranges beyond the top 10, which take ten times the vectors


@dataclass
class Collected:
    """By query id, in a shuffled order. A search that was skipped is left out."""

    examples: dict[str, Example] = field(default_factory=dict)
    rankings: dict[str, list[str]] = field(default_factory=dict)
    labels: dict[str, float] = field(default_factory=dict)
    reasons: Counter[str] = field(default_factory=Counter)  # why searches lacked an input

    def answered(self) -> str:
        """One of the queries that found hits."""
        return next(name for name, example in self.examples.items() if example.features)


@dataclass
class Searcher:
    client: Any
    index: str
    template: Template
    wrap_options: Mapping[str, Any] = field(default_factory=dict)
    progress: Callable[[Iterable[str]], Iterable[str]] = iter

    def collect(
        self, texts: Mapping[str, str], *, hits: int = TOP, scores: int = 0, label: bool = False
    ) -> Collected:
        """With `label`, the judge gives each query a label, and is kept out of its features."""
        names = random.Random(0).sample(sorted(texts), len(texts))
        needs = Needs(scores=scores, judged=LABELLED_HITS * label)
        size = max(hits, needs.judged)

        def observed(some: list[str], needs: Needs) -> Any:
            bodies = (self.template.body(texts[name], size) for name in some)
            return observe(self.client, self.index, bodies, needs=needs, **self.wrap_options)

        searches = chain(
            observed(names[:_DEEP_QUERIES], needs | Needs(points=max(RANGE_DEPTHS))),
            observed(names[_DEEP_QUERIES:], needs),
        )
        found = Collected()
        for place, name in enumerate(self.progress(names)):
            response, prediction = next(searches)
            if is_incomplete(response):
                raise InputError(f"the search for query {name!r} timed out or failed on a shard.")
            reason, evidence = prediction.block["reason"], prediction.evidence
            if reason and reason["code"] != "not_repeated":
                found.reasons[reason["message"]] += 1
            if evidence is None or (label and evidence.judge_scores is None):
                continue
            if label:
                found.labels[name] = model_label(evidence.judge_scores)
                evidence = replace(evidence, judge_scores=None)
            depths = [depth for depth in RANGE_DEPTHS if depth <= TOP or place < _DEEP_QUERIES]
            found.examples[name] = Example.of(evidence, depths)
            found.rankings[name] = prediction.hit_ids
        return found

    def fields(self, text: str) -> tuple[str, ...] | None:
        """Those that the template names, if they are just the ones that the pipeline reads.

        Patterns and default fields follow the mapping, so a profile is not tied to them.
        """
        body, reading = self.template.body(text), Reading()
        reading.read(body.get("query"))
        named = tuple(sorted({name for clause in reading.clauses for name in clause.fields}))
        ((_, prediction),) = observe(self.client, self.index, [body])
        lexical = prediction.evidence is not None and prediction.evidence.lexical
        return named if named and lexical and named == prediction.fields else None
