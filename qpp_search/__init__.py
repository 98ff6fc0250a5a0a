"""Tells an application, on every search, how likely the results are to be bad.

A module is private if any part of its path starts with an underscore.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from qpp_search._context import capture, context
from qpp_search._prediction import Fix, Prediction, prediction
from qpp_search.errors import InputError, MissingExtraError, OptionError, ProfileError, QppError

__version__ = "0.7.0"
__all__ = [
    "Fix",
    "InputError",
    "MissingExtraError",
    "OptionError",
    "Prediction",
    "ProfileError",
    "QppError",
    "__version__",
    "capture",
    "context",
    "counters",
    "prediction",
    "transport_class",
    "wrap",
]

if TYPE_CHECKING:
    from qpp_search._clients.wrapping import counters, transport_class, wrap
else:  # hidden from type checkers, which would then accept any name

    def __getattr__(name: str) -> object:
        # Loaded on first use, so that `--help` and the idle pytest plugin do not import numpy.
        if name in __all__:
            return getattr(import_module("qpp_search._clients.wrapping"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
