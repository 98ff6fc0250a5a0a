"""Predictors by name, such as `sigma@100`."""

import math
from dataclasses import dataclass
from difflib import get_close_matches

from qpp_search.errors import OptionError
from qpp_search.predictors import (
    dispersion,
    document_baselines,
    loops,
    persistence,
    pre_retrieval,
    score_baselines,
)
from qpp_search.predictors.definition import Definition, Needs
from qpp_search.predictors.evidence import Evidence
from qpp_search.runtime.extras import require

MAX_DEPTH = 1000
DEFAULT_NAMES = ("sigma@100", "sigma_max@100", "phm1@10", "phmvar@10", "phmcomb@10")

DEFINITIONS = {
    definition.name: definition
    for family in (
        dispersion,
        persistence,
        loops,
        score_baselines,
        document_baselines,
        pre_retrieval,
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
        near = get_close_matches(base.lower(), DEFINITIONS, n=1)
        hint = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(DEFINITIONS)}."
        raise OptionError(f"predictors: {name!r} is unknown; {hint}")
    if at and definition.default_depth is None:
        raise OptionError(f"predictors: {base!r} takes no depth, so drop '@{digits}'.")
    if at and not (digits.isdecimal() and len(digits) < 9 and 1 <= int(digits) <= MAX_DEPTH):
        raise OptionError(f"predictors: the depth in {name!r} must be from 1 to {MAX_DEPTH}.")
    if definition.extra:
        require(*definition.extra)
    depth = int(digits) if at else definition.default_depth or 0
    return Predictor(name, definition, depth, definition.needs(depth))
