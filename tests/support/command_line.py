"""Runs `qpp-search` in this process."""

import json
import os

from click.testing import CliRunner

from qpp_search._cli.main import main


def run(*words, **variables):
    cleared = dict.fromkeys(name for name in os.environ if name.startswith("QPP_SEARCH_"))
    return CliRunner().invoke(main, list(map(str, words)), env=cleared | variables)


def printed_json(*words, **variables):
    result = run(*words, "--json", **variables)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def refusal(*words, **variables):
    """The one line with which the command fails."""
    result = run(*words, **variables)
    assert (result.exit_code, result.stdout) == (2, ""), result.output
    lines = [
        line
        for line in result.stderr.splitlines()
        if not line.startswith(("Indexing", "Searching"))
    ]
    assert len(lines) == 1, result.stderr
    return lines[0]
