"""How a query's text becomes a search body."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from qpp_search.errors import InputError
from qpp_search.inputs._placeholders import PLACEHOLDER, PROBE, filled, placeholder_clauses
from qpp_search.inputs._rendering import is_template_request, render, title
from qpp_search.inputs._text import File, json_error, read_lines

if TYPE_CHECKING:
    from qpp_search._dsl.clause import Clause
    from qpp_search._dsl.search import Search

MAX_TEMPLATE = 1_000_000  # characters

_VARIABLE = re.compile(r"\{\{[#^]?\s*[\w.]+\s*\}\}")


@dataclass(frozen=True)
class Template:
    """A search body, or a `_search/template` request, with a place for the query's text."""

    source: dict[str, Any]  # plain JSON, with placeholders
    fields: tuple[str, ...] = ()  # without boosts; empty for a template from a file

    @classmethod
    def for_fields(cls, fields: Sequence[str]) -> Template:
        """`match` on one field, `multi_match` on several or on `title^2` or `title*`."""
        query: dict[str, Any] = {"multi_match": {"query": "{{query}}", "fields": list(fields)}}
        if len(fields) == 1 and not set(fields[0]) & set("^*"):
            query = {"match": {fields[0]: "{{query}}"}}
        return cls({"query": query}, tuple(field.partition("^")[0] for field in fields))

    @classmethod
    def read(cls, path: File) -> Template:
        """From a JSON file that has `{{query}}` where the text goes."""
        lines = list(read_lines(path, MAX_TEMPLATE))
        # Dev Tools puts `GET /index/_search` above the body.
        start = next((at for at, line in enumerate(lines) if line.lstrip()[:1] in ("{", "[")), 0)
        text = "\n".join(lines[start:])
        try:
            source = json.loads(text)
            if isinstance(source, dict) and isinstance(source.get("query"), str):
                source = json.loads(source["query"])  # a Workbench search configuration
        except (ValueError, RecursionError) as error:
            if re.search(rf":\s*(?:{PLACEHOLDER.pattern})\s*[,}}]", text):
                raise InputError(
                    f'{path}: put the placeholder in quotes: "{{{{query}}}}".'
                ) from None
            raise json_error(error, path, start + 1) from None
        if not isinstance(source, dict):
            raise InputError(f"{path} must hold a search body, which is a JSON object.")
        if is_template_request(source):
            return cls(source)  # checked when it is rendered
        if len(source) == 1 and not source.keys() & {"query", "knn", "retriever"}:
            source = {"query": source}
        _check(source, str(path), 'it has no placeholder; put "{{query}}" where the text goes')
        return cls(source)

    def rendered(self, client: Any) -> Template:
        """The search that a `_search/template` request makes now. Any other template is itself."""
        if not is_template_request(self.source):
            return self
        name = title(self.source)
        missing = 'params has no placeholder; give "{{query}}" to the parameter that takes the text'
        _check({"params": self.source.get("params")}, name, missing)
        # The placeholder passes through the engine, so that no query's text ever has to.
        source = render(client, self.source)
        _check(source, name, "the parameter with the placeholder fills no value of the search")
        return Template(source)

    def body(self, text: str, size: int = 10) -> dict[str, Any]:
        """A new body that asks for the first `size` hits. The text is never read as syntax."""
        if is_template_request(self.source):
            raise InputError(f"{title(self.source)} needs the engine; call rendered(client) first.")
        body: dict[str, Any] = filled(self.source, text)
        body.pop("from", None)
        if body.get("stored_fields") in ("_none_", ["_none_"]):
            del body["stored_fields"]  # it would leave the hits without ids
        body["size"] = size
        return body

    def searched_fields(self) -> list[str]:
        """The fields that the text is matched against, or none if the body leaves that open."""
        if self.fields or self.source.keys() & {"runtime_mappings", "derived"}:
            return list(self.fields)
        named = [clause.fields for clause in self.typed_clauses()]
        return [name for fields in named for name in fields] if all(named) else []

    def typed_clauses(self) -> list[Clause]:
        """Those that seek the text."""
        clauses = placeholder_clauses(self.as_search().parsed.clauses)
        return [clause for clause in clauses if clause.may_be_typed]

    def as_search(self) -> Search:
        """What the wrapper makes of such a search."""
        from qpp_search._dsl.search import Search, SearchRequest

        body = json.dumps(self.body(PROBE), default=str).encode()
        return Search(SearchRequest("", {}, body, multi=False))


def _check(source: dict[str, Any], name: str, if_no_placeholder: str) -> None:
    try:
        if filled(source, "") == source:
            raise InputError(if_no_placeholder)
        if other := _VARIABLE.search(json.dumps(filled(source.get("query"), ""))):
            raise InputError(f"only {{{{query}}}} is filled in, so give {other[0]} a value")
    except InputError as error:
        raise InputError(f"{name}: {error}.") from None
