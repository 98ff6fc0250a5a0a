"""The options of `wrap`, each checked when it is given."""

import inspect
import logging
import math
from collections.abc import Callable, Mapping
from functools import reduce
from numbers import Real
from operator import or_
from os import PathLike
from typing import Any

from qpp_search._dsl.source import matches
from qpp_search._model.embedder import load_embedder
from qpp_search._model.judge import load_judge
from qpp_search._model.profile import Profile, builtin_profile, load_profile
from qpp_search._model.vector_file import VectorFile
from qpp_search._runtime.terminal import suggestion
from qpp_search._scoring.deadline import Deadline
from qpp_search._scoring.embedding import Embedding
from qpp_search.errors import OptionError, ProfileError
from qpp_search.logs._log import sinks_from
from qpp_search.predictors._catalog import DEFAULT_NAMES, predictor
from qpp_search.predictors.definition import Needs

DEFAULTS: dict[str, Any] = {
    "predictors": DEFAULT_NAMES,
    **dict.fromkeys(("fields", "vector_field", "query_text", "profile", "judge")),
    **dict.fromkeys(("embedder", "embedding_cache")),
    **dict.fromkeys(("log", "redact", "on_prediction")),
    "fixes": False,
    "relax": (),
    "mode": "inline",
    "sample": 1.0,
    "deadline": "auto",
    "mask": True,
    "single_user": False,
}


class Options:
    """The keywords of `wrap`, checked, and what follows from them. Nothing changes them later.

    `offline` is for a list of queries: it never backs off. `needs` asks for
    more evidence than the predictors and the profile read.
    """

    def __init__(
        self, keywords: Mapping[str, Any], *, offline: bool = False, needs: Needs | None = None
    ) -> None:
        for name in keywords.keys() - DEFAULTS.keys():
            raise OptionError(f"{name!r} is not an option; {suggestion(name, DEFAULTS)}")
        self._given = given = DEFAULTS | dict(keywords)
        self.predictors = [predictor(name) for name in _names("predictors", given["predictors"])]
        self.fields = None if given["fields"] is None else _fields(given["fields"])
        self.vector_field = name = given["vector_field"]
        if name is not None and not (isinstance(name, str) and name):
            raise OptionError(f"vector_field must be a field's name, not {name!r}.")
        self.query_text, self.redact, self.on_prediction = (
            _function(name, given[name]) for name in ("query_text", "redact", "on_prediction")
        )
        if given["mode"] not in ("inline", "background"):
            raise OptionError(f"mode must be 'inline' or 'background', not {given['mode']!r}.")
        self.background = given["mode"] == "background"
        self.offline = offline
        self.mask, self.single_user = (_flag(key, given[key]) for key in ("mask", "single_user"))
        self.fixes, self.relax = (
            _flag("fixes", given["fixes"]),
            _names("relax", given["relax"] or ()),
        )
        if self.relax and not self.fixes:
            raise OptionError(
                "relax names the filters that a fix may lift, so it needs fixes=True."
            )
        self.sample = given["sample"]
        if not (_is_number(self.sample) and 0 <= self.sample <= 1):
            raise OptionError(f"sample must be a number from 0 to 1, not {self.sample!r}.")
        self.deadline = _deadline(given["deadline"])
        self.profiles = _profiles(given["profile"])
        for each in self.profiles.values():
            self._check(each)
        self.judge = None if given["judge"] is None else load_judge(given["judge"])
        self.embedding = _embedding(given["embedder"], given["embedding_cache"])
        self.sinks = sinks_from(given["log"])
        self.makes_records = bool(self.sinks or self.on_prediction)
        if self.background and not self.makes_records:
            self.sample = 0.0
            logging.getLogger("qpp_search").warning(
                "Nothing is scored: mode='background' has no `log` or `on_prediction` to report to."
            )
        self.predictor_needs = reduce(or_, (p.needs for p in self.predictors), Needs())
        helpers = self.judge is not None, self.embedding is not None
        wanted = (each.needs(*helpers) for each in self.profiles.values())
        self.needs = reduce(or_, wanted, self.predictor_needs | (needs or Needs()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Options, (self._given,)

    def for_trials(self) -> Options:
        """Those under which a fix is scored: by its words alone, since a model would take long."""
        same = {"fields": self.fields, "profile": self.profiles, "predictors": ()}
        return Options(same, offline=True)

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


def _embedding(embedder: Any, path: Any) -> Embedding | None:
    if path is not None and not (embedder is not None and isinstance(path, str | PathLike)):
        raise OptionError("embedding_cache must be a file's path, and needs an embedder.")
    if embedder is None:
        return None
    model = load_embedder(embedder)
    return Embedding(model, None if path is None else VectorFile(path, model, patience=0.2))


def _function(option: str, value: Any) -> Callable[..., Any] | None:
    if value is not None and (not callable(value) or inspect.iscoroutinefunction(value)):
        raise OptionError(f"{option} must be a plain function, not {value!r}.")
    return value  # type: ignore[no-any-return]


def _flag(option: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise OptionError(f"{option} must be True or False, not {value!r}.")
    return value


def _deadline(value: Any) -> Deadline:
    if value is None or (isinstance(value, str) and value == "auto"):
        return "auto" if value else math.inf
    if not (_is_number(value) and value > 0):
        raise OptionError(f"deadline must be seconds above 0, 'auto' or None, not {value!r}.")
    return math.inf if value > 1e6 else float(value)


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
