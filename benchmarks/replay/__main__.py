"""The time and memory that `replay` takes on a large UBI log.

python -m benchmarks.replay COLLECTION [--searches 1000000] [--texts 50000] [--url URL]
"""

import argparse
import json
import random
import tempfile
import uuid
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

from opensearchpy import OpenSearch

from benchmarks.logs.report import REPORT, measure
from qpp_search.inputs._collection import FIELD, read_collection, temporary_index
from qpp_search.launcher import start_node

START = datetime(2025, 1, 1, tzinfo=UTC)


def distinct_texts(collection, count, rng):
    """The first two to six words of titles."""
    titles = (record["title"].split() for record in collection.records())
    texts = {" ".join(words[: rng.randint(2, 6)]) for words in titles if words}
    if len(texts) < count:
        raise SystemExit(f"The collection gives only {len(texts):,} texts; lower --texts.")
    return rng.sample(sorted(texts), count)


def write_ubi(path, texts, count, ids, rng):
    """Each text is asked once. For the rest, that of rank r is asked in proportion to 1 / r."""
    weights = [1 / rank for rank in range(1, len(texts) + 1)]
    asked = texts + rng.choices(texts, weights, k=count - len(texts))
    rng.shuffle(asked)
    with path.open("w", encoding="utf-8") as file:
        for number, text in enumerate(asked):
            record = {
                "timestamp": (START + timedelta(seconds=5 * number)).isoformat(),
                "query_id": str(uuid.UUID(int=rng.getrandbits(128))),
                "client_id": f"visitor-{rng.randrange(100_000)}",
                "application": "site",
                "user_query": text,
                "query": json.dumps({"query": {"match": {FIELD: text}}}),
                "query_response_hit_ids": rng.choices(ids, k=10),
            }
            file.write(json.dumps(record) + "\n")


def engine_seconds(client):
    nodes = client.nodes.stats(metric="process")["nodes"].values()
    return sum(node["process"]["cpu"]["total_in_millis"] for node in nodes) / 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection", type=read_collection)
    parser.add_argument("--searches", type=int, default=1_000_000)
    parser.add_argument("--texts", type=int, default=50_000)
    parser.add_argument("--url", help="An engine that is running. By default one is started.")
    options, rng = parser.parse_args(), random.Random(0)
    texts = distinct_texts(options.collection, options.texts, rng)
    ids = [record["_id"] for record in options.collection.records()]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        source, log = folder / "ubi.jsonl", folder / "searches.jsonl"
        write_ubi(source, texts, options.searches, ids, rng)
        url = options.url or stack.enter_context(start_node(jvm_options=["-Xms2g", "-Xmx2g"])).url
        client = stack.enter_context(OpenSearch(url, timeout=300))
        index = stack.enter_context(temporary_index(client, options.collection.documents()))
        before = engine_seconds(client)
        target = "--url", url, "--index", index, "--field", FIELD
        seconds, cpu, memory = measure(REPORT, "replay", source, *target, "-o", log)
        engine = engine_seconds(client) - before
        with log.open("rb") as lines:
            scored = sum(b'"status":"ok"' in line for line in lines)
        print(
            f"{options.searches:,} searches ({source.stat().st_size / 1e6:.0f} MB), "
            f"{len(texts):,} texts, {len(ids):,} documents: {seconds:.0f} s, "
            f"{memory:.0f} MB of memory; CPU {cpu:.0f} s, and {engine:.0f} s in the engine; "
            f"a log of {log.stat().st_size / 1e6:.0f} MB with {scored:,} records that are ok"
        )


if __name__ == "__main__":
    main()
