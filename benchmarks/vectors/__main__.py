"""Prints the tables of the README beside it. Each collection is left out of its own training."""

from collections import defaultdict
from dataclasses import replace
from functools import cache, partial
from statistics import fmean

import numpy as np

from benchmarks.accuracy.data import Workbench, parser
from benchmarks.accuracy.tasks import FIFTEEN, UNTOUCHED
from benchmarks.vectors.models import GOOD, profile_without
from benchmarks.vectors.searches import MAIN, UNWORDED, found
from qpp_search._evaluation.statistics import agreement

PARTS = {"MiniLM": (FIFTEEN, "MiniLM"), "e5": (FIFTEEN, "e5"), "untouched": (UNTOUCHED, "MiniLM")}


def tau(values, searches):
    return agreement(values, [each.quality for each in searches], resamples=0).values["kendall"]


def nqc(scores):
    return np.std(scores) / np.mean(scores) if len(scores) else 0


def without_vectors(search):
    """As for a `neural` query, whose vector the request does not show."""
    opinion = search.evidence.opinion and replace(search.evidence.opinion, distances=None)
    return replace(search, evidence=replace(search.evidence, opinion=opinion))


def print_table(bench, profile_for, names, model):
    taus, good, junk = defaultdict(list), defaultdict(list), defaultdict(list)
    for name in names:
        profile = profile_for(name if name in FIFTEEN else None)
        ways = found(bench, name, model)
        for way in ways.keys() & {*MAIN, UNWORDED}:
            ways[f"{way}, vectors unknown"] = list(map(without_vectors, ways[way]))
        for way, searches in sorted(ways.items()):
            verdicts = [(each, profile.assess(each.evidence)) for each in searches]
            judged = [each for each in searches if each.quality is not None]
            ours = [-(v.difficulty or 0) for each, v in verdicts if each.quality is not None]
            spreads = [nqc(each.evidence.scores) for each in judged]
            taus[way].append((tau(ours, judged) or 0, tau(spreads, judged) or 0))
            good[way] += [v.hard is True for each, v in verdicts if (each.quality or 0) >= GOOD]
            junk[way] += [v.hard is True for each, v in verdicts if each.quality is None]
    print(
        "| Search | τ | τ of NQC | Ratio | Good flagged | Off-topic flagged |\n" + "|---" * 6 + "|"
    )
    for way, pairs in taus.items():
        ours, theirs = np.mean(pairs, axis=0)
        ratio = f"{ours / theirs:.2f}" if theirs > 0 else ""
        shares = f"{fmean(good[way]):.1%} | {fmean(junk[way]):.1%}"
        print(f"| {way} | {ours:.3f} | {theirs:.3f} | {ratio} | {shares} |".replace(" 0.", " ."))


def main():
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = options.parse_args()
    bench = Workbench(arguments)
    profile_for = cache(partial(profile_without, bench))
    for part in arguments.parts:
        print(f"\n{part}\n")
        print_table(bench, profile_for, *PARTS[part])


if __name__ == "__main__":
    main()
