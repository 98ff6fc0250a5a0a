"""The library's writers, like the commands, leave an earlier file whole when the disk fills."""

import errno
from pathlib import Path

import pytest

from qpp_search.regression import Baseline
from qpp_search.reporting import write_report

TESTS = Path(__file__).parents[1]
WRITERS = {
    "baseline": lambda path: Baseline.load(TESTS / "regression/baseline-1.json").save(path),
    "report": lambda path: write_report([TESTS / "logs/format-1.jsonl"], path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_failed_write_leaves_the_earlier_file(name, tmp_path, monkeypatch):
    def fill_disk(self, *_, **__):
        self.open("w").close()
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "out"
    path.write_text("earlier")
    monkeypatch.setattr(Path, "write_bytes", fill_disk)
    monkeypatch.setattr(Path, "write_text", fill_disk)
    with pytest.raises(OSError, match="No space"):
        WRITERS[name](path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
