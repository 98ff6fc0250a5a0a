"""The manual's code blocks run and print what it shows, and it names what the code has."""

import doctest
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import uuid
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import pytest

from qpp_search._dsl.reasons import MESSAGES
from qpp_search._model.signals import EXPLANATIONS
from qpp_search._prediction import Prediction
from qpp_search._scoring.options import DEFAULTS
from qpp_search.inputs._collection import INDEX_PREFIX

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"] + [
    page.relative_to(ROOT).as_posix()
    for pattern in ("docs/*.md", "examples/*/README.md", "benchmarks/**/README.md")
    for page in sorted(ROOT.glob(pattern))
]
GUIDE = "docs/guide.md"  # it makes the index that the other pages search
MARKS = {"docs/frameworks.md": [pytest.mark.frameworks]}
EXAMPLE = "examples/help_center"
ENGLISH = {"type": "text", "analyzer": "english"}
PUBLIC_MODULES = (
    "qpp_search",
    "qpp_search.embeddings",
    "qpp_search.errors",
    "qpp_search.inputs.template",
    "qpp_search.launcher",
    "qpp_search.logs",
    "qpp_search.predictors",
    "qpp_search.predictors.definition",
    "qpp_search.regression",
    "qpp_search.reporting",
    "qpp_search.testing",
)

BLOCK = re.compile(
    r"^```(python|bash)\n((?:(?!```).*\n)*)```\n(?:\n```text\n((?:(?!```).*\n)*)```\n)?",
    re.MULTILINE,
)
INSTALL = re.compile(r'make (?P<target>\w+)(?: +#.*)?|pip install "\.\[(?P<extra>\w+)\]"')
END = "\0"  # of one block's output
# One process runs a page, so that its Python blocks share their names. The default deadline is
# lifted, since a busy machine would otherwise change what they print.
RUNNER = f"""
import json, subprocess, sys
import qpp_search

qpp_search.wrap.__kwdefaults__["deadline"] = None
names = {{"__name__": "__main__"}}
for language, code in json.loads(sys.argv[1]):
    if language == "bash":
        subprocess.run(["bash", "-euo", "pipefail", "-c", code], check=True)
    else:
        exec(code, names)
    print(end={END!r}, flush=True)
"""


class Block(NamedTuple):
    language: str
    code: str
    output: str  # empty if the page shows none

    @property
    def installs(self):
        """Whether it only installs or calls make, which .ci/run does for itself."""
        return self.language == "bash" and all(map(INSTALL.fullmatch, self.code.splitlines()))

    def accepts(self, printed):
        if self.language == "bash" and not self.output:
            return True
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        return doctest.OutputChecker().check_output(self.output, printed, flags)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks_of(page):
    return [Block(*found) for found in BLOCK.findall(read(page))]


def section(page, heading):
    return read(page).split(f"\n## {heading}\n")[1].split("\n## ")[0]


@pytest.fixture
def articles():
    return [json.loads(line) for line in read(f"{EXAMPLE}/articles.jsonl").splitlines()]


@pytest.fixture
def index(page, articles, client, make_index):
    """The name that stands for `docs`."""
    if page == GUIDE:
        name = INDEX_PREFIX + uuid.uuid4().hex[:12]
        yield name
        client.indices.delete(index=name, ignore=404)
    else:
        yield make_index(articles, {"properties": {"title": ENGLISH, "text": ENGLISH}})


@pytest.fixture
def folder(tmp_path, articles):
    """The files that the pages name. A title is a judged query, and its article is the answer."""
    (tmp_path / EXAMPLE).mkdir(parents=True)
    shutil.copy(ROOT / EXAMPLE / "articles.jsonl", tmp_path / EXAMPLE)
    shutil.copy(ROOT / EXAMPLE / "queries.txt", tmp_path)
    (tmp_path / "queries.tsv").write_text("".join(f"{a['_id']}\t{a['title']}\n" for a in articles))
    (tmp_path / "qrels.txt").write_text("".join(f"{a['_id']} 0 {a['_id']} 1\n" for a in articles))
    return tmp_path


@pytest.mark.parametrize(
    "page", [pytest.param(page, marks=MARKS.get(page, ())) for page in PAGES if blocks_of(page)]
)
@pytest.mark.slow
def test_the_code_blocks_run_and_print_what_is_shown(page, engine_url, index, folder):
    def local(code):
        code = re.sub(r'(?<=")docs(?=")|(?<=--index )docs\b', index, code)
        return code.replace("http://localhost:9200", engine_url)

    blocks = [block for block in blocks_of(page) if not block.installs]
    program = json.dumps([(block.language, local(block.code)) for block in blocks])
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "COLUMNS": "200",
        "QPP_SEARCH_URL": engine_url,
        "QPP_SEARCH_TEST_URL": engine_url,
        "QPP_SEARCH_TEST_ENGINE": "",
        "HAYSTACK_TELEMETRY_ENABLED": "False",
    }
    command = [sys.executable, "-c", RUNNER, program]
    ran = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "Traceback" not in ran.stderr
    *outputs, at_exit = ran.stdout.split(END)
    assert not at_exit
    for block, printed in zip(blocks, outputs, strict=True):
        assert block.accepts(printed), f"{block.code}\nprinted\n{printed}\nnot\n{block.output}"


@pytest.mark.parametrize("page", PAGES)
def test_no_block_escapes_the_test(page):
    assert not re.search(r"^\s*(```|~~~)", BLOCK.sub("", read(page)), re.MULTILINE)
    extras = tomllib.loads(read("pyproject.toml"))["project"]["optional-dependencies"]
    for block in (block for block in blocks_of(page) if block.installs):
        assert not block.output
        for line in INSTALL.finditer(block.code):
            assert line["extra"] in extras or f"\n{line['target']}:" in read("Makefile")


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", [page for page in PAGES if page.startswith("benchmarks/")])
def test_benchmark_commands_name_a_script(page):
    for module in re.findall(r"python -m (benchmarks[\w.]*)", read(page)):
        path = ROOT.joinpath(*module.split("."))
        assert path.with_suffix(".py").exists() or (path / "__main__.py").exists(), module


@pytest.mark.parametrize(
    ("page", "heading", "names"),
    [
        ("docs/wrapper.md", "Options", DEFAULTS),
        ("docs/wrapper.md", "The block", Prediction.__annotations__),
        ("docs/difficulty.md", "Signals", EXPLANATIONS),
    ],
    ids=["options", "keys", "signals"],
)
def test_each_name_has_a_row(page, heading, names):
    assert set(re.findall(r"^\| `(\w+)` \|", section(page, heading), re.MULTILINE)) == set(names)


def test_reasons_are_listed_in_order_of_priority():
    cells = re.findall(r"\| (`.*`) \|$", section("docs/wrapper.md", "Reasons"), re.MULTILINE)
    assert re.findall(r"`(\w+)`", " ".join(cells)) == list(MESSAGES)


@pytest.mark.parametrize("name", PUBLIC_MODULES)
def test_every_export_is_in_the_reference(name):
    module = import_module(name)
    defined = [
        key for key, value in vars(module).items() if getattr(value, "__module__", 0) == name
    ]
    text = section("docs/api.md", name)
    if name == "qpp_search":
        text += section("docs/api.md", "qpp_search.errors")
    for export in getattr(module, "__all__", [key for key in defined if key[0] != "_"]):
        assert getattr(module, export)
        assert re.search(rf"`{export}[`(]", text), export
