"""Checks that an optional dependency is installed before a feature needs it."""

from importlib.util import find_spec

from qpp_search.errors import MissingExtraError


def require(extra: str, *modules: str) -> None:
    """Raise, with the command that installs `extra`, unless each top-level module is there."""
    for module in modules:
        if find_spec(module) is None:
            raise MissingExtraError(
                f"This needs the '{extra}' extra ({module} is not installed): "
                f'run pip install ".[{extra}]" in your clone of qpp_search.'
            )
