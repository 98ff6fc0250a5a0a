"""The report's charts, as SVG. They hold numbers and dates only, never text from the log."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from markupsafe import Markup
from matplotlib import style, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qpp_search.logs._record import CURVE_RANKS, TOP
from qpp_search.reporting._traffic import DAY, MINUTE, Timeline
from qpp_search.reporting._typical import Typical

BLUE, RED, AMBER, GREY, GREEN, VIOLET = (
    "#3b6fd4", "#d1453b", "#d98a1c", "#7b8494", "#1f9470", "#8659c9"
)  # fmt: skip
INDEX_COLOURS = (BLUE, AMBER, GREEN, VIOLET, GREY)
TONES = {"easy": GREEN, "hard": RED}

# The axes' place in every chart, as shares of its size. The page lays its own marks over it.
LEFT, BOTTOM, WIDTH, HEIGHT = 0.125, 0.2, 0.845, 0.75

_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "qpp",  # the same log gives the same page
    "font.size": 8.5,
    "axes.edgecolor": "#cfd4dc",
    "axes.labelcolor": "#5d6675",
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.axisbelow": True,
    "grid.color": "#e9ecf1",
    "xtick.color": "#cfd4dc",
    "xtick.labelcolor": "#5d6675",
    "ytick.labelcolor": "#5d6675",
    "ytick.major.size": 0,
}

_LABELS = {
    "count": lambda value, _: ticker.EngFormatter(sep="").format_eng(value),
    "share": lambda value, _: f"{value * 100:g}%",
    "ms": lambda value, _: f"{value:g}",
}

Series = tuple[Sequence[float | None], str]  # a value at each step, and a colour


@contextmanager
def _axes(height: float) -> Iterator[Axes]:
    with style.context(["default", _STYLE]):
        yield Figure(figsize=(3.8, height)).add_axes((LEFT, BOTTOM, WIDTH, HEIGHT))


def time_chart(timeline: Timeline, series: Sequence[Series], unit: str) -> Markup:
    """`unit` is 'count', drawn as bars, or 'share' or 'ms', drawn as lines."""
    step = timeline.step_seconds
    middles = [start.timestamp() + step / 2 for start in timeline.starts]
    with _axes(1.35) as axes:
        for values, colour in series:
            heights = np.array(values, float)
            if unit == "count":
                axes.bar(middles, heights, step * 0.8, color=colour, alpha=0.8)
                continue
            axes.plot(middles, heights, color=colour, lw=1.5, marker="o", ms=1.8, clip_on=False)
            if len(series) == 1:
                axes.fill_between(middles, heights, color=colour, alpha=0.1, lw=0)
        top = max((value or 0 for values, _ in series for value in values), default=0)
        axes.set_ylim(0, top * 1.1 or (0.1 if unit == "share" else 1))
        axes.set_xlim(middles[0] - step / 2, middles[-1] + step / 2)
        axes.grid(axis="y")
        axes.yaxis.set_major_locator(
            ticker.MaxNLocator(3, steps=[1, 2, 5], integer=unit == "count")
        )
        axes.yaxis.set_major_formatter(_LABELS[unit])
        _label_times(axes, timeline)
        return _svg(axes)


def _label_times(axes: Axes, timeline: Timeline) -> None:
    step, count = timeline.step_seconds, len(timeline.starts)
    if step * count > 300 * DAY:
        layout = "%b %Y"
    elif step * count > 3 * DAY:
        layout = "%d %b"
    else:
        layout = "%a %H:%M" if step * count > DAY else "%H:%M" if step >= MINUTE else "%H:%M:%S"
    ticked = timeline.starts[count // 8 :: -(-count // 4)]
    middles = [start.timestamp() + step / 2 for start in ticked]
    axes.set_xticks(middles, [start.strftime(layout) for start in ticked])


def curve_chart(typical: dict[str, Typical]) -> Markup:
    """Typical score curves. The page draws a query's own on top."""
    with _axes(2.3) as axes:
        for name, found in typical.items():
            if found.curve:
                low, median, high = np.transpose(found.curve)
                ranks = CURVE_RANKS[: len(median)]
                axes.fill_between(ranks, low, high, color=TONES[name], alpha=0.13, lw=0)
                axes.plot(ranks, median, color=TONES[name], lw=1.3)
        axes.set(xscale="log", xlim=(1, CURVE_RANKS[-1]), ylim=(0, 1), xlabel="Rank")
        ticks = [1, 2, 5, 10, 20, 50, 100]
        axes.set_xticks(ticks, [str(tick) for tick in ticks])
        axes.minorticks_off()
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
        axes.grid(axis="y")
        return _svg(axes)


def barcode_chart(typical: dict[str, Typical]) -> Markup:
    """Where typical bars end. The page draws a query's own bars on top."""
    with _axes(2.3) as axes:
        for name, found in typical.items():
            if found.barcode:
                low, median, high = np.transpose(np.clip(found.barcode, 0, 1))
                bars = np.arange(1, len(median) + 1)
                axes.fill_betweenx(bars, low, high, color=TONES[name], alpha=0.13, lw=0)
                axes.plot(median, bars, color=TONES[name], lw=1.3)
        axes.set(xlim=(0, 1), ylim=(TOP - 0.5, 0.5), yticks=range(1, TOP))
        axes.set(xlabel="Distance at which two groups of hits merge", ylabel="Merge")
        axes.grid(axis="x")
        return _svg(axes)


def _svg(axes: Axes) -> Markup:
    out = io.StringIO()
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    axes.figure.savefig(out, format="svg", transparent=True, metadata=no_metadata)  # type: ignore[union-attr]
    svg = out.getvalue()
    # A page needs neither the XML prologue nor namespaces, and the groups' ids would repeat.
    svg = re.sub(r' xmlns(:\w+)?="[^"]*"|(?<=<g) id="[^"]*"', "", svg[svg.index("<svg") :])
    return Markup(svg)
