"""Predictors by name, such as `sigma@100`."""

import math
from dataclasses import dataclass

from qpp_search._runtime.extras import require
from qpp_search._runtime.terminal import suggestion
from qpp_search.errors import OptionError
from qpp_search.predictors import (
    _dispersion,
    _document_baselines,
    _loops,
    _persistence,
    _pre_retrieval,
    _score_baselines,
)
from qpp_search.predictors._evidence import Evidence
from qpp_search.predictors.definition import Definition, Needs

MAX_DEPTH = 1000
DEFAULT_NAMES = ("sigma@100", "sigma_max@100", "phm1@10", "phmvar@10", "phmcomb@10")

DEFINITIONS = {
    definition.name: definition
    for family in (
        _dispersion,
        _persistence,
        _loops,
        _score_baselines,
        _document_baselines,
        _pre_retrieval,
    )
    for definition in family.DEFINITIONS
}


@dataclass(frozen=True)
class Predictor:
    """A definition at one depth, under the name that the user wrote."""

    name: str
    definition: Definition
    depth: int
    needs: Needs

    def __call__(self, evidence: Evidence) -> float | None:
        """The value, or None if it is undefined or an input is missing."""
        if not self.has_inputs(evidence):
            return None
        value = self.definition.compute(evidence, self.depth)
        return float(value) if value is not None and math.isfinite(value) else None

    def has_inputs(self, evidence: Evidence) -> bool:
        """Whether the evidence holds all that it needs."""
        needs = self.needs
        return not (
            max(needs.scores, needs.documents, needs.points) > evidence.depth
            or (needs.documents and evidence.documents is None)
            or (needs.points and evidence.documents is None and evidence.embeddings is None)
            or (needs.query and evidence.query is None)
            or (needs.query_length and evidence.query_length is None)
        )


def predictor(name: str) -> Predictor:
    """Parse `sigma@100`, or `sigma` for its default depth."""
    base, at, digits = name.partition("@")
    definition = DEFINITIONS.get(base)
    if definition is None:
        raise OptionError(f"predictors: {name!r} is unknown; {suggestion(base, DEFINITIONS)}")
    if at and definition.default_depth is None:
        raise OptionError(f"predictors: {base!r} takes no depth, so drop '@{digits}'.")
    if at and not (digits.isdecimal() and len(digits) < 9 and 1 <= int(digits) <= MAX_DEPTH):
        raise OptionError(f"predictors: the depth in {name!r} must be from 1 to {MAX_DEPTH}.")
    if definition.extra:
        require(*definition.extra)
    depth = int(digits) if at else definition.default_depth or 0
    return Predictor(name, definition, depth, definition.needs(depth))
