"""The options of `wrap` that decide what is computed, each checked when it is given."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from numbers import Real
from operator import or_
from os import PathLike
from typing import Any

from qpp_search.difficulty.judge import Judge, load_judge
from qpp_search.difficulty.profile import Profile, builtin_profile, load_profile
from qpp_search.engine.source import matches
from qpp_search.errors import OptionError, ProfileError
from qpp_search.predictors.catalog import DEFAULT_NAMES, predictor
from qpp_search.predictors.definition import Needs

ProfileSource = str | PathLike[str] | Profile


class Options:
    def __init__(
        self,
        *,
        predictors: Sequence[str] = DEFAULT_NAMES,
        fields: Sequence[str] | None = None,
        vector_field: str | None = None,
        query_text: Callable[[dict[str, Any]], str | None] | None = None,
        profile: ProfileSource | Mapping[str, ProfileSource] | None = None,
        judge: str | Judge | None = None,
        mode: str = "inline",
        sample: float = 1.0,
        deadline: float | None = 0.5,
    ) -> None:
        self.predictors = [predictor(name) for name in _names("predictors", predictors)]
        self.fields = None if fields is None else _fields(fields)
        if vector_field is not None and not (isinstance(vector_field, str) and vector_field):
            raise OptionError(f"vector_field must be a field's name, not {vector_field!r}.")
        self.vector_field = vector_field
        self.query_text = checked_callable("query_text", query_text)
        if mode not in ("inline", "background"):
            raise OptionError(f"mode must be 'inline' or 'background', not {mode!r}.")
        self.background = mode == "background"
        if not (_is_number(sample) and 0 <= sample <= 1):
            raise OptionError(f"sample must be a number from 0 to 1, not {sample!r}.")
        self.sample = float(sample)
        if deadline is not None and not (_is_number(deadline) and deadline > 0):
            raise OptionError(f"deadline must be seconds above 0, or None, not {deadline!r}.")
        self.deadline = None if deadline is None or deadline > 1e6 else float(deadline)
        self.profiles = _profiles(profile)
        for each in self.profiles.values():
            self._check(each)
        self.judge = None if judge is None else load_judge(judge)
        self.reports_text = False  # True if someone reads the text of skipped searches too
        self.predictor_needs = reduce(or_, (p.needs for p in self.predictors), Needs())
        wanted = (each.needs(self.judge is not None) for each in self.profiles.values())
        self.needs = reduce(or_, wanted, self.predictor_needs)

    def profile_for(self, *names: str | None) -> Profile:
        """The first whose pattern matches the index as searched, or as the first hit names it."""
        for pattern, profile in self.profiles.items():
            if any(name and matches(pattern, name) for name in names):
                return profile
        return self.profiles["*"]

    def _check(self, profile: Profile) -> None:
        for each in self.predictors:
            if each.definition.name == "phmcomb" and f"phm1@{each.depth}" not in profile.ranges:
                depths = [name[5:] for name in profile.ranges if name.startswith("phm1@")]
                raise OptionError(
                    f"predictors: the profile {profile.name!r} has no range for {each.name}; "
                    f"choose a depth from {', '.join(depths)}."
                )
        exact = self.fields and not any("*" in name for name in self.fields)
        if exact and not profile.suits(self.fields):
            raise ProfileError(
                f"The profile {profile.name!r} was made for the fields "
                f"{list(profile.fields or ())}, not for {list(self.fields or ())}."
            )


def checked_callable(option: str, value: Any) -> Callable[..., Any] | None:
    if value is not None and (not callable(value) or inspect.iscoroutinefunction(value)):
        raise OptionError(f"{option} must be a plain function, not {value!r}.")
    return value  # type: ignore[no-any-return]


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)


def _names(option: str, value: object) -> list[str]:
    names = value.split(",") if isinstance(value, str) else value
    if not isinstance(names, list | tuple | set) or not all(isinstance(n, str) for n in names):
        raise OptionError(f"{option} must be a list of names, not {value!r}.")
    return list(dict.fromkeys(name.strip() for name in names))


def _fields(value: object) -> tuple[str, ...]:
    names = tuple(name.partition("^")[0] for name in _names("fields", value))
    if not names or not all(names):
        raise OptionError(f"fields must name at least one field, not {value!r}.")
    return names


def _profiles(option: object) -> dict[str, Profile]:
    given = option if isinstance(option, Mapping) else {} if option is None else {"*": option}
    profiles = {}
    for pattern, source in given.items():
        if not (isinstance(pattern, str) and isinstance(source, str | PathLike | Profile)):
            raise OptionError(
                f"profile must be a path, or map index patterns to paths, not {option!r}."
            )
        profiles[pattern] = source if isinstance(source, Profile) else load_profile(source)
    return profiles if "*" in profiles else profiles | {"*": builtin_profile()}
