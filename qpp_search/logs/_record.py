"""The format of a log record."""

import re
from datetime import UTC, datetime
from typing import Any

import msgspec

from qpp_search.logs._masking import masked

Record = dict[str, Any]

FORMAT = 1
YEARS = range(2000, 3000)  # of a timestamp; else the clock was not set
MAX_SEARCHES = 50_000_000  # that are read back at a time
CURVE_RANKS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 15, 20, 30, 50, 70, 100)
TOP = 10  # hits in the barcode, and searched for the query's terms

# These bound a record, and so a full queue.
MAX_TEXT = 4_000
MAX_NAME = 512
MAX_HIT_IDS = 100
MAX_TERMS = 32
MAX_FILTERS = 64

WORD = re.compile(r"\w+")

encode = msgspec.json.Encoder(enc_hook=float).encode  # the hook is for numpy's numbers


def loggable(text: str | None, mask: bool, limit: int = MAX_NAME) -> str | None:
    """Masked before it is cut. UTF-8 can hold it: a lone surrogate becomes a question mark."""
    return text and (masked(text) if mask else text)[:limit].encode(errors="replace").decode()


def timestamp(moment: datetime) -> str:
    """As a record has it."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
