"""How long we wait for our own requests. A deadline is a time on the monotonic clock."""

import time
from typing import Literal

from qpp_search._context import is_unhurried
from qpp_search._dsl.call import AppCall

Deadline = float | Literal["auto"]  # the option; infinite if it was None

_SHORTEST, _LONGEST = 0.1, 0.5
_ARITHMETIC = 0.02  # what is left of the call's time-out, for working out the block
_SLOW_SEARCH = 10.0  # beside a search that takes longer, our first requests are given up
_RECORD_AGE = 0.42  # so that a killed process loses half a second, with the time to write
_BACKGROUND = 5.0  # nobody waits for it, so a shorter one would only lose predictions


def request_timeout(deadline: Deadline, call: AppCall) -> float:
    """The seconds that one request may take. The first go out before the deadline has started."""
    return min(call.timeout, _SLOW_SEARCH + (0 if deadline == "auto" else deadline))


def least_wait(deadline: Deadline) -> float:
    """The seconds that a search is known to get, before it has returned."""
    return _SHORTEST if deadline == "auto" else deadline


def inline_deadline(deadline: Deadline, call: AppCall) -> float:
    """For a search that has just returned. By default we take as long again, within bounds."""
    now = time.monotonic()
    if deadline != "auto":
        return now + deadline
    if is_unhurried():
        return now + _SLOW_SEARCH
    wait = min(max(now - call.started, _SHORTEST), _LONGEST)
    return min(now + wait, call.started + call.timeout - _ARITHMETIC)


def background_deadline(deadline: Deadline, queued: float) -> float:
    """For a batch whose oldest search returned at the time `queued`."""
    if deadline == "auto":
        return queued + (_SLOW_SEARCH if is_unhurried() else _RECORD_AGE)
    return time.monotonic() + max(deadline, _BACKGROUND)
