"""What `fixes=True` adds to a search that is new to the wrapper, under the default deadline."""

import time
from collections import defaultdict
from statistics import fmean, median

from opensearchpy import OpenSearch

import qpp_search
from benchmarks.accuracy.data import parser
from benchmarks.fixes.collection import REPORTED, Task
from benchmarks.fixes.typos import mistyped

WARM_UP = 60  # queries


def rows(client, task):
    texts = [*dict.fromkeys(task.queries.values())]
    kinds = {"clean": texts[WARM_UP::2]}
    kinds["mistyped"] = [
        *filter(None, (mistyped(t, task.draw, task.common) for t in texts[WARM_UP + 1 :: 2]))
    ]
    with (
        task.indexed(client) as index,
        qpp_search.wrap(client) as without,
        qpp_search.wrap(client, fixes=True) as fixing,
    ):
        seconds, blocks = defaultdict(list), defaultdict(list)
        for kind, some in {"warm-up": texts[:WARM_UP], **kinds}.items():
            for number, text in enumerate(some):
                for wrapped in (without, fixing)[:: 1 if number % 2 else -1]:
                    started = time.perf_counter()
                    response = wrapped.search(
                        index=index, body={"query": {"match": {"text": text}}}
                    )
                    seconds[kind, wrapped].append(time.perf_counter() - started)
                    blocks[kind, wrapped].append(response["qpp"])
    for kind in kinds:
        before, after = (median(seconds[kind, each]) * 1000 for each in (without, fixing))
        in_time = fmean(block["status"] == "ok" for block in blocks[kind, fixing])
        cells = f"{before:.0f} ms | {after:.0f} ms | {after / before:.1f} | {in_time:.0%}"
        print(f"| {task.setting} | {kind} | {cells} |", flush=True)


if __name__ == "__main__":
    arguments = parser(__doc__).parse_args()
    print("| Collection | Queries | Without fixes | With | Ratio | In time |")
    with OpenSearch(arguments.url, timeout=120) as engine:
        for setting in (REPORTED[0], REPORTED[3]):
            rows(engine, Task(arguments.data, setting, 400))
