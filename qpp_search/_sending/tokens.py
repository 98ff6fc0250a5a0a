"""opensearch-py's `http_auth` may be a function, and may give each caller other credentials."""

import inspect
from collections.abc import Callable
from typing import Any

import requests

from qpp_search._dsl.call import as_param


class Tokens:
    """Asks such a function in the caller's own thread or task, so that we know who is searching.

    A function that signs each request, or answers a challenge, is left to our connections.
    """

    def __init__(self, auth: Callable[..., Any]) -> None:
        self._auth = auth
        self._required: int | None = None
        self.lent: bool | None = None  # whether our requests carry its headers; None until asked

    def headers(self) -> dict[str, str]:
        """The caller's, or none if the function signs each request."""
        if self.lent is None:
            try:
                first = self._ask("a")
            except Exception:
                first = None
            self.lent = first is not None and first == self._ask("b")
        return (self._ask("a") or {}) if self.lent else {}

    def _ask(self, path: str) -> dict[str, str] | None:
        if self._required is None:
            parameters = inspect.signature(self._auth).parameters.values()
            self._required = sum(each.default is each.empty for each in parameters)
        url = f"http://localhost/{path}"  # nothing is sent to it
        if self._required == 1:  # an authenticator for `requests`
            request = requests.Request("GET", url, auth=self._auth).prepare()
            headers = None if any(request.hooks.values()) else request.headers
        else:
            headers = self._auth("GET", url, *[None] * (self._required - 2))
        return (
            None
            if headers is None
            else {name.lower(): as_param(value) for name, value in headers.items()}
        )
