"""Made-up searches of the standard library's manual, in a mix like that of a real search box."""

import random
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

QUESTIONS = (
    "recursively copy a directory tree",
    "parse a url into components",
    "least recently used cache decorator",
    "run a command in a subprocess",
    "serialize object to json",
    "rotate log files",
    "sample standard deviation",
    "create a temporary file",
    "thread pool executor",
    "encode bytes with base64",
    "wrap text to a width",
    "extract members from a zip archive",
    "generate a random uuid",
    "send mail over smtp",
    "compare two sequences of lines",
    "priority queue",
    "ipv6 network address",
    "wait for a coroutine with a timeout",
    "compile a regular expression",
    "read a configuration file",
    "deep copy",
    "named tuple",
    "shuffle a list",
    "leap year",
    "gzip compress",
    "shell wildcard pattern",
)
TYPOS = (
    "standard devaition",
    "tempory directroy",
    "subproces timout",
    "seralize jsno",
    "reguler expresion",
    "asyncoi semaphor",
    "dictionnary merge",
)
NOT_COVERED = (
    "train a neural network on a gpu",
    "best time to visit lisbon",
    "pandas dataframe groupby",
    "django database migration",
    "install numpy with conda",
    "resize a jpeg photo",
    "kubernetes pod keeps restarting",
    "plot a histogram",
)
VAGUE = ("it does not work", "how do i get the value", "error", "return the object", "help me")
# These find nothing while every word has to match.
WORDY = (
    "how to generate a random uuid in python",
    "extract all members from zip archive quickly",
    "check whether a year is a leap year",
    "python thread pool executor tutorial",
    "priority queue example",
)
# Only the modules that the index loses can answer these.
DATA_FORMATS = ("json decoder", "csv dialect", "json encoder", "decode a json document")
# Users leave a filter on a module switched on.
FILTERED = {"leap year": "base64", "deep copy": "uuid"}

_SHARES = {
    QUESTIONS: 0.27,
    WORDY: 0.22,
    DATA_FORMATS: 0.22,
    TYPOS: 0.06,
    NOT_COVERED: 0.05,
    VAGUE: 0.02,
    tuple(FILTERED): 0.01,
}
_LONG_TAIL_SHARE = 1 - sum(_SHARES.values())


class SimulatedSearch(NamedTuple):
    """What a user typed and when, and the module that they filtered on, if any."""

    time: datetime
    text: str
    module: str | None


def simulated_searches(
    documents: Sequence[Mapping[str, str]], count: int, start: datetime, days: int
) -> list[SimulatedSearch]:
    """A few queries recur often, by Zipf's law. The long tail quotes one document each."""
    chance = random.Random(0)
    pools = chance.choices([*_SHARES, ()], [*_SHARES.values(), _LONG_TAIL_SHARE], k=count)
    searches = []
    for time, pool in zip(_times(count, start, days), pools, strict=True):
        text = _popular(pool, chance) if pool else _opening(chance.choice(documents), chance)
        module = FILTERED[text] if pool == tuple(FILTERED) else None
        searches.append(SimulatedSearch(time, text, module))
    return searches


def _times(count: int, start: datetime, days: int) -> list[datetime]:
    """In order. Afternoons are the busiest."""
    chance = random.Random(1)
    return sorted(
        start + timedelta(chance.randrange(days), hours=chance.triangular(0, 24, 14))
        for _ in range(count)
    )


def _popular(pool: Sequence[str], chance: random.Random) -> str:
    return chance.choices(pool, [1 / rank for rank in range(1, len(pool) + 1)])[0]


def _opening(document: Mapping[str, str], chance: random.Random) -> str:
    words = document["text"].lower().split()[: chance.randint(3, 7)]
    return " ".join(word.strip(".,:;") for word in words)
