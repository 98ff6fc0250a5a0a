"""How much of a log was replayed, and when."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from qpp_search.reporting._tally import Tally


@dataclass
class Replay:
    """The searches that got their verdicts later than they were made."""

    searches: int
    undated: int  # those whose source gave no time
    last: datetime | None  # the latest replay, if the records say


def replay_in(tally: Tally) -> Replay | None:
    """None if every search was judged when it was made."""
    searches, undated = (int(np.count_nonzero(~rows)) for rows in (tally.live, tally.dated))
    return Replay(searches, undated, max(tally.replays, default=None)) if searches else None
