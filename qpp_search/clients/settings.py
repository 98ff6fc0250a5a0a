"""All options of `wrap`: those of the pipeline, and those that say where predictions go."""

import logging
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from os import PathLike
from typing import Any, Literal, TypedDict

from qpp_search.errors import OptionError
from qpp_search.logs.log import sinks_from
from qpp_search.logs.sink import Sink
from qpp_search.pipeline.options import Options, checked_callable

_Path = str | PathLike[str]


class WrapOptions(TypedDict, total=False):
    predictors: Sequence[str]
    fields: Sequence[str] | None
    vector_field: str | None
    query_text: Callable[[dict[str, Any]], str | None] | None
    profile: _Path | Mapping[str, _Path] | None
    judge: str | Callable[[str, list[str]], Sequence[float]] | None
    log: _Path | Sink | Sequence[_Path | Sink] | None
    redact: Callable[[str], str | None] | None
    on_prediction: Callable[[dict[str, Any]], object] | None
    mode: Literal["inline", "background"]
    sample: float
    deadline: float | None


class Settings:
    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given = dict(given)
        names = list(WrapOptions.__annotations__)
        for name in given.keys() - names:
            near = get_close_matches(name, names, n=1)
            hint = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(names)}."
            raise OptionError(f"{name!r} is not an option; {hint}")
        rest = dict(given)
        log = rest.pop("log", None)
        self.redact = checked_callable("redact", rest.pop("redact", None))
        self.on_prediction = checked_callable("on_prediction", rest.pop("on_prediction", None))
        self.options = Options(**rest)
        self.sinks = sinks_from(log)
        self.options.reports_text = bool(self.sinks or self.on_prediction)
        if self.options.background and not self.options.reports_text:
            self.options.sample = 0.0
            logging.getLogger("qpp_search").warning(
                "Nothing is scored: mode='background' has no `log` or `on_prediction` to report to."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return Settings, (self._given,)
