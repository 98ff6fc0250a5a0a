"""Reads the variables of a mustache template, to tell which one takes a query's text."""

import re
from dataclasses import dataclass

# Every command sets the page itself. These values only keep `"size": {{size}}` valid JSON.
PAGING = {"from": 0, "size": 10}

_USUAL_NAMES = {
    *("q", "query", "querystring", "querytext", "text", "keywords"),
    *("search", "searchterm", "searchtext"),
}
_TAG = re.compile(r"\{\{\s*([#^/&]?)\s*(\w[\w.-]*)[^{}]*\}\}")
# The engine's functions look like sections. These two hold a variable's bare name.
_CALL = re.compile(r"\{\{#(?:toJson|join)\b[^{}]*\}\}([^{}]*)\{\{/[^{}]*\}\}", re.IGNORECASE)


@dataclass(frozen=True)
class Variables:
    """The names whose values a template writes out, in order."""

    names: list[str]
    required: list[str]  # those with no default, and outside any section

    @classmethod
    def of(cls, source: str) -> Variables:
        """Finds them without judging the syntax, which the engine does when it renders."""
        names: dict[str, bool] = {}
        defaults, depth = set(), 0
        for kind, name in _TAG.findall(_CALL.sub(r"{{\1}}", source)):
            if kind in ("", "&"):
                names[name] = names.get(name, False) or not depth
            elif name != "url":  # a function, whose content is always written
                depth += -1 if kind == "/" else 1
                if kind == "^":
                    defaults.add(name)
        return cls(list(names), [name for name in names if names[name] and name not in defaults])

    def for_text(self) -> str | None:
        """The one that takes the text, if that can be told."""
        required = [name for name in self.required if name not in PAGING]
        for candidates in (required, _usual(required), _usual(self.names)):
            if len(candidates) == 1:
                return candidates[0]
        return None


def _usual(names: list[str]) -> list[str]:
    return [name for name in names if re.sub("[_-]", "", name).lower() in _USUAL_NAMES]
