"""A real corpus that every Python has: the docstrings of the standard library."""

import ast
import sys
import sysconfig
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

MAPPINGS = {
    "properties": {
        "title": {"type": "text", "analyzer": "english"},
        "text": {"type": "text", "analyzer": "english"},
    }
}
MIN_WORDS = 12
# Applications and generated tables, which no one looks up in the library's manual.
LEFT_OUT = {"encodings", "idlelib", "lib2to3", "pydoc_data", "test", "tests", "turtledemo"}

Definition = ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


def stdlib_documents(modules: Iterable[str] | None = None) -> list[dict[str, str]]:
    """One document (`_id`, `title`, `text`) for each public docstring, sorted by `_id`.

    The id is the dotted name, such as `shutil.copytree`. `modules` names the top-level modules
    to read; the default is all. Their source is parsed and never imported.
    """
    root = Path(sysconfig.get_path("stdlib"))
    texts: dict[str, str] = {}
    for module in sorted(set(sys.stdlib_module_names if modules is None else modules)):
        for path in [*root.glob(f"{module}.py"), *sorted(root.glob(f"{module}/**/*.py"))]:
            parts = [p for p in path.relative_to(root).with_suffix("").parts if p != "__init__"]
            if LEFT_OUT.isdisjoint(parts) and all(map(_is_public, parts)):
                texts.update(_docstrings(".".join(parts), _parse(path)))
    return [
        {"_id": name, "title": name.replace(".", " ").replace("_", " "), "text": text}
        for name, text in sorted(texts.items())
    ]


def _parse(path: Path) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # Old escape sequences are not our concern.
        return ast.parse(path.read_bytes())


def _docstrings(name: str, node: ast.Module | Definition) -> Iterator[tuple[str, str]]:
    words = (ast.get_docstring(node) or "").split()
    if len(words) >= MIN_WORDS:
        yield name, " ".join(words)
    if isinstance(node, ast.Module | ast.ClassDef):
        for child in node.body:
            if isinstance(child, Definition) and _is_public(child.name):
                yield from _docstrings(f"{name}.{child.name}", child)


def _is_public(name: str) -> bool:
    return not name.startswith("_")
