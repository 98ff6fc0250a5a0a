"""The times in other systems' logs."""

import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo

from qpp_search.logs._record import YEARS

_LONGER_THAN_A_DAY = re.compile(r"\d{4}(-?\d\d)?|[\d-]{10},[\d-]{10}")
_GA4 = re.compile(r"(20\d{6})(\d\d(?:\d\d)?)")  # a day, with the hour or the minute
_EPOCH = re.compile(r"\d{9,10}(\.\d+)?|(?P<milliseconds>\d{12,13})")
# As Dashboards and spreadsheets write them. Where there are dots, the day always comes first.
_SPELT = ("%b %d, %Y @ %H:%M:%S.%f", "%b %d, %Y", "%d %b %Y", "%d.%m.%Y")


def parse_time(text: str, zone: tzinfo) -> datetime | None:
    """None for a week, a month or a year. A time without an offset is in `zone`.

    Raises ValueError for any other form, as 01/02/2025 may be in January or in February.
    """
    text = text.strip()
    if len(text) < 22 and _LONGER_THAN_A_DAY.fullmatch(text):
        return None
    moment = _parsed(text)
    if moment.year not in YEARS:
        raise ValueError(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _parsed(text: str) -> datetime:
    if text[4:5] != "-":
        # Seconds since the epoch look like this only from the year 2033 on.
        if found := _GA4.fullmatch(text):
            return datetime.fromisoformat("T".join(found.groups()))
        if found := _EPOCH.fullmatch(text):
            return datetime.fromtimestamp(float(text) / (1000 if found["milliseconds"] else 1), UTC)
        for form in () if text.isdigit() else _SPELT:
            with suppress(ValueError):
                return datetime.strptime(text, form)
    return datetime.fromisoformat(text.replace("/", "-").replace(" UTC", "Z"))
