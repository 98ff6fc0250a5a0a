"""What has changed, in the few sentences that open the report."""

from collections import defaultdict
from datetime import datetime
from typing import Literal, NamedTuple

from qpp_search.reporting._drift import Drift
from qpp_search.reporting._summary import Summary
from qpp_search.reporting._traffic import DAY, SHARES
from qpp_search.reporting._wording import MEASURES, duration, percent, step_name

_SHIFTS_EACH = 2  # the latest of each share
_MOSTLY = 0.5


class News(NamedTuple):
    """A sentence of the headline."""

    tone: Literal["worse", "better", "neutral"]
    sentence: str


def headline(summary: Summary) -> list[News]:
    """Any warning, then the latest change first."""
    found = _shifted(summary) + _drifted(summary)
    if not found and (summary.drift or not summary.replay):
        found = [News("neutral", _no_change(summary.drift))]
    if summary.drift and summary.drift.profile_changed:
        sentence = "The profiles in use changed too, which alone can move the share that is hard."
        found.append(News("neutral", sentence))
    if (unscored := _unscored_now(summary)) >= _MOSTLY:
        warning = f"{percent(unscored)} of recent searches have no verdict, and may be going badly."
        # A gain among the few that are left proves little.
        found = [each._replace(tone="neutral") if each.tone == "better" else each for each in found]
        found.insert(0, News("worse", warning))
    return found


def _shifted(summary: Summary) -> list[News]:
    moves: dict[tuple[datetime, bool], list[str]] = defaultdict(list)
    for measure in SHARES:
        for shift in [each for each in summary.shifts if each.measure == measure][-_SHIFTS_EACH:]:
            move = _move(measure, shift.before, shift.after)
            moves[shift.at, shift.after > shift.before].append(move)
    step = summary.timeline.step_seconds
    lead = "On" if step == DAY else "Around"
    return [
        News("worse" if rose else "better", f"{lead} {step_name(at, step)}, {', and '.join(said)}.")
        for (at, rose), said in sorted(moves.items(), reverse=True)
    ]


def _drifted(summary: Summary) -> list[News]:
    """A change too slight or too slow to have a moment."""
    drift, dated = summary.drift, {shift.measure for shift in summary.shifts}
    if drift is None:
        return []
    return [
        News(
            "worse" if trend == "worse" else "better",
            f"In the latest {duration(drift.period_seconds)}, "
            f"{_move(measure, getattr(drift.before, measure), getattr(drift.latest, measure))}.",
        )
        for measure, trend in drift.trends.items()
        if trend in ("worse", "better") and measure not in dated
    ]


def _move(measure: str, before: float, after: float) -> str:
    verb = "rose" if after > before else "fell"
    return f"{MEASURES[measure].lower()} {verb} from {percent(before)} to {percent(after)}"


def _no_change(drift: Drift | None) -> str:
    if drift is None:
        return "The log has no earlier period to compare the latest with."
    period = duration(drift.period_seconds)
    if drift.trends["hard_share"] == "unknown":
        return (
            f"Too few searches have a verdict to compare the latest {period} with the time before."
        )
    latest, before = percent(drift.latest.hard_share), percent(drift.before.hard_share)
    return f"Hard searches held steady in the latest {period}: {latest}, after {before}."


def _unscored_now(summary: Summary) -> float:
    levels = [shift.after for shift in summary.shifts if shift.measure == "unscored_share"]
    recent = summary.drift.latest if summary.drift else summary.total
    return levels[-1] if levels else recent.unscored_share or 0
