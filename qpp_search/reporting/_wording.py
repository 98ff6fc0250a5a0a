"""Figures as words, the same on the page and in the terminal."""

from datetime import datetime

from qpp_search.reporting._summary import Summary
from qpp_search.reporting._traffic import DAY, HOUR, MINUTE, Timeline

UNKNOWN = "n/a"

_LABELS = {
    "no_hits": "no results",
    "unmatched_terms": "unmatched words",
    "meaning_mismatch": "right words, wrong meaning",
    "judged_irrelevant": "no answer found",
}
MEASURES = {
    "hard_share": "Hard searches",
    "zero_result_share": "Searches with no results",
    "unscored_share": "Searches with no verdict",
}


def label(signal: str) -> str:
    """A signal's code, as words."""
    return _LABELS.get(signal) or clip(signal.replace("_", " "), 40)


def clip(text: str, length: int = 300) -> str:
    """Bounds the page's size, whatever the log holds. A lone surrogate becomes a question mark."""
    text = text.encode(errors="replace").decode()
    return text if len(text) <= length else text[: length - 1] + "…"


def quoted(word: str) -> str:
    """A word or a field's name, in a sentence."""
    return f"“{clip(word, 40)}”"


def percent(share: float | None) -> str:
    """A share that is not zero is never shown as 0.0%."""
    if share is None:
        return UNKNOWN
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def milliseconds(value: float | None) -> str:
    """With a decimal, unless there are a hundred or more."""
    return UNKNOWN if value is None else f"{value:,.{0 if value >= 100 else 1}f} ms"


def counted(count: float, one: str, many: str | None = None) -> str:
    """Such as '1 record' or '2 records'."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def duration(seconds: float) -> str:
    """To follow 'each' or 'the latest': 'day', '6 hours'."""
    units = {"day": DAY, "hour": HOUR, "minute": MINUTE, "second": 1}
    unit = next((unit for unit, size in units.items() if seconds >= size), "second")
    count = seconds / units[unit]
    amount = f"{count:,.0f}" if count >= 10 else f"{count:.2g}"
    return unit if amount == "1" else f"{amount} {unit}s"


def when(moment: datetime, seconds: bool = False) -> str:
    """Such as '3 Mar 2025, 09:00'."""
    return f"{moment.day} {moment:%b %Y, %H:%M}" + (f"{moment::%S}" if seconds else "")


def date(moment: datetime) -> str:
    """Such as '3 Mar'."""
    return f"{moment.day} {moment:%b}"


def step_name(start: datetime, step_seconds: int) -> str:
    """A step of the timeline, no more exactly than its length allows."""
    if step_seconds >= DAY:
        return date(start) + (f" {start.year}" if step_seconds > DAY else "")
    return f"{date(start)}, {start:%H:%M}" + (f"{start::%S}" if step_seconds < MINUTE else "")


def axis_label(start: datetime, timeline: Timeline) -> str:
    """A step of the timeline, in a few letters."""
    length = timeline.step_seconds * len(timeline.starts)
    if length > 3 * DAY:
        return f"{start:%b %Y}" if length > 300 * DAY else date(start)
    if length > DAY:
        return f"{start:%a %H:%M}"
    return f"{start:%H:%M}" if timeline.step_seconds >= MINUTE else f"{start:%H:%M:%S}"


def rate(count: int, seconds: float, period_seconds: float) -> tuple[str, str]:
    """A count for each day, or each hour or minute of a shorter period, and that unit."""
    unit = next((unit for unit in (DAY, HOUR) if period_seconds >= unit), MINUTE)
    value = count / seconds * unit
    return f"{value:,.{0 if value >= 10 else 1}f}", duration(unit)


def span(summary: Summary) -> str:
    """From the first search to the last."""
    if not summary.has_times:
        return "with no dates"
    brief = (summary.last - summary.first).total_seconds() < 10 * MINUTE
    end = when(summary.last, brief)
    if summary.first.date() == summary.last.date():
        end = end.partition(", ")[2]
    return f"{when(summary.first, brief)} to {end} UTC"


def skipped(summary: Summary) -> list[str]:
    """What the report leaves out."""
    notes = []
    if summary.damaged_lines:
        notes.append(f"Skipped {counted(summary.damaged_lines, 'damaged line')}.")
    if summary.newer_records:
        records = counted(summary.newer_records, "record")
        notes.append(f"Skipped {records} in a later format: upgrade qpp_search to read them.")
    if replay := summary.replay:
        day = f" ({date(replay.last)} {replay.last.year})" if replay.last else ""
        notes.append(
            f"Replayed: {counted(replay.searches, 'search', 'searches')}. Their verdicts and hits "
            f"are of the day of the replay{day}, so they are left out of what has changed."
        )
        if replay.undated and summary.has_times:
            notes.append(f"The charts leave out the {replay.undated:,} of them that had no date.")
    return notes
