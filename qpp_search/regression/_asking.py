"""Gets each query's page from the search that the user gave: a template, or a function."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any

from qpp_search._context import unhurried
from qpp_search._dsl import Json
from qpp_search._responses import as_plain, hits_in, is_response
from qpp_search._sending.drivers import own_loop
from qpp_search.errors import InputError, OptionError
from qpp_search.inputs._rendering import is_template_request, render
from qpp_search.inputs._text import quoted
from qpp_search.inputs.template import Template
from qpp_search.regression._endpoint import Endpoint
from qpp_search.regression._pages import Page, SearchedPage
from qpp_search.regression._searching import DEPTH, IndexReader

type GateSearch = Template | Callable[[str], Any]

_PAGING = ("from", "size")
_SEEKING = ("query", "knn", "retriever", "sub_searches")
_BESIDE_A_QUERY = {*_PAGING, "sort", "_source", "aggs", "post_filter", "track_total_hits"}
_OF_A_TEMPLATE = {"id", "source", "params", "explain", "profile"}


class Asker:
    """With `own_paging` off, a body is asked for its first ten hits, whatever it says."""

    def __init__(self, reader: IndexReader, search: GateSearch, own_paging: bool = True) -> None:
        if not (isinstance(search, Template) or callable(search)):
            raise OptionError("template must be a Template, or a function of the query's text.")
        # Rendered on every run, since a change to a stored template is one that the gate must see.
        self._search = search.rendered(reader.client) if isinstance(search, Template) else search
        self._reader, self._own_paging = reader, own_paging
        self.has_own_page = False  # whether any page so far was other than a body's first ten
        self._has_text: set[bool] = set()  # whether the index had any, for each of its own results

    def page(self, query: str, fields: Collection[str]) -> Page:
        """The function's own errors pass through."""
        if isinstance(self._search, Template):
            return self._searched(query, fields, _with_paging(self._search, query))
        given = _call(self._search, query)
        plain = as_plain(given)
        if _is_body(plain):
            body = render(self._reader.client, plain) if is_template_request(plain) else {**plain}
            return self._searched(query, fields, body)
        if is_response(plain):
            self._reader.check(plain)
        if (hits := hits_in(given)) is None:
            raise InputError(
                f"for the query {quoted(query)}, the search function returned {quoted(given)}; "
                "return a search body, a list of document ids, a list of hits or a response."
            )
        self.has_own_page = True
        page = Page.of_results(self._reader, fields, hits)
        self._has_text |= {bool(document.text) for document in page.ranking}
        return page

    def check_results(self) -> None:
        """After the last page. A wrong index or JMESPath must not pass for a verdict."""
        if isinstance(self._search, Endpoint):
            self._search._check_path()
        if self._has_text == {False}:
            raise InputError(
                f"no result is a document of {self._reader.index!r} that has text; "
                "the search must give each document's _id in that index."
            )

    def _searched(self, query: str, fields: Collection[str], body: Json) -> Page:
        # A placeholder that the application fills, or None, stands for the first page.
        paging = {key: int(body[key]) for key in _PAGING if str(body.get(key)).isdecimal()}
        self.has_own_page |= bool(paging.get("from")) or paging.get("size", DEPTH) != DEPTH
        body = {key: value for key, value in body.items() if key not in _PAGING}
        return SearchedPage(
            self._reader, fields, query, body | paging if self._own_paging else body
        )


def _with_paging(template: Template, query: str) -> Json:
    return template.body(query) | {k: v for k, v in template.source.items() if k in _PAGING}


def _call(function: Callable[[str], Any], query: str) -> Any:
    """A fallback that goes by a verdict must not depend on how busy the machine is."""
    with unhurried():
        given = function(query)
        if inspect.isawaitable(given):
            # One loop for all calls, since an async client stays with the first that it meets.
            given = asyncio.run_coroutine_threadsafe(_awaited(given), own_loop()).result()
            if isinstance(given, BaseException):
                raise given
    return given


async def _awaited(result: Awaitable[Any]) -> Any:
    try:
        return await result
    except (SystemExit, KeyboardInterrupt) as error:  # These would end the loop's thread.
        return error


def _is_body(value: Any) -> bool:
    """An application's own reply may have a `query` too, but as text."""
    if not isinstance(value, Mapping) or is_response(value):
        return False
    seeks = any(isinstance(value.get(key), Mapping | list) for key in _SEEKING)
    browses = bool(value) and value.keys() <= _BESIDE_A_QUERY
    return seeks or browses or (is_template_request(value) and value.keys() <= _OF_A_TEMPLATE)
