"""Every code block of the manual runs, and the manual names what the code has."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from opensearchpy import OpenSearch

import qpp_search
from qpp_search._demo.corpus import MAPPINGS, stdlib_documents
from qpp_search._dsl.reasons import MESSAGES
from qpp_search._scoring.options import DEFAULTS
from qpp_search.testing._index import throwaway_index

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|bash)\n(.*?)^```", re.MULTILINE | re.DOTALL)
INSTALLS = ("make ", "pip install")  # .ci/run runs these
FRAMEWORKS = ("haystack_integrations", "langchain_community", "sentence_transformers")
# One process runs a page, so that its Python blocks share their names.
RUNNER = """
import subprocess
for language, code in {blocks!r}:
    if language == "bash":
        subprocess.run(["bash", "-euo", "pipefail", "-c", code], check=True)
    else:
        exec(code)
"""


@pytest.fixture(scope="module")
def corpus(engine_url):
    documents = stdlib_documents()
    with OpenSearch(engine_url) as client, throwaway_index(client, documents, MAPPINGS) as index:
        yield index, documents


def write_inputs(folder, documents):
    """The opening words of a document are a query, and that document is its answer."""
    chosen = documents[:: len(documents) // 120]
    texts = [" ".join(re.findall(r"[a-z]+", each["text"].lower())[:4]) for each in chosen]
    (folder / "queries.txt").write_text("".join(f"{text}\n" for text in texts))
    (folder / "queries.tsv").write_text("".join(f"q{n}\t{t}\n" for n, t in enumerate(texts)))
    (folder / "qrels.txt").write_text(
        "".join(f"q{n} 0 {d['_id']} 1\n" for n, d in enumerate(chosen))
    )


def runnable(code):
    needed = [name for name in FRAMEWORKS if name in code]
    needed += ["sentence_transformers"] * ("cross-encoder/" in code)
    return not code.startswith(INSTALLS) and all(map(find_spec, needed))


def cases():
    for page in PAGES:
        if blocks := BLOCK.findall(page.read_text()):
            uses_model = any("cross-encoder/" in code for _, code in blocks)
            yield pytest.param(blocks, id=page.name, marks=[pytest.mark.semantic] * uses_model)


@pytest.mark.parametrize("blocks", list(cases()))
def test_the_code_blocks_run(engine_url, corpus, tmp_path, blocks):
    index, documents = corpus
    write_inputs(tmp_path, documents)
    local = [
        (language, re.sub(r'(?<=")docs(?=")|(?<=--index )docs\b', index, code))
        for language, code in blocks
        if runnable(code)
    ]
    program = RUNNER.format(blocks=local).replace("http://localhost:9200", engine_url)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "QPP_SEARCH_URL": engine_url,
        "QPP_SEARCH_TEST_URL": engine_url,
        "QPP_SEARCH_TEST_ENGINE": "",
        "HAYSTACK_TELEMETRY_ENABLED": "False",
    }
    command = [sys.executable, "-c", program]
    ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "Traceback" not in ran.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_option_reason_and_export_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    for name in (*DEFAULTS, *MESSAGES):
        assert f"`{name}`" in (ROOT / "docs/wrapper.md").read_text()
    for name in qpp_search.__all__:
        assert name in manual
        assert getattr(qpp_search, name)
