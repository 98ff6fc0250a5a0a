"""Rebuilds the built-in profile from a folder of collections and runs."""

from pathlib import Path

from benchmarks.accuracy.data import TASKS, Workbench, parser
from benchmarks.accuracy.tasks import NINE, TESTED
from benchmarks.accuracy.training import Batch, train
from qpp_search._model.profile import BUILTIN

OTHER_TASKS = 0.4  # weight, against one of the nine
RUNS = 2.0
# Each kind's role, the quality that it is taken to have, and its weight in training and in the
# reference, against the collection's judged queries.
TRAFFIC = {
    "title": ("traffic", 1.0, 0.03, 0.15),
    "rare": ("traffic", 1.0, 0.03, 0.1),
    "broad": ("traffic", 0.7, 0.01, 0.1),
    "off_topic": ("junk", 0.0, 1.0, 0.0),
    "gibberish": ("junk", 0.0, 0.3, 0.0),
}


def batches(found, runs, without=None):
    """All that training reads, less one collection and its queries, or less some runs."""
    for name, kinds in found.items():
        if name == without:
            continue
        judged = kinds["judged"]
        # A small collection counts for less, but not in proportion: it is still one more domain.
        weight = (min(len(judged), TESTED) / TESTED) ** 0.5 * (1 if name in NINE else OTHER_TASKS)
        typical = weight * (name in NINE)
        examples = [item.example for item in judged]
        yield Batch("judged", examples, [item.quality for item in judged], weight, typical)
        for kind, (role, quality, share, reference) in TRAFFIC.items():
            examples = [
                item.example
                for item in kinds[kind]
                if not (without and item.search.source == without)
                and (kind != "rare" or len(item.hits) <= 3)
            ]
            qualities = [quality] * len(examples)
            yield Batch(role, examples, qualities, weight * share, typical * reference)
    for name, examples, qualities in runs:
        if not (without and name.startswith(without)):
            yield Batch("run", examples, qualities, RUNS)


def main():
    options = parser(__doc__)
    options.add_argument("-o", "--output", type=Path, default=BUILTIN)
    arguments = options.parse_args()
    bench = Workbench(arguments)
    found = {name: bench.found(name) for name in TASKS}
    arguments.output.write_bytes(train(list(batches(found, list(bench.runs())))).to_json())


if __name__ == "__main__":
    main()
