"""Made-up searches of the standard library's manual, in a mix like that of a real search box."""

import random
from collections.abc import Mapping, Sequence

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

_SHARES = {QUESTIONS: 0.50, TYPOS: 0.07, NOT_COVERED: 0.10, VAGUE: 0.05}
_LONG_TAIL_SHARE = 1 - sum(_SHARES.values())


def simulated_queries(documents: Sequence[Mapping[str, str]], count: int) -> list[str]:
    """A few queries recur often, by Zipf's law. The long tail quotes one document each."""
    chance = random.Random(0)
    pools = chance.choices([*_SHARES, ()], [*_SHARES.values(), _LONG_TAIL_SHARE], k=count)
    return [
        _popular(pool, chance) if pool else _opening(chance.choice(documents), chance)
        for pool in pools
    ]


def _popular(pool: Sequence[str], chance: random.Random) -> str:
    return chance.choices(pool, [1 / rank for rank in range(1, len(pool) + 1)])[0]


def _opening(document: Mapping[str, str], chance: random.Random) -> str:
    words = document["text"].lower().split()[: chance.randint(3, 7)]
    return " ".join(word.strip(".,:;") for word in words)
