"""The time and memory of `report` on a large made-up log, with and without its clicks."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.log_records import traffic, write_log


def with_clicks(records, events):
    """Gives each record an id, and writes a UBI event for every third."""
    for number, record in enumerate(records):
        name = f"{number * 2654435761 % 2**32:036x}"
        if not number % 3:
            place = {"object": {"object_id": "doc-1"}, "position": {"ordinal": 2}}
            event = {"action_name": "click", "query_id": name, "event_attributes": place}
            events.write(json.dumps(event) + "\n")
        yield record | {"query_id": name}


def cost(*words):
    command = [sys.executable, "-m", "qpp_search", "report", *words, "--json"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert not status
    return f"{usage.ru_utime + usage.ru_stime:.0f} s | {usage.ru_maxrss / 1024:.0f} MiB"


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("sizes", type=int, nargs="+", help="numbers of searches")
    sizes = options.parse_args().sizes
    print("| Searches | CPU time | Memory | CPU time with clicks | Memory with clicks |")
    print("|---|---|---|---|---|")
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            log, clicks = Path(folder, "log.jsonl"), Path(folder, "events.jsonl")
            with clicks.open("w") as events:
                write_log(log, with_clicks(traffic(size, distinct=size // 10), events))
            print(f"| {size:,} | {cost(log)} | {cost(log, '--clicks', clicks)} |", flush=True)


if __name__ == "__main__":
    main()
