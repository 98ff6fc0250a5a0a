"""A profile turns the evidence about one search into a verdict. It is stored as JSON."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from qpp_search._model.features.group import DEEP, TOP
from qpp_search._model.features.meaning import EMBEDDED
from qpp_search._model.model import Model, Number
from qpp_search._model.signals import signals
from qpp_search._model.views import VIEWS, FeatureInputs, views_of
from qpp_search._prediction import Expected
from qpp_search.errors import ProfileError
from qpp_search.predictors._evidence import Evidence
from qpp_search.predictors.definition import Needs

FORMAT = 1  # fixes the waves, and each group of features: a change to one needs a new number
BUILTIN = Path(__file__).with_name("builtin.json")
MAX_BYTES = 5_000_000
_SAME_MARK = 0.02
# The reasons for which an input can be missing from every search of an index.
LASTING_LACKS = (
    *("forbidden", "unsupported", "remote_index", "result_window", "unrepeatable"),
    *("ambiguous_text", "no_query_text", "no_text_fields", "no_term_vectors", "no_terms"),
)


@dataclass(frozen=True)
class Verdict:
    """What a profile says of a search. The default says nothing."""

    difficulty: float | None = None
    hard: bool | None = None
    signals: list[str] = field(default_factory=list)
    expected: Expected | None = None


class Profile(msgspec.Struct, frozen=True, kw_only=True):
    """A model for each view, and the settings that go with them."""

    format: int = FORMAT
    name: Annotated[str, msgspec.Meta(min_length=1, max_length=200)]
    fields: tuple[str, ...] | None = None  # those it was made for; None suits any
    threshold: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.8
    metric: str | None = None  # what `expected` estimates
    sigma_depth: int | None = None  # the best k for `sigma@k`, found by `fit`
    made_with: str | None = None  # the richest view that its own searches had, a judge aside
    made_without: tuple[str, ...] = ()  # the reasons that they had no richer one
    helps: dict[str, bool] = {}  # the judge or the embedder serves every search, or none
    embedder_mark: Number | None = None  # of the one that `helps` speaks of
    ranges: dict[str, tuple[Number, Number]]  # of phm1@k and phmvar@k, for phmcomb@k
    models: dict[str, Model]  # by view

    def needs(self, judged: bool, embedded: bool) -> Needs:
        """The evidence that its richest model reads."""
        lexical = Needs(scores=DEEP, documents=TOP, query=True)
        return lexical | Needs(judged=TOP * judged, embedded=EMBEDDED * embedded)

    def suits(self, fields: Collection[str] | None, others: Collection[str] = ()) -> bool:
        """False only if both name fields, and they differ by more than `others`."""
        own, sought = set(self.fields or ()), set(fields or ())
        return not (own and sought) or sought <= own <= sought.union(others)

    def assess(self, evidence: Evidence) -> Verdict:
        """By the model for the richest view that the evidence allows."""
        if not len(evidence.scores):
            nothing = self._expected(0.0, 0.0, 0.0) if self.metric else None
            return Verdict(1.0, True, ["no_hits"], nothing)
        evidence = self._without_doubtful_helpers(evidence)
        view = next((view for view in views_of(evidence) if view in self.models), None)
        if view is None:
            return Verdict()
        model, inputs = self.models[view], FeatureInputs(evidence, VIEWS[view].depth)
        basis = model.basis(inputs.features(model.groups))
        ease = model.ease(basis)
        if np.isnan(ease):
            return Verdict()
        difficulty = float(model.difficulty(ease))
        hard = difficulty >= self.threshold
        return Verdict(
            difficulty,
            hard,
            signals(inputs, dict(zip(model.names, basis.tolist(), strict=False))) if hard else [],
            self._expected(*map(float, model.estimate.interval(ease))) if model.estimate else None,
        )

    def to_json(self) -> bytes:
        """The content of its file."""
        return msgspec.json.encode(self) + b"\n"

    def _without_doubtful_helpers(self, evidence: Evidence) -> Evidence:
        """The lexical verdict stands if a model may not know the texts."""
        if meaning := evidence.meaning:
            mark, seems_to = self.embedder_mark, meaning.suits and meaning.is_sound
            is_another = mark is not None and abs(mark - meaning.mark) > _SAME_MARK
            if not (seems_to if is_another else self.helps.get("embedder", seems_to)):
                evidence = replace(evidence, meaning=None)
        has_other = evidence.repeatable or (evidence.opinion and "dense" in self.models)
        doubted = evidence.judge_scores is not None and has_other
        if doubted and not self.helps.get("judge", evidence.judge_suits):
            evidence = replace(evidence, judge_scores=None)
        return evidence

    def _expected(self, value: float, low: float, high: float) -> Expected:
        return {"metric": self.metric or "", "value": value, "low": low, "high": high}


class _ProfileFormat(msgspec.Struct):
    """What is read first, since a later format may differ in all else."""

    format: int


@cache
def builtin_profile() -> Profile:
    """The one that is shipped."""
    return load_profile(BUILTIN)


def load_profile(path: str | os.PathLike[str]) -> Profile:
    """Raises ProfileError if the file is damaged, or is for a later version."""
    text = _read(path)
    try:
        version = msgspec.json.decode(text, type=_ProfileFormat).format
        if version != FORMAT:
            raise ProfileError(
                f"the profile {path} is in format {version}, and this version of qpp_search reads "
                f"format {FORMAT}; upgrade, or run calibrate or fit again."
            )
        profile = msgspec.json.decode(text, type=Profile)
    except (msgspec.DecodeError, RecursionError) as error:
        raise _damaged(path, str(error)) from None
    if not profile.models:
        raise _damaged(path, "it has no model")
    for view, model in profile.models.items():
        known = VIEWS[view].known_groups if view in VIEWS else ()
        if unknown := set(model.groups).difference(known):
            raise ProfileError(
                f"the profile {path} reads the features {min(unknown)!r}, which this version of "
                f"qpp_search does not have for {view!r}; upgrade, or run calibrate or fit again."
            )
        groups = model.groups or (VIEWS[view].first_groups if known else ())
        model = profile.models[view] = msgspec.structs.replace(model, groups=groups)
        if view == "full_judge" and groups == VIEWS[view].first_groups:
            profile.helps.setdefault("judge", True)  # it was made when a judge always served
        if not (groups and model.is_whole()):
            raise _damaged(path, f"its model {view!r} has the wrong shape")
    for name, (low, high) in profile.ranges.items():
        depth = name.partition("@")[2]
        if low > high or not {f"phm1@{depth}", f"phmvar@{depth}"} <= profile.ranges.keys():
            raise _damaged(path, f"its range for {name!r} runs backwards, or has no partner")
    return profile if profile.made_with else _with_its_lacks(profile)


def _with_its_lacks(profile: Profile) -> Profile:
    """For a file that does not say. `calibrate` empties the `regime` of each model it rebases."""
    untouched = [view for view, model in profile.models.items() if model.regime]
    if "full" not in untouched or not profile.name.startswith(("calibrated", "fitted")):
        return profile
    view = "vector" if "vector" in profile.models else "scores"
    view = view if "page_terms" in untouched else "page_terms"
    return msgspec.structs.replace(profile, made_with=view, made_without=LASTING_LACKS)


def _read(path: str | os.PathLike[str]) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ProfileError(f"the profile {path} cannot be read: {error.strerror}.") from None
    except ValueError:
        raise _damaged(path, "it is not UTF-8 text") from None
    if len(text) > MAX_BYTES:
        raise _damaged(path, f"it is over {MAX_BYTES:,} bytes")
    return text


def _damaged(path: str | os.PathLike[str], cause: str) -> ProfileError:
    return ProfileError(f"{path} is damaged or is not a profile ({cause}); write it again.")
