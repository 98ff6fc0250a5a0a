"""How `baseline` and `compare` are told what to search with: a body, or the application itself."""

import json
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from qpp_search._cli.cluster import SearchTarget
from qpp_search._cli.options import Command, search_options
from qpp_search.errors import OptionError

if TYPE_CHECKING:
    from opensearchpy import OpenSearch

    from qpp_search.regression._asking import GateSearch


@dataclass(frozen=True, repr=False)  # a header may be a secret
class GateTarget:
    """The index, and the search on it."""

    engine: SearchTarget
    endpoint: str | None
    ids: str | None
    post: str | None
    header: tuple[str, ...]

    def search(self, client: OpenSearch, timeout: float) -> GateSearch:
        """What `record` and `compare` take."""
        from qpp_search.regression import Endpoint

        if not self.endpoint:
            if self.ids or self.post or self.header:
                raise OptionError("--ids, --post and --header need --endpoint.")
            return self.engine.template(client)
        if self.engine.fields or self.engine.template_file:
            raise OptionError("give only one of --field, --template and --endpoint.")
        if not self.ids:
            raise OptionError("--endpoint needs --ids, a JMESPath such as 'results[].id'.")
        return Endpoint(
            self.endpoint, self.ids, body=self._body(), headers=self._headers(), timeout=timeout
        )

    def _body(self) -> Any:
        try:
            return json.loads(self.post) if self.post else None
        except ValueError, RecursionError:
            raise OptionError("""--post must be JSON, such as '{"q": "{{query}}"}'.""") from None

    def _headers(self) -> dict[str, str]:
        parts = [each.partition(":") for each in self.header]
        if not all(name.strip() and colon for name, colon, _ in parts):
            raise OptionError("--header must look like 'Name: value'.")
        return {name.strip(): value.strip() for name, _, value in parts}


def gate_options(command: Command) -> Command:
    """Adds the options of `search_options` and those of an endpoint, as the argument `target`."""

    @search_options()
    @click.option(
        "--endpoint",
        metavar="URL",
        help="Your application's search, with {{query}} where the text goes.",
    )
    @click.option("--ids", metavar="JMESPATH", help="Where its reply has the documents' ids.")
    @click.option("--post", metavar="JSON", help="A body to send it, which may hold {{query}}.")
    @click.option(
        "--header", multiple=True, metavar="'NAME: VALUE'", help="To send it. Repeatable."
    )
    @wraps(command)
    def grouped(target: SearchTarget, **arguments: Any) -> Any:
        own = [arguments.pop(name) for name in ("endpoint", "ids", "post", "header")]
        return command(target=GateTarget(target, *own), **arguments)

    decorated: Command = grouped
    return decorated
