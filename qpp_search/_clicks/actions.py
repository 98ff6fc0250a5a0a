"""Which events are clicks on a hit. UBI suggests names for actions, and allows any."""

import re
from collections.abc import Collection
from functools import lru_cache

_CLICK = re.compile(r"(on)?(search)?(item|product|result|hit|doc|document)?click(ed|through)?")


def is_click(action: str | None, chosen: Collection[str] = ()) -> bool:
    """`chosen` names the actions that count, in place of the usual ones."""
    if action is None:
        return True
    if chosen:
        return _bare(action) in map(_bare, chosen)
    return _CLICK.fullmatch(_bare(action)) is not None


@lru_cache(maxsize=256)
def _bare(action: str) -> str:
    return re.sub(r"[\W_]", "", action).lower()
