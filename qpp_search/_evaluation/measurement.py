"""Each query's metric beside each predictor's value, from a run or from a live index."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from qpp_search._evaluation.matching import check_documents
from qpp_search._evaluation.metrics import metric_depth, metric_values, run_values
from qpp_search._evaluation.statistics import RESAMPLES, Agreement, agreement
from qpp_search._model.profile import Profile, builtin_profile
from qpp_search.errors import OptionError
from qpp_search.inputs._judgments import Judgments
from qpp_search.inputs._runs import Run
from qpp_search.predictors._catalog import Predictor, predictor
from qpp_search.predictors._evidence import Evidence
from qpp_search.predictors._persistence import phmcomb

if TYPE_CHECKING:
    from qpp_search._evaluation.runner import QueryRunner

DIFFICULTY = "difficulty"
PAGE = 10

Values = list[float | None]


@dataclass
class Measurement:
    """The metric and each predictor's value, for each query."""

    metric: str
    queries: list[str]  # ids; every list of values is in this order
    actual: list[float]
    predicted: dict[str, Values]
    reasons: Counter[str] = field(default_factory=Counter)  # why searches lacked an input

    def agreement(self, name: str, resamples: int = RESAMPLES) -> Agreement:
        """How well this predictor tracks the metric."""
        harder = name == DIFFICULTY or predictor(name).definition.higher_is_harder
        return agreement(
            self.predicted[name], self.actual, higher_is_harder=harder, resamples=resamples
        )


def works_on_runs(chosen: Predictor, has_texts: bool) -> bool:
    """Whether scores, and perhaps the queries' texts, are all that the predictor needs."""
    needs = chosen.needs
    return not (needs.documents or needs.points or needs.query or needs.query_length > has_texts)


def measure_run(
    run: Run,
    judgments: Judgments,
    names: Sequence[str],
    metric: str,
    texts: Mapping[str, str] | None = None,
    profile: Profile | None = None,
) -> Measurement:
    """For each query of `judgments`. A query's length is the number of words in its text."""
    chosen = [predictor(name) for name in names]
    for one in chosen:
        if not works_on_runs(one, has_texts=True):
            raise OptionError(f"{one.name} needs an index, and a run holds only scores.")
        if not works_on_runs(one, has_texts=bool(texts)):
            raise OptionError(f"{one.name} needs the length of each query; give --queries.")
    check_documents(run, judgments)
    profile = profile or builtin_profile()
    evidence = [
        Evidence(
            np.sort(np.fromiter(run[query].values(), np.float64))[::-1],
            query_length=len(texts[query].split()) if texts and query in texts else None,
        )
        for query in judgments
    ]
    predicted = {DIFFICULTY: [profile.assess(item).difficulty for item in evidence]}
    predicted |= {one.name: [one(item) for item in evidence] for one in chosen}
    actual = run_values(metric, run, judgments)
    return Measurement(metric, list(judgments), [actual[query] for query in judgments], predicted)


def measure_index(
    runner: QueryRunner,
    texts: Mapping[str, str],
    judgments: Judgments,
    names: Sequence[str],
    metric: str,
) -> Measurement:
    """For each query of `judgments`, scored as `wrap` would score it."""
    parts = {name: _parts(predictor(name)) for name in names}
    asked = list(dict.fromkeys(part for some in parts.values() for part in some))
    judged = {query: texts[query] for query in judgments}
    rankings, blocks = {}, []
    for query, search in runner.run(judged, max(metric_depth(metric), PAGE), predictors=asked):
        rankings[query] = search.hit_ids
        blocks.append(search.block)
    check_documents(rankings, judgments)

    predicted = {DIFFICULTY: [block["difficulty"] for block in blocks]}
    for name, some in parts.items():
        columns = [[block["predictors"].get(part) for block in blocks] for part in some]
        predicted[name] = phmcomb(columns[0], columns[1]) if len(some) > 1 else columns[0]
    actual = metric_values(metric, rankings, judgments)
    return Measurement(metric, list(judgments), list(actual.values()), predicted, runner.reasons)


def _parts(chosen: Predictor) -> list[str]:
    """`phmcomb` is scaled over the query set here, so the pipeline is asked for its two halves."""
    if chosen.definition.name == "phmcomb":
        return [f"phm1@{chosen.depth}", f"phmvar@{chosen.depth}"]
    return [chosen.name]
