"""Many processes log to one file at full speed. Does every record read back whole?

python -m benchmarks.logs.writers [--processes 8] [--records 100000]
"""

import argparse
import json
import multiprocessing
import sys
import tempfile
import time
from pathlib import Path

from qpp_search.logs._log import Log, sinks_from
from tests.support.log_records import record


def write(path, writer, count):
    log, each = Log(sinks_from(path)), record()
    for number in range(count):
        each["query_id"] = f"{writer}-{number}"
        log.add(each)
    log.close()
    sys.exit(bool(log.dropped))


def run(path, processes, records):
    """The seconds that writing took. Raises if a record is lost, torn, repeated or out of order."""
    context = multiprocessing.get_context("spawn")
    writers = [context.Process(target=write, args=(path, n, records)) for n in range(processes)]
    start = time.perf_counter()
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    seconds = time.perf_counter() - start

    expected, seen = record(), [0] * processes
    with path.open("rb") as file:
        for line in file:
            found = json.loads(line)
            writer = int(found["query_id"].partition("-")[0])
            if found != {**expected, "query_id": f"{writer}-{seen[writer]}"}:
                raise RuntimeError(f"record {seen[writer]} of writer {writer} is lost or changed")
            seen[writer] += 1
    if seen != [records] * processes or any(writer.exitcode for writer in writers):
        raise RuntimeError(f"records were dropped; read back: {seen}")
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=8)
    parser.add_argument("--records", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        took = run(Path(folder, "log.jsonl"), options.processes, options.records)
    total = options.processes * options.records
    print(f"{total:,} records written in {took:.1f} s; all read back whole and in order")
