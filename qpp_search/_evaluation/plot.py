"""Draws each predictor against the metric."""

import math
from collections.abc import Mapping
from pathlib import Path

from qpp_search._evaluation.measurement import Measurement
from qpp_search._evaluation.statistics import Agreement

_COLUMNS = 3


def draw(measurement: Measurement, agreements: Mapping[str, Agreement], path: Path) -> None:
    """Save a scatter plot for each predictor, in the format that the path's ending names."""
    from matplotlib.figure import Figure

    columns = min(len(agreements), _COLUMNS)
    rows = math.ceil(len(agreements) / columns)
    figure = Figure(figsize=(3.8 * columns, 3.2 * rows), layout="constrained")
    for place, (name, found) in enumerate(agreements.items(), 1):
        axes = figure.add_subplot(rows, columns, place)
        values = [math.nan if value is None else value for value in measurement.predicted[name]]
        axes.scatter(values, measurement.actual, s=14, alpha=0.5, linewidths=0)
        tau = found.values["kendall"]
        title = "Kendall undefined" if tau is None else f"Kendall {tau:+.2f}"
        axes.set_title(title + (f", {found.nulls} null" if found.nulls else ""), fontsize=10)
        axes.set(xlabel=name, ylabel=measurement.metric)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
