"""An application's HTTP search, as a function from a text to the ids that it shows."""

import json
import re
import time
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlsplit

import jmespath
import requests
import urllib3

from qpp_search._responses import hits_in
from qpp_search.errors import InputError, OptionError
from qpp_search.inputs._placeholders import PLACEHOLDER, filled
from qpp_search.inputs._text import quoted

MAX_REPLY_BYTES = 64 * 2**20
_LOGIN = re.compile(r"\w+://[^/?#]*:.*@")


class Endpoint:
    """Give it to `record` or `compare` as the search.

    Args:
        url: The address, with `{{query}}` where the text goes, unless that is in `body`.
        ids: A JMESPath from the JSON reply to the list of ids, such as `results[].id`.
        body: JSON to POST, in which a string may hold `{{query}}`. Without it, the method is GET.
        headers: Those that the application needs, such as `Authorization`.
        timeout: The seconds that it may keep us waiting.
    """

    def __init__(
        self,
        url: str,
        ids: str,
        *,
        body: Any = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = 60.0,
    ) -> None:
        self._host = _host_of(url)
        if not PLACEHOLDER.search(url) and filled(body, "") == body:
            raise OptionError("the endpoint has no placeholder; put {{query}} in its URL or body.")
        try:
            self._ids = jmespath.compile(ids)
        except jmespath.exceptions.JMESPathError:
            raise OptionError(
                f"{quoted(ids)} is no JMESPath; write one like results[].id."
            ) from None
        self._url, self._body, self._timeout = url, body, timeout
        self._headers = {"accept": "application/json", **(headers or {})}
        self._session = requests.Session()
        if urlsplit(url).username is None:
            # Without this, requests sends the host's login from netrc, which may be the cluster's.
            self._session.auth = lambda request: request
        self._finds_list: set[bool] = set()  # whether the JMESPath did, for each reply

    def __call__(self, text: str) -> list[Mapping[str, Any]]:
        """Raises InputError if the application fails, since that is no verdict on its results."""
        reply = self._ask(text)
        try:
            found = self._ids.search(json.loads(reply))
        except jmespath.exceptions.JMESPathError:
            raise self._error(
                text, "gave a reply to which the JMESPath cannot be applied"
            ) from None
        except ValueError, RecursionError:
            raise self._error(text, "did not answer in JSON") from None
        if found is None:  # An application may leave the list out when it has nothing to show.
            self._finds_list.add(False)
            return []
        if not isinstance(found, list) or (hits := hits_in(found)) is None:
            raise self._error(text, f"has {quoted(found)} at that JMESPath, and no list of ids")
        self._finds_list.add(True)
        return hits

    def _check_path(self) -> None:
        finds_list, self._finds_list = self._finds_list, set()
        if finds_list == {False}:
            raise InputError(
                f"no reply of the endpoint at {self._host} has anything at the JMESPath "
                f"{quoted(self._ids.expression)}; check the path, and the application."
            )

    def _ask(self, text: str) -> bytearray:
        if not text.strip(".") and PLACEHOLDER.search(urlsplit(self._url).path):
            raise self._error(text, "cannot be asked, since the dots would name another path")
        url = PLACEHOLDER.sub(quote(text, safe="", errors="replace"), self._url)
        method, body = ("GET", None) if self._body is None else ("POST", filled(self._body, text))
        data, deadline = bytearray(), time.monotonic() + self._timeout
        try:
            # A redirect would take the headers to another address.
            with self._session.request(
                method,
                url,
                json=body,
                headers=self._headers,
                timeout=self._timeout,
                allow_redirects=False,
                stream=True,
            ) as reply:
                while part := reply.raw.read1(2**16, decode_content=True):
                    data += part
                    if len(data) > MAX_REPLY_BYTES:
                        raise self._error(text, "sent over 64 MB")
                    if time.monotonic() > deadline:
                        raise self._error(text, f"took over {self._timeout:g} s")
        except requests.exceptions.InvalidHeader, UnicodeError:
            raise OptionError("a header of the endpoint holds what no header can carry.") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise self._error(text, f"could not be read ({type(error).__name__})") from None
        if reply.is_redirect:
            raise self._error(text, "redirects; give the address that it leads to")
        if reply.status_code >= HTTPStatus.BAD_REQUEST:
            raise self._error(text, f"answered HTTP {reply.status_code}")
        return data

    def _error(self, text: str, problem: str) -> InputError:
        return InputError(f"for the query {quoted(text)}, the endpoint at {self._host} {problem}.")


def _host_of(url: str) -> str:
    """The rest of a URL may hold a secret, so messages show only this."""
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise OptionError("the endpoint must look like http://localhost:8000/search?q={{query}}.")
    if PLACEHOLDER.search(parts.netloc):
        raise OptionError("the endpoint's placeholder must come after its host and port.")
    # A bare # or / in a password ends the host early, which then holds a part of the login.
    if "@" not in parts.netloc and _LOGIN.match(url):
        raise OptionError("percent-encode the endpoint's password, or any @ later in its URL.")
    return parts.netloc.rpartition("@")[2]
