"""Compares the verdict under each shape of mapping and query with that under a plain `match`."""

import re
import sys
from statistics import fmean
from typing import NamedTuple

import qpp_search
from benchmarks.accuracy.build_profile import profile_without
from benchmarks.accuracy.data import TRAINING_SHAPES, Workbench, parser
from benchmarks.shapes.collection import indexed, load
from benchmarks.shapes.frameworks import FRAMEWORKS
from benchmarks.shapes.held_out import HELD_OUT
from benchmarks.shapes.patterns import PATTERNS
from benchmarks.shapes.shape import Shape, index_body, text_field, whole_text
from qpp_search._evaluation.metrics import metric_values
from qpp_search._evaluation.statistics import agreement

COLLECTIONS = ("crowdflower", "dbpedia-names", "scifact", "cosqa", "squad-dev")
GOOD = 0.5  # nDCG@10
PLAIN = Shape(
    "A plain `match`",
    "",
    index_body({"text": text_field("english")}),
    lambda item: [{"_id": item.id, "text": whole_text(item)}],
    lambda text: {"query": {"match": {"text": text}}},
)
SHAPES = [PLAIN, *FRAMEWORKS, *PATTERNS, *HELD_OUT]


class Outcome(NamedTuple):
    """What the wrapper made of one search."""

    difficulty: float | None
    hard: bool | None
    has_text: bool  # the log holds the typed words, in order, and no others
    quality: float | None  # None if it is off topic


def outcomes(client, index, shape, collection, profile):
    records = []
    with qpp_search.wrap(
        client, profile=profile, deadline=None, mask=False, on_prediction=records.append
    ) as wrapped:
        for key, text in [
            *collection.queries.items(),
            *((None, t) for t, _ in collection.off_topic),
        ]:
            block = wrapped.search(index=index, body=shape.body(text))["qpp"]
            hits, logged = records[-1]["query_response_hit_ids"], records[-1]["user_query"]
            quality = key and metric_values("nDCG@10", {key: hits}, collection.judgments)[key]
            has_text = words(logged or "") == words(text)
            yield Outcome(block["difficulty"], block["hard"], has_text, quality)


def words(text):
    """Frameworks change case, punctuation and spacing before we see the text."""
    return re.findall(r"[^\W_]+", text.casefold())


def figures(runs):
    """Tau is the mean over the collections, and the shares are pooled."""
    taus = []
    for run in runs:
        judged = [each for each in run if each.quality is not None]
        pairs = [each.difficulty for each in judged], [each.quality for each in judged]
        taus.append(-(agreement(*pairs, resamples=0).values["kendall"] or 0))
    pooled = [each for run in runs for each in run]
    good = [each for each in pooled if (each.quality or 0) >= GOOD]
    return (
        fmean(taus),
        fmean(each.hard is True for each in good),
        fmean(each.hard is True for each in pooled if each.quality is None),
        fmean(each.has_text for each in pooled),
        fmean(each.hard is not None for each in pooled),
        fmean(each.quality for each in pooled if each.quality is not None),
    )


def print_table(runs):
    print("| Shape | τ | Good flagged | Off-topic flagged | Text right | Verdicts | nDCG@10 |")
    print("|---" * 7 + "|")
    for name, each in runs.items():
        tau, *shares, quality = figures(each)
        cells = [f"{tau:.3f}", *(f"{share:.1%}" for share in shares), f"{quality:.2f}"]
        mark = " (trained on)" * (name in TRAINING_SHAPES)
        print(re.sub(r"(?<= )0(?=\.\d+ )", "", f"| {name}{mark} | {' | '.join(cells)} |"))


def main():
    options = parser(__doc__)
    options.add_argument("--collections", nargs="+", default=COLLECTIONS)
    options.add_argument("--shapes", default="", help="only those whose name matches this pattern")
    arguments = options.parse_args()
    bench = Workbench(arguments, lexical=True)
    shapes = [s for s in SHAPES if s is PLAIN or re.search(arguments.shapes, s.name)]
    runs = {shape.name: [] for shape in shapes}
    for name in arguments.collections:
        others = [other for other in arguments.collections if other != name]
        collection, profile = load(bench.data, name, others), profile_without(bench, name)
        for shape in shapes:
            print(f"{name}: {shape.name}", file=sys.stderr)
            with indexed(bench.client, shape, collection) as index:
                found = outcomes(bench.client, index, shape, collection, profile)
                runs[shape.name].append(list(found))
    print_table(runs)


if __name__ == "__main__":
    main()
