"""The report's time, memory and page size on a large log, beside json.loads on each line.

python -m benchmarks.logs.report [--records 1000000]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.log_records import traffic, write_log

PARSE = "import json, sys\nfor line in open(sys.argv[1], encoding='utf-8'): json.loads(line)"
REPORT = "from qpp_search._cli.main import main; main()"


def measure(code, *arguments):
    """Seconds on the clock and of CPU, and peak megabytes, of a new Python process."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{code!r} failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return (
        time.perf_counter() - start,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss * unit / 1e6,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    count = parser.parse_args().records
    for name, distinct in {"repeated queries": max(count // 10, 2), "all different": None}.items():
        with tempfile.TemporaryDirectory() as folder:
            log = write_log(Path(folder, "log.jsonl"), traffic(count, distinct))
            page = Path(folder, "report.html")
            parsing, parsing_cpu, _ = measure(PARSE, log)
            seconds, cpu, memory = measure(REPORT, "report", log, "-o", page)
            print(
                f"{name}: {count:,} records, {log.stat().st_size / 1e6:.0f} MB; "
                f"json.loads {parsing:.1f} s, report {seconds:.1f} s ({seconds / parsing:.2f}x; "
                f"CPU {cpu:.1f} s, {cpu / parsing_cpu:.2f}x), {memory:.0f} MB of memory, "
                f"page {page.stat().st_size / 1e6:.2f} MB"
            )
