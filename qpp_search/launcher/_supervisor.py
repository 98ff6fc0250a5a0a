"""Runs a command that cannot outlive us, even if we are killed with SIGKILL.

This file is also the script of a small process that stands between us and the command. When we
go, it kills the command and deletes its folder. It must import only the standard library.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

POLL_SECONDS = 0.05


@contextmanager
def supervised(
    command: Sequence[str],
    folder: Path,
    *,
    account: tuple[int, int] | None = None,
    env: dict[str, str] | None = None,
    **popen_options: Any,
) -> Iterator[subprocess.Popen[bytes]]:
    """Run `command`, as the (uid, gid) `account` if given, and delete `folder` when it ends.

    Yields the supervising process. It exits when the command does, and kills it when terminated.
    """
    options: dict[str, Any] = {"env": env}
    if account:
        options |= {"user": account[0], "group": account[1], "extra_groups": []}
    job = {"command": command, "options": options, "folder": str(folder), "owner": os.getpid()}
    # In its own session, so that a signal to our whole process group leaves it to clean up.
    with subprocess.Popen(
        [sys.executable, "-I", __file__, json.dumps(job)],
        stdin=subprocess.DEVNULL,
        start_new_session=True,
        **popen_options,
    ) as supervisor:
        try:
            yield supervisor
        finally:
            supervisor.terminate()
            supervisor.wait()


def _supervise(command: list[str], options: dict[str, Any], folder: str, owner: int) -> int:
    signals = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.append(received))
    try:
        child = subprocess.Popen(command, process_group=0, **options)
        while not signals and os.getppid() == owner and child.poll() is None:
            time.sleep(POLL_SECONDS)
        # The data is thrown away, so there is nothing to shut down gently for.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        return child.wait()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.exit(_supervise(**json.loads(sys.argv[1])))
