"""What reranking only the hardest queries gains, beside a random choice of as many."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from benchmarks.accuracy.data import METRIC, quality_of

SHARES = np.linspace(0, 1, 21)


def reranked_quality(task, search, rankings, judge):
    hits = rankings.get(search.judged_as, [])
    scores = judge(search.text, [task.documents[hit] for hit in hits])
    return quality_of(
        task, search, [hits[at] for at in np.argsort(np.negative(scores), stable=True)]
    )


def curves(collections):
    """Mean quality at each share. A collection is its difficulty, and quality before and after."""
    chosen = []
    for difficulty, before, after in collections:
        gains = np.subtract(after, before)[np.argsort(difficulty)[::-1]]
        totals = np.append(0, gains.cumsum()) / len(gains)
        chosen.append(np.mean(before) + np.interp(SHARES, np.linspace(0, 1, len(totals)), totals))
    hardest = np.mean(chosen, axis=0)
    return {
        "The hardest first": hardest,
        "At random": np.linspace(hardest[0], hardest[-1], len(SHARES)),
    }


def shares_table(collections):
    shown = [0, 2, 4, 6, 10, 20]
    yield f"| Share reranked | {' | '.join(f'{share:.0%}' for share in SHARES[shown])} |"
    yield "|---" * (len(shown) + 1) + "|"
    for name, values in curves(collections).items():
        yield f"| {name} | {' | '.join(f'{value:.3f}'.lstrip('0') for value in values[shown])} |"


def draw(collections, path):
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.add_subplot()
    styles = [{"color": "#1f5fa8", "linewidth": 2.2}, {"color": "#777777", "linestyle": "--"}]
    for (name, values), style in zip(curves(collections).items(), styles, strict=True):
        axes.plot(SHARES, values, label=name, **style)
    axes.set(xlabel="Share of queries reranked", ylabel=f"Mean {METRIC}", xlim=(0, 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=110)
