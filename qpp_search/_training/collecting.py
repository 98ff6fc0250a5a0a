"""Keeps what training needs from a list of queries."""

import random
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from qpp_search._evaluation.runner import QueryRunner
from qpp_search._model.features.group import TOP
from qpp_search._model.profile import LASTING_LACKS
from qpp_search._training.examples import RANGE_DEPTHS, Example
from qpp_search._training.labels import LABELLED_HITS, model_label
from qpp_search.predictors.definition import Needs

_DEEP_QUERIES = 50  # for the ranges beyond the top 10, which take ten times the vectors


@dataclass
class Collected:
    """By query id, in a shuffled order. A search that was skipped is left out."""

    examples: dict[str, Example] = field(default_factory=dict)
    rankings: dict[str, list[str]] = field(default_factory=dict)
    labels: dict[str, float] = field(default_factory=dict)
    fields: tuple[str, ...] | None = None  # those read, if the template names just those
    lacks: Counter[str] = field(default_factory=Counter)  # the searches that had each

    @property
    def made_without(self) -> tuple[str, ...]:
        """The lasting lacks that most of the searches with hits had."""
        with_hits = sum(bool(example.features) for example in self.examples.values())
        return tuple(code for code in LASTING_LACKS if 2 * self.lacks[code] > with_hits)


def collect(
    runner: QueryRunner,
    texts: Mapping[str, str],
    hits: int = TOP,
    scores: int = 0,
    label: bool = False,
) -> Collected:
    """With `label`, the judge gives each query a label, and is kept out of its features."""
    shuffled = random.Random(0).sample(sorted(texts.items()), len(texts))
    needs = Needs(scores=scores, judged=LABELLED_HITS * label)
    found = Collected()
    first, rest = shuffled[:_DEEP_QUERIES], shuffled[_DEEP_QUERIES:]
    for some, deepest in ((first, max(RANGE_DEPTHS)), (rest, TOP)):
        size, wanted = max(hits, needs.judged), needs | Needs(points=deepest)
        for name, search in runner.run(dict(some), size, needs=wanted):
            evidence = search.evidence
            if evidence is None or (label and evidence.judge_scores is None):
                continue
            if label and evidence.judge_scores is not None:
                found.labels[name] = model_label(evidence.judge_scores)
                evidence = replace(evidence, judge_scores=None)
            found.examples[name] = Example.of(evidence, [k for k in RANGE_DEPTHS if k <= deepest])
            found.rankings[name] = search.hit_ids
            found.lacks.update(search.lacks)
            if len(evidence.scores) and evidence.repeatable:
                found.fields = search.fields
    # Patterns and default fields follow the mapping, so a profile is not tied to them.
    typed = (clause for clause in runner.template.typed_clauses() if clause.place.adds_score)
    named = {name for clause in typed for name in clause.fields}
    found.fields = found.fields if named == set(found.fields or ()) and named else None
    return found
