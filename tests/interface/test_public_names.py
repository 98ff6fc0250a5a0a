"""What a program, an editor and a type checker see of the package."""

import ast
import inspect
import re
from collections import Counter
from importlib.metadata import version
from pathlib import Path

import pytest

import qpp_search
from qpp_search._scoring.options import DEFAULTS

PACKAGE = Path(qpp_search.__file__).parent
PROGRAM = """
import qpp_search
from opensearchpy import OpenSearch, Transport

client: OpenSearch = qpp_search.wrap(OpenSearch(), log="searches.jsonl", deadline=None)
hard: bool | None = qpp_search.prediction(client.search())["hard"]
qpp_search.transport_class(Transport, mode="background")
qpp_search.wrapp  # wrong
qpp_search.wrap(client, dead_line=1)  # wrong
qpp_search.transport_class(Transport, mode="later")  # wrong
qpp_search.prediction(client.search())["dificulty"]  # wrong
"""


def test_a_type_checker_finds_misspelt_names_and_nothing_else(tmp_path, monkeypatch):
    mypy = pytest.importorskip("mypy.api")
    monkeypatch.chdir(PACKAGE.parent)
    (program := tmp_path / "program.py").write_text(PROGRAM)
    found = set(map(int, re.findall(r"program.py:(\d+): error", mypy.run([str(program)])[0])))
    assert found == {n for n, line in enumerate(PROGRAM.split("\n"), 1) if "# wrong" in line}


def test_wrap_spells_out_and_describes_each_keyword():
    parameters = inspect.signature(qpp_search.wrap).parameters.values()
    assert {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY} == DEFAULTS
    assert [name for name in DEFAULTS if f" {name}: " not in qpp_search.wrap.__doc__] == []


def test_the_version_is_the_installed_one():
    assert qpp_search.__version__ == version("qpp-search")


def test_only_documented_modules_look_public():
    paths = (path.relative_to(PACKAGE).with_suffix("") for path in PACKAGE.rglob("*.py"))
    modules = {".".join(path.parts).removesuffix(".__init__") for path in paths}
    assert {name for name in modules if not re.search(r"(^|\.)_", name)} == {
        *("embeddings", "errors", "inputs", "inputs.template", "launcher", "logs", "predictors"),
        *("predictors.definition", "regression", "reporting", "testing", "testing.plugin"),
    }


def test_no_two_classes_share_a_name():
    nodes = (node for path in PACKAGE.rglob("*.py") for node in ast.parse(path.read_bytes()).body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
