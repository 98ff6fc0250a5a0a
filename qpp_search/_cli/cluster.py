"""Reaches the cluster and the index that the options name, or says in a sentence why not."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qpp_search._cli.faults import NOT_AN_ENGINE, explain
from qpp_search._cli.output import progress
from qpp_search.errors import InputError, OptionError

if TYPE_CHECKING:
    from opensearchpy import OpenSearch

    from qpp_search._evaluation.runner import QueryRunner
    from qpp_search.inputs.template import Template


@dataclass(frozen=True, repr=False)  # any of the values may be a secret
class ClusterOptions:
    """The address, login and TLS settings that a command was given."""

    url: str
    user: str | None = None
    password: str | None = None
    api_key: str | None = None
    token: str | None = None
    ca_cert: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    insecure: bool = False
    timeout: float = 60.0

    @contextmanager
    def connect(self) -> Iterator[OpenSearch]:
        """A plain client, for either engine. Its errors leave the block as `InputError`."""
        from opensearchpy import OpenSearch, SerializationError, TransportError

        address, host, login = split_url(self.url)
        client = OpenSearch(
            [host],
            headers=self._authorization(*login),
            timeout=self.timeout,
            max_retries=1,
            pool_maxsize=8,
            **(self.tls() if host["use_ssl"] else {}),
        )
        try:
            yield client
        except TransportError as error:
            raise InputError(explain(error, address)) from None
        except SerializationError:
            raise InputError(NOT_AN_ENGINE.format(address)) from None
        finally:
            client.close()

    def _authorization(self, user: str | None, password: str | None) -> dict[str, str]:
        from base64 import b64encode

        def encoded(pair: str) -> str:
            return b64encode(pair.encode(errors="surrogateescape")).decode()

        user, password = self.user or user, self.password or password
        if sum(map(bool, (user, self.api_key, self.token))) > 1:
            raise OptionError("give only one of --user, --api-key and --token.")
        if user:
            if password is None and not sys.stdin.isatty():
                raise OptionError("--user needs --password, or QPP_SEARCH_PASSWORD.")
            password = password or click.prompt("Password", hide_input=True, err=True)
            value = "Basic " + encoded(f"{user}:{password}")
        elif key := (self.api_key or "").strip():
            value = "ApiKey " + (encoded(key) if ":" in key else key)
        elif self.token:
            value = "Bearer " + self.token.strip()
        elif password:
            raise OptionError("--password needs --user, or QPP_SEARCH_USER.")
        else:
            return {}
        if not (value.isascii() and value.isprintable()):
            raise OptionError("the API key or token holds a character that no header can carry.")
        return {"authorization": value}

    def tls(self) -> dict[str, Any]:
        import ssl

        try:
            context = ssl.create_default_context(cafile=self.ca_cert)
        except OSError as error:
            raise OptionError(f"--ca-cert {self.ca_cert} {_unusable(error)}.") from None
        if self.client_key and not self.client_cert:
            raise OptionError("--client-key needs --client-cert.")
        if self.client_cert:
            try:
                context.load_cert_chain(self.client_cert, self.client_key)
            except OSError as error:
                raise OptionError(
                    f"--client-cert {self.client_cert}, or its key, {_unusable(error)}."
                ) from None
        if self.insecure:
            import urllib3

            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        elif not self.ca_cert:
            import certifi  # the client's default, for a Python that has no store of its own

            context.load_verify_locations(certifi.where())
        return {"ssl_context": context}


@dataclass(frozen=True)
class SearchTarget:
    """Where a query's text is searched, and how."""

    index: str  # empty if --index is optional and was left out
    fields: tuple[str, ...] = ()
    template_file: Path | None = None  # or the id of a stored template

    def template(self, client: OpenSearch) -> Template:
        """The search, once the cluster has confirmed that the index and the fields exist."""
        if not self.index:
            raise OptionError("give --index, the index to search.")
        if bool(self.fields) == bool(self.template_file):
            raise OptionError("give either --field or --template, to say how a text is searched.")
        template = self._read(client)
        self._check(client, template)
        return template

    def runner(self, client: OpenSearch, keywords: dict[str, Any]) -> QueryRunner:
        """Runs lists of queries here, with these keywords of `wrap`, and shows its progress."""
        from qpp_search._evaluation.runner import QueryRunner

        searching = partial(progress, label="Searching")
        return QueryRunner(client, self.index, self.template(client), keywords, searching)

    def _read(self, client: OpenSearch) -> Template:
        from qpp_search._cli.stored_template import stored_template
        from qpp_search.inputs.template import Template

        path = self.template_file
        if not path:
            return Template.for_fields(self.fields)
        # A pipe counts as a file. Path.exists would raise for a name that is too long.
        if os.path.exists(path) and not path.is_dir():  # noqa: PTH110
            return Template.read(path).rendered(client)
        return stored_template(client, str(path))

    def _check(self, client: OpenSearch, template: Template) -> None:
        """The engine answers a search on a misspelt field or pattern with no hits and no error."""
        from opensearchpy import AuthorizationException

        try:
            reply = client.field_caps(index=self.index, fields="*")
        except AuthorizationException:
            return  # the role may still be allowed to search
        if not isinstance(reply, dict) or "fields" not in reply:
            raise InputError(NOT_AN_ENGINE.format("The URL"))
        known = reply["fields"]
        if not known:
            if reply.get("indices"):
                raise InputError(f"the index {self.index!r} has no fields yet.")
            raise InputError(f"no open index matches {self.index!r}.")
        names = template.searched_fields()
        missing = [name for name in names if not _is_known(name, known)]
        # An application's search may also name fields that only some of its indices have.
        if missing and (self.fields or missing == names):
            name = missing[0]
            raise InputError(
                f"the index {self.index!r} has no field {name!r}; {_hint(name, known)}"
            )


def _is_known(name: str, known: dict[str, Any]) -> bool:
    from fnmatch import filter as matching

    # Keys inside flat objects can be searched, though they are not listed.
    inside = {"flat_object", "flattened"} & set(known.get(name.partition(".")[0], ()))
    return bool(name in known or inside or matching(known, name))


def _hint(name: str, known: dict[str, Any]) -> str:
    from difflib import get_close_matches

    texts = sorted(field for field, kinds in known.items() if "text" in kinds)
    if near := get_close_matches(name.lower(), texts, n=1):
        return f"did you mean {near[0]!r}?"
    return f"its text fields: {', '.join(texts[:10]) or 'none'}."


def split_url(url: str) -> tuple[str, dict[str, Any], tuple[str | None, str | None]]:
    """The address without secrets, the client's settings for it, and the user and password."""
    from urllib.parse import unquote, urlsplit

    scheme, _, rest = url.strip().rpartition("://")
    login, _, place = rest.rpartition("@")  # cut off first: a password may hold / ? or #
    user, colon, password = login.partition(":")
    scheme = scheme.lower() or "http"
    try:
        parts = urlsplit(f"//{place}")
        if scheme not in ("http", "https") or not parts.hostname or " " in place:
            raise ValueError
        host = {
            "host": parts.hostname,
            "port": parts.port or (443 if scheme == "https" else 9200),
            "url_prefix": parts.path.rstrip("/"),
            "use_ssl": scheme == "https",
        }
    except ValueError:
        raise OptionError("--url must look like http://localhost:9200 or https://host.") from None
    address = f"{scheme}://{parts.netloc}{host['url_prefix']}"
    return address, host, (unquote(user) or None, unquote(password) if colon else None)


def _unusable(error: OSError) -> str:
    import ssl

    return "is not valid PEM" if isinstance(error, ssl.SSLError) else f"fails: {error.strerror}"
