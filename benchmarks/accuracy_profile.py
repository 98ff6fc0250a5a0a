"""Rebuilds the built-in profile from a folder of collections and runs."""

from pathlib import Path

from accuracy_data import TASKS, Workbench, parser
from accuracy_tasks import NINE, TESTED

from qpp_search.difficulty.profile import BUILTIN
from qpp_search.training.builtin import Batch, train
from qpp_search.training.examples import Example

OTHER_TASKS = 0.4  # weight, against one of the nine
RUNS = 2.0
# Searches that have no judgments, and the quality that they are taken to have.
ASSUMED = {"title": 1.0, "rare": 1.0, "broad": 0.7}
TRAFFIC = {
    "title": 0.05,
    "rare": 0.05,
    "broad": 0.02,
    "typo": 0.3,
    "off_topic": 1,
    "gibberish": 0.3,
}


def batches(found, runs, without=None):
    """All that training reads, less one collection, its queries on other indices, or some runs."""
    for name, kinds in found.items():
        if name == without:
            continue
        judged = kinds["judged"]
        # A small collection counts for less, but not in proportion: it is still one more domain.
        weight = (min(len(judged), TESTED) / TESTED) ** 0.5 * (1 if name in NINE else OTHER_TASKS)
        yield Batch([f.example for f in judged], [f.quality for f in judged], weight, name in NINE)
        for kind, share in TRAFFIC.items():
            items = [f for f in kinds[kind] if not without or f.search.source != without]
            if kind == "rare":
                items = [f for f in items if len(f.hits) <= 3]
            quality = [ASSUMED.get(kind, f.quality) for f in items]
            if items:
                junk = quality[0] is None
                yield Batch([f.example for f in items], None if junk else quality, weight * share)
    for name, evidence, quality in runs:
        if not (without and name.startswith(without)):
            yield Batch([Example.of(item, []) for item in evidence], quality, RUNS)


def main():
    options = parser(__doc__)
    options.add_argument("-o", "--output", type=Path, default=BUILTIN)
    arguments = options.parse_args()
    bench = Workbench(arguments)
    found = {name: bench.found(name) for name in TASKS}
    arguments.output.write_bytes(train(list(batches(found, list(bench.runs())))).to_json())


if __name__ == "__main__":
    main()
