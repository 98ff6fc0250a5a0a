"""Tells an application, on every search, how likely the results are to be bad."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qpp_search.errors import InputError, MissingExtraError, OptionError, ProfileError, QppError

if TYPE_CHECKING:
    from qpp_search.clients import counters, transport_class, wrap

__all__ = [
    "InputError",
    "MissingExtraError",
    "OptionError",
    "ProfileError",
    "QppError",
    "counters",
    "transport_class",
    "wrap",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `--help` and the idle pytest plugin do not import numpy.
    if name in __all__:
        return getattr(import_module("qpp_search.clients"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
