import json

import pytest

from tests.support.command_line import run
from tests.support.log_records import write_log


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def report(folder):
    return lambda records, *options: run(
        "report", write_log(folder / "log.jsonl", records), *options
    )


@pytest.fixture
def figures(report):
    return lambda records, *options: json.loads(report(records, "--json", *options).stdout)
