"""How often `qpp-search compare` is right, over many changes to judged collections.

    python -m benchmarks.gate DATA --url http://localhost:9200 --cache DIR

DATA holds the collections in BEIR layout. Every verdict comes from `record` and `compare`, on a
real engine; for fewer queries and for judgments, their rule is applied again to what they found.
Results are kept in the cache folder, a file for each task: delete one to rerun it.
"""

import argparse
import json
import math
import random
from dataclasses import replace
from functools import cache
from itertools import permutations
from pathlib import Path
from statistics import fmean

from opensearchpy import OpenSearch

from benchmarks.gate import tasks as gate_tasks
from benchmarks.gate.changes import setups
from benchmarks.gate.dense import semantic_setups
from benchmarks.gate.rates import HARMFUL, print_rates
from qpp_search.errors import InputError
from qpp_search.launcher._node import start_node
from qpp_search.launcher._versions import release
from qpp_search.regression import Baseline, compare, record
from qpp_search.regression._metric import Metric, measure, usable_judgments
from qpp_search.regression._rule import decide

MILD = 0.85  # of plain BM25's nDCG@10
PAIRS = 25  # of mild configurations, for each task
SIZES = (10, 20, 50)
JUDGED = {"A tenth": 0.1, "Half": 0.5, "All": 1}
DRAWS = 20
METRIC = "nDCG@10"


class Engine:
    """Asks the engine each search once, and puts stand-ins in the place of vector queries."""

    def __init__(self, client, stand_ins):
        self.client, self.stand_ins, self.replies = client, stand_ins, {}

    def search(self, *, body, **options):
        body = {**body, "query": self.stand_ins.get(str(body["query"]), body["query"])}
        key = str((body, options))
        if key not in self.replies:
            self.replies[key] = self.client.search(body=body, **options)
        return self.replies[key]


def with_fewer_queries(changes, by_meaning):
    """How often the verdict is `worse` on a random draw of the queries, for each size."""
    rng = random.Random(0)
    return {
        size: _worse(decide(rng.sample(changes, size), by_meaning, None) for _ in range(DRAWS))
        for size in SIZES
        if size <= len(changes)
    }


def with_judgments(changes, by_meaning, metric):
    """How often it is `worse` on all queries, when a random share of them is judged."""
    rng = random.Random(0)

    def part(share):
        drawn = rng.sample(sorted(metric.before), math.ceil(share * len(metric.before)))
        sides = ({key: side[key] for key in drawn} for side in (metric.before, metric.after))
        return Metric(metric.name, *sides)

    return {
        name: _worse(decide(changes, by_meaning, part(share)) for _ in range(DRAWS))
        for name, share in JUDGED.items()
    }


def _worse(decisions):
    return fmean(decision.verdict == "worse" for decision in decisions)


def run(client, task, folder):
    """One row for each comparison."""
    with setups(client, task) as found:
        semantic, stand_ins = semantic_setups(client, task, found["plain"].index, folder)
        found |= semantic
        engine = Engine(client, stand_ins)

        @cache
        def baseline(name):
            return record(engine, found[name].index, task.queries, found[name].template)

        def row(group, recorded, before, after):
            setup = found[after]
            result = compare(recorded, engine, setup.index, setup.template)
            by_meaning = any(query.by_meaning for query in result.changes)
            # Generated ids are not those of the judgments, so `compare` would refuse them.
            changes = [replace(query, new_ids=False) for query in result.changes]
            metric = measure(METRIC, changes, usable_judgments(recorded, task.judgments, METRIC))
            return {
                **{"task": task.name, "group": group, "before": before, "after": after},
                **{"kind": found[before if group == "undone" else after].kind},
                **{"verdict": result.verdict, "ndcg": metric.means[1], "effect": metric.change},
                "fewer": with_fewer_queries(changes, by_meaning),
                "judged": with_judgments(changes, by_meaning, metric),
            }

        rows = {
            name: row("from plain", baseline(s.base), s.base, name) for name, s in found.items()
        }
        plain = rows.pop("plain")["ndcg"]
        del rows["1% fewer"]
        rows["reindexed"]["effect"] = 0  # its generated ids are not those of the judgments
        yield from rows.values()
        yield row("from plain", baseline("1% fewer"), "1% fewer", "plain") | {"kind": "no effect"}
        earlier = Baseline.load(folder / f"{task.name}-old.json")
        yield row("from plain", earlier, "2.19", "plain") | {"kind": "no effect"}

        lexical = [name for name in rows if name not in semantic]
        lexical = [name for name in lexical if found[name].kind != "no effect"]
        for name in lexical:
            if rows[name]["effect"] <= HARMFUL:
                try:
                    yield row("undone", baseline(name), name, found[name].base)
                except InputError as error:  # no hits, or no relevant ones
                    print(f"{task.name}: no baseline of {name!r}: {error}")
        pairs = list(permutations([n for n in lexical if rows[n]["ndcg"] >= MILD * plain], 2))
        for before, after in random.Random(task.name).sample(pairs, min(PAIRS, len(pairs))):
            yield row("mild", baseline(before), before, after)


def record_on_old_engine(tasks, folder):
    """Start OpenSearch 2.19 for as long as it takes to record a baseline of each task."""
    with start_node(release("2.19")) as node:
        client = OpenSearch(node.url, timeout=300)
        for task in tasks:
            with setups(client, task, plain_only=True) as found:
                plain = found["plain"]
                recorded = record(client, plain.index, task.queries, plain.template)
            recorded.save(folder / f"{task.name}-old.json")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--url", default="http://localhost:9200")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--design", action="store_true", help="the tasks that set the limits")
    parser.add_argument("--small", action="store_true", help="40 documents and 15 queries of each")
    parser.add_argument("--tasks", nargs="+")
    options = parser.parse_args()
    client = OpenSearch(options.url, timeout=300)
    options.cache.mkdir(parents=True, exist_ok=True)
    names = options.tasks or (gate_tasks.DESIGN if options.design else gate_tasks.REPORTED)
    names = [gate_tasks.SMALL * options.small + name for name in names]
    paths = {name: options.cache / f"{name}.json" for name in names}
    tasks = [gate_tasks.load(options.data, name) for name in names if not paths[name].exists()]
    if new := [task for task in tasks if not (options.cache / f"{task.name}-old.json").exists()]:
        record_on_old_engine(new, options.cache)
    for task in tasks:
        paths[task.name].write_text(json.dumps(list(run(client, task, options.cache))))
    print_rates([row for path in paths.values() for row in json.loads(path.read_text())])


if __name__ == "__main__":
    main()
