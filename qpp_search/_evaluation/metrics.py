"""A retrieval metric for each query, from ir_measures."""

import ast
from collections.abc import Mapping, Sequence
from subprocess import CalledProcessError
from typing import Any

from qpp_search._runtime.extras import require
from qpp_search.errors import OptionError

DEFAULT_METRIC = "nDCG@10"
FULL_DEPTH = 1000  # for a metric with no cutoff, as at TREC
MAX_DEPTH = 10_000  # the engine's default `max_result_window`

_FRACTION_SCALE = 1000

Grades = Mapping[str, Mapping[str, float]]


def metric_values(
    metric: str, rankings: Mapping[str, Sequence[str]], judgments: Grades
) -> dict[str, float]:
    """The metric for each judged query, with its documents in exactly the order given."""
    # trec_eval would sort equal scores by id, so each rank gets a score of its own.
    run = {
        query: {document: -float(rank) for rank, document in enumerate(dict.fromkeys(ranking))}
        for query, ranking in rankings.items()
    }
    return run_values(metric, run, judgments)


def run_values(metric: str, run: Grades, judgments: Grades) -> dict[str, float]:
    """The metric for each judged query of a run, with ties broken as ir_measures breaks them."""
    measure = parse_metric(metric)
    import ir_measures

    judged: Any = {query: judgments[query] for query in run if query in judgments}
    if any(set(map(type, grades.values())) - {int} for grades in judged.values()):
        measure, judged = _with_whole_grades(measure, judged)
    # Numbered, since some of the tools behind ir_measures take no other query id.
    found = {str(number): query for number, query in enumerate(judged, 1) if run[query]}
    values = dict.fromkeys(judged, 0.0)
    qrels, scored = ({key: part[query] for key, query in found.items()} for part in (judged, run))
    try:
        for row in ir_measures.iter_calc([measure], qrels, scored) if found else ():
            values[found[row.query_id]] = float(row.value)
    except CalledProcessError:
        raise OptionError(
            f"--metric {metric} needs grades of at most 4 and document ids without spaces."
        ) from None
    return values


def metric_depth(metric: str) -> int:
    """How many hits the metric reads."""
    return int(parse_metric(metric).params.get("cutoff", FULL_DEPTH))


def parse_metric(metric: str) -> Any:
    """The ir_measures measure of that name, in any letter case."""
    require("evaluate", "ir_measures")
    import ir_measures

    try:
        measure = _measure(metric.strip(), ir_measures.measures.registry)
        measure.validate_params()
        # Checked here because trec_eval ends the process on a cutoff of 0.
        usable = (
            1 <= measure.params.get("cutoff", 1) <= MAX_DEPTH
            and measure.params.get("rel", 1) > 0
            and ir_measures.DefaultPipeline.supports(measure)
        )
    except AssertionError, KeyError, SyntaxError, TypeError, ValueError:
        usable = False
    if not usable:
        raise OptionError(
            f"--metric {metric!r} cannot be computed; use an ir_measures name "
            "such as nDCG@10, AP, RR@10, P@5 or 'R(rel=2)@100'."
        )
    return measure


def _measure(text: str, registry: Mapping[str, Any]) -> Any:
    """Reads `Name(key=value)@cutoff`. The parser in ir_measures 0.4.3 fails on Python 3.14."""
    measures = {name.lower(): each for name, each in registry.items()}

    def read(node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return measures[name.lower()]
            case ast.Call(ast.Name() as name, [], keywords):
                return read(name)(**{str(k.arg): ast.literal_eval(k.value) for k in keywords})
            case ast.BinOp(ast.Name() | ast.Call() as left, ast.MatMult(), right):
                return read(left) @ ast.literal_eval(right)
        raise ValueError(text)

    return read(ast.parse(text, mode="eval").body)


def _with_whole_grades(measure: Any, judgments: Grades) -> tuple[Any, Grades]:
    """trec_eval takes integers. Scaling leaves nDCG as it is, and any grade above 0 relevant."""
    whole = all(grade == int(grade) for grades in judgments.values() for grade in grades.values())
    scale = 1 if whole else _FRACTION_SCALE
    if not whole and measure.params.keys() & {"gains", "max_rel", "min_rel"}:
        raise OptionError(f"--metric {measure} needs whole grades, and some are fractions.")
    if "rel" in measure.params:
        measure = measure(rel=measure["rel"] * scale)
    return measure, {
        query: {document: round(grade * scale) for document, grade in grades.items()}
        for query, grades in judgments.items()
    }
