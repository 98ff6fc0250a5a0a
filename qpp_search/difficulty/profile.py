"""A profile turns the evidence about one search into a verdict."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike

from qpp_search.errors import ProfileError
from qpp_search.predictors.definition import Needs
from qpp_search.predictors.dispersion import sigma_max
from qpp_search.predictors.evidence import Evidence


@dataclass(frozen=True)
class Verdict:
    difficulty: float | None = None
    hard: bool | None = None
    signals: list[str] = field(default_factory=list)
    expected: dict[str, str | float] | None = None


@dataclass(frozen=True)
class Profile:
    name: str
    ranges: Mapping[str, tuple[float, float]]  # of phm1@k and phmvar@k, for phmcomb@k
    fields: tuple[str, ...] | None = None  # those it was made for; None suits any

    def needs(self, judged: bool) -> Needs:
        return Needs(scores=100, documents=10, judged=10 if judged else 0, query=True)

    def assess(self, evidence: Evidence) -> Verdict:
        if not len(evidence.scores):
            return Verdict(1.0, True, ["no_hits"])
        spread = sigma_max(evidence.scores, 100)
        mean = float(evidence.scores[:100].mean())
        if not evidence.lexical or spread is None or mean <= 0:
            return Verdict()
        difficulty = math.exp(-spread / mean)
        return Verdict(difficulty, difficulty >= 0.8, ["flat_scores"] * (difficulty >= 0.8))


def builtin_profile() -> Profile:
    return Profile("builtin-1", {"phm1@10": (0.5, 1.0), "phmvar@10": (0.0, 0.1)})


def load_profile(path: str | PathLike[str]) -> Profile:
    raise ProfileError(f"{path} is not a profile that this version can read.")
