import os
import subprocess
import sys

import pytest

from qpp_search import InputError
from qpp_search._cli.main import COMMANDS
from qpp_search._runtime.files import atomic_output
from qpp_search._runtime.terminal import columns, plain
from tests.support.command_line import run


@pytest.mark.parametrize("command", COMMANDS)
def test_each_commands_help_has_an_example(command):
    assert command in run("--help").stdout
    assert f"  qpp-search {command}" in run(command, "--help").stdout


def test_help_loads_no_heavy_library():
    words = [sys.executable, "-X", "importtime", "-m", "qpp_search", "--help"]
    log = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "opensearchpy", "rich", "sklearn", "matplotlib", "jinja2"}


def test_an_output_file_is_replaced_whole_or_not_at_all(tmp_path):
    path, link = tmp_path / "out.json", tmp_path / "link.json"
    path.write_text("old")
    path.chmod(0o660)
    link.symlink_to(path)
    with pytest.raises(KeyboardInterrupt), atomic_output(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    with atomic_output(link) as draft:
        draft.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o660)
    assert set(tmp_path.iterdir()) == {path, link}


@pytest.mark.parametrize(("name", "cause"), [("", "is a folder"), ("no/out", "cannot be written")])
def test_an_unwritable_path_fails_before_the_work(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause), atomic_output(tmp_path / name):
        pytest.fail("the work was started")


def test_a_read_only_file_is_not_replaced(tmp_path, monkeypatch):
    path = tmp_path / "out.json"
    path.write_text("old")
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write to any file
    with pytest.raises(InputError, match="read-only"), atomic_output(path):
        pytest.fail("the work was started")


def test_other_scripts_keep_their_spelling_and_their_columns():
    assert plain("می\u200cروم\x1b\u202e") == "می\u200cروم  "
    assert columns([("東京", 1), ("abc", 22)], right=[1]) == ["東京   1", "abc   22"]
