"""The four kinds of client behind one blocking interface, so that a test is written once."""

import asyncio
import inspect
from contextlib import ExitStack, suppress

from elasticsearch import AsyncElasticsearch, Elasticsearch
from opensearchpy import AsyncOpenSearch, OpenSearch

import qpp_search

CLASSES = {
    "opensearch": OpenSearch,
    "opensearch-async": AsyncOpenSearch,
    "elasticsearch": Elasticsearch,
    "elasticsearch-async": AsyncElasticsearch,
}


class Library:
    def __init__(self, kind, url):
        self.elastic = kind.startswith("elastic")
        self.is_async = kind.endswith("async")
        self.client_class = CLASSES[kind]
        self.url = url
        self.loop = asyncio.new_event_loop()
        self.opened = []
        self.plain = self.client()

    def client(self, **settings):
        self.opened.append(self.client_class(self.url, **settings))
        return self.opened[-1]

    def wrap(self, **options):
        self.opened.append(qpp_search.wrap(self.plain, **{"deadline": None} | options))
        return self.opened[-1]

    def wait(self, result):
        """The result of a call, awaited if need be, as plain data."""
        if inspect.isawaitable(result):
            result = self.loop.run_until_complete(result)
        return getattr(result, "body", result)

    def search(self, client, index, body, user=None, **params):
        if user and self.elastic:
            client = client.options(basic_auth=(user, "secret"))
        elif user:
            params["http_auth"] = (user, "secret")
        return self.wait(client.search(index=index, body=body, **params))

    def close(self):
        for client in reversed(self.opened):
            with suppress(AttributeError):  # an async client that was never used
                self.wait(client.close())
        self.loop.close()


class ProxiedLibrary(Library):
    """The same interface for `qpp-search proxy`: `wrap` starts one, and gives its client."""

    def __init__(self, url):
        super().__init__("opensearch", url)
        self.servers = ExitStack()

    def wrap(self, **options):
        from tests.proxy.running import proxy_in_thread  # only this needs the proxy extra

        running = self.servers.enter_context(proxy_in_thread(self.url, **options))
        self.opened.append(OpenSearch(running.url, timeout=60))
        self.opened[-1].counters = running.app.searches.counters
        return self.opened[-1]

    def close(self):
        super().close()
        self.servers.close()


def library_or_proxy(kind, proxy):
    """The body of a fixture. `proxy` is the recorder before the engine."""
    made = ProxiedLibrary(proxy.url) if kind == "proxy" else Library(kind, proxy.url)
    yield made
    proxy.stopped.set()
    made.close()
