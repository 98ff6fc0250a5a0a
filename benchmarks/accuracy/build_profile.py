"""Rebuilds the built-in profile from a folder of collections and runs."""

from functools import cache
from pathlib import Path

from benchmarks.accuracy.data import TASKS, Workbench, parser, ruinous_typos
from benchmarks.accuracy.tasks import FIFTEEN, TESTED
from benchmarks.accuracy.training import OPINIONS, Batch, train
from qpp_search._model.profile import BUILTIN, builtin_profile, load_profile

OTHER_TASKS = 0.7  # weight, against one of the fifteen
SHAPES = 0.7  # of a collection under all other shapes, against its plain searches
RUNS = 2.0
RUINED = 1.5  # of typos that ruin the results, as junk, once there are twenty
# Each kind's role, the quality that it is taken to have, and its weight in training and in the
# reference, against the collection's judged queries.
TRAFFIC = {
    "title": ("traffic", 1.0, 0.03, 0.15),
    "rare": ("traffic", 1.0, 0.03, 0.1),
    "broad": ("traffic", 0.7, 0.06, 0.1),
    "off_topic": ("junk", 0.0, 1.0, 0.06),
    "gibberish": ("junk", 0.0, 0.3, 0.0),
}


@cache
def batches(bench):
    """All that training reads."""
    return list(_batches(bench))


def profile_without(bench, name):
    """Trained without a collection or a family of runs, and kept in the cache folder."""
    path = bench.cache / f"without-{name}.json"
    if not path.exists():
        path.write_bytes(train(batches(bench), name).to_json())
    return load_profile(path)


def _batches(bench):
    for name in TASKS:
        kinds = bench.found(name)
        # A small collection counts for less, but not in proportion: it is still one more domain.
        weight = (min(len(kinds["judged"]), TESTED) / TESTED) ** 0.5
        weight *= 1 if name in FIFTEEN else OTHER_TASKS
        typical = weight * (name in FIFTEEN)
        yield _batch(name, "judged", kinds["judged"], None, weight, typical)
        for kind, (role, quality, share, reference) in TRAFFIC.items():
            items = [i for i in kinds.get(kind, ()) if kind != "rare" or len(i.hits) <= 3]
            yield _batch(name, role, items, quality, weight * share, typical * reference)
        if name in FIFTEEN:
            ruined = ruinous_typos(kinds)
            yield _batch(name, "junk", ruined, 0.0, weight * RUINED * min(len(ruined) / 20, 1), 0)
            shaped = bench.shaped(name)
            yield _batch(name, "shaped", shaped["judged"], None, weight * SHAPES, 0)
            yield _batch(name, "junk", shaped["off_topic"], 0.0, weight * SHAPES, 0)
    for name, examples, qualities in bench.runs():
        family = "dl19" if name.startswith("dl19") else "robust"
        yield Batch(name, "run", examples, qualities, [family] * len(examples), RUNS)


def _batch(name, role, items, quality, weight, reference):
    qualities = [item.quality if quality is None else quality for item in items]
    examples, sources = [item.example for item in items], [item.search.source for item in items]
    return Batch(name, role, examples, qualities, sources, weight, reference)


def main():
    options = parser(__doc__)
    options.add_argument("-o", "--output", type=Path, default=BUILTIN)
    arguments = options.parse_args()
    profile = train(batches(Workbench(arguments)))
    # `benchmarks.vectors.models` trains these.
    profile.models.update({view: builtin_profile().models[view] for view in OPINIONS})
    arguments.output.write_bytes(profile.to_json())


if __name__ == "__main__":
    main()
