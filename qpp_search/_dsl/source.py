"""A document's `_source`: which paths a filter keeps, and the values at a path."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any


def matches(pattern: str, name: str) -> bool:
    """The engine's wildcards: only `*` is special."""
    if "*" not in pattern:
        return pattern == name
    return fnmatchcase(name, pattern.replace("[", "[[]").replace("?", "[?]"))


def as_list(value: Any) -> list[Any]:
    """The engine takes one value wherever it takes a list."""
    return value if isinstance(value, list) else [] if value is None else [value]


@dataclass(frozen=True)
class SourceFilter:
    """Which paths of `_source` a search returns, or an index keeps."""

    enabled: bool = True
    includes: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()

    @classmethod
    def read(cls, spec: Any) -> SourceFilter:
        """From `_source` in a search or a mapping."""
        if spec is None or isinstance(spec, bool):
            return cls(spec is not False)
        if not isinstance(spec, dict):
            spec = {"includes": spec}
        return cls(
            spec.get("enabled", True),
            tuple(map(str, as_list(spec.get("includes", spec.get("include"))))),
            tuple(map(str, as_list(spec.get("excludes", spec.get("exclude"))))),
        )

    def keeps(self, path: str) -> bool:
        """Whether the value at this dotted path passes."""
        if not (self.includes or self.excludes):
            return self.enabled
        included = not self.includes or _covers(self.includes, path)
        return self.enabled and included and not _covers(self.excludes, path)


def _covers(patterns: tuple[str, ...], path: str) -> bool:
    return any(matches(pattern, path) or matches(f"{pattern}.*", path) for pattern in patterns)


def values_at(node: Any, path: str) -> list[Any]:
    """All values at a dotted path, through objects, arrays and keys that hold dots."""
    if isinstance(node, list):
        return [value for item in node for value in values_at(item, path)]
    if not path:
        return [] if node is None else [node]
    if not isinstance(node, Mapping):
        return []
    found = values_at(node.get(path), "")
    dot = path.find(".")
    while dot != -1:
        found += values_at(node.get(path[:dot]), path[dot + 1 :])
        dot = path.find(".", dot + 1)
    return found


def texts_at(source: Mapping[str, Any], paths: tuple[str, ...]) -> tuple[str, ...]:
    """The values at `paths` as the text that the engine indexes."""
    if len(paths) == 1 and "." not in paths[0] and isinstance(text := source.get(paths[0]), str):
        return (text,)
    return tuple(
        str(value).lower() if isinstance(value, bool) else str(value)
        for path in paths
        for value in values_at(source, path)
    )
