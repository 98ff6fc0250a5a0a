"""The shapes of the charts over time. The page draws them in HTML, so they fit any width."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from qpp_search.reporting import _wording
from qpp_search.reporting._summary import Summary
from qpp_search.reporting._traffic import SHARES

_LABELS = 4
_MOST_OF_A_STEP = 0.9


class ChartBar(NamedTuple):
    """One step of the timeline."""

    height: float  # in percent
    tip: str
    label: str
    is_partial: bool  # a count that would be higher if the log covered the whole step
    shift: str  # "worse" or "better", if the share moved to a new level here


@dataclass
class BarChart:
    """`ticks` label the top, the middle and the bottom."""

    ticks: list[str]
    bars: list[ChartBar]


def time_chart(
    summary: Summary, measure: str, values: Sequence[float | None] | None = None
) -> BarChart:
    """One figure of `Traffic` at each step, unless other `values` of that kind are given."""
    timeline, step = summary.timeline, summary.timeline.step_seconds
    if values is None:
        values = [getattr(traffic, measure) for traffic in timeline.traffic]
    show, tick = _formats(measure)
    top = _round_top(max(value or 0 for value in values) or (0.1 if measure in SHARES else 2))
    shifts = {
        shift.at: "worse" if shift.after > shift.before else "better"
        for shift in summary.shifts
        if shift.measure == measure
    }
    every = math.ceil(len(values) / _LABELS)
    bars = []
    for at, (start, value) in enumerate(zip(timeline.starts, values, strict=True)):
        covered = min(summary.last, start + timedelta(seconds=step)) - max(summary.first, start)
        is_partial = measure == "searches" and covered.total_seconds() < _MOST_OF_A_STEP * step
        name = _wording.step_name(start, step)
        bars.append(
            ChartBar(
                height=round(100 * (value or 0) / top, 1),
                tip=f"{name}: {show(value)}" + ", of a part only" * is_partial,
                label=_wording.axis_label(start, timeline) if at % every == every // 2 else "",
                is_partial=is_partial,
                shift=shifts.get(start, ""),
            )
        )
    return BarChart([tick(top), tick(top / 2), "0"], bars)


def _formats(measure: str) -> tuple[Callable[[float | None], str], Callable[[float], str]]:
    if measure in SHARES:
        return _wording.percent, lambda value: f"{value * 100:g}%"
    return "{:,}".format if measure == "searches" else _wording.milliseconds, _short


def _short(value: float) -> str:
    size, unit = (1e6, "M") if value >= 1e6 else (1e3, "k") if value >= 1e3 else (1, "")
    return f"{value / size:g}{unit}"


def _round_top(value: float) -> float:
    """A round number that is no less, and whose half is round too."""
    power = 10.0 ** math.floor(math.log10(value))
    return next((each * power for each in (1, 2, 3, 4, 6, 8) if each * power >= value), 10 * power)
