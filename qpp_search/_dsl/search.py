"""One search as the app asked for it, with its URL and body read together as the engine does."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from msgspec import json

from qpp_search._dsl import Json
from qpp_search._dsl.call import as_param
from qpp_search._dsl.clause import Clause, Place, Role
from qpp_search._dsl.endpoints import endpoint_of
from qpp_search._dsl.leaves import checked_text
from qpp_search._dsl.pipeline import Pipeline
from qpp_search._dsl.query import ParsedQuery
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.retrievers import RANKERS, Retrieval
from qpp_search._dsl.source import SourceFilter, as_list

MAX_ITEMS = 1000  # in one `_msearch`
MAX_BODY_BYTES = 10 * 2**20

_encode = json.Encoder(enc_hook=str, decimal_format="number").encode
_URL_QUERY = {
    **{"q": "query", "df": "default_field"},
    **{name: name for name in ("analyzer", "analyze_wildcard", "default_operator", "lenient")},
}


def page_mark(response: Json) -> int | None:
    """Equal if the hits, scores, total and shard count are. None if it cannot be had."""
    try:
        return hash((_encode(response["hits"]), response.get("_shards", {}).get("total")))
    except KeyError, ValueError:  # as for a lone surrogate
        return None


def snapshot(reply: Any) -> bytes:
    """A copy of the parts of a reply that we read. Its aggregations may be large."""
    read = ("hits", "_shards", "timed_out", "error", "ext", "responses")
    return _encode({key: reply[key] for key in read if key in reply})


def ubi_in(message: Json) -> dict[str, str]:
    """The plain values in the `ext.ubi` of a request or a response."""
    ext = message.get("ext")
    ubi = ext.get("ubi") if isinstance(ext, dict) else None
    given = ubi.items() if isinstance(ubi, dict) else ()
    return {name: str(value) for name, value in given if isinstance(value, str | int)}


@dataclass(slots=True)
class SearchRequest:
    """One search, not yet parsed."""

    index: str | None
    params: dict[str, str]
    raw: bytes | None
    multi: bool
    template: bool = False
    is_surplus: bool = False  # it is past the limit on the items of an `_msearch`


def split_call(path: str, params: dict[str, str], body: bytes | None) -> Iterator[SearchRequest]:
    """The search, or each one of an `_msearch`."""
    endpoint = endpoint_of(path)
    assert endpoint
    index, template = endpoint.index, endpoint.template
    if not endpoint.multi:
        yield SearchRequest(index, params, body, False, template)
        return
    lines = (body or b"").removeprefix(b"\n").split(b"\n")
    for number, (header_line, line) in enumerate(zip(lines[::2], lines[1::2], strict=False)):
        if number >= MAX_ITEMS:
            yield SearchRequest(index, {}, None, True, is_surplus=True)
            continue
        header = json.decode(header_line) if header_line.strip() else {}
        header = {name: as_param(value) for name, value in header.items()}
        named = header.pop("index", None) or header.pop("indices", None)
        yield SearchRequest(named or index, params | header, line, True, template)


class Search:
    """`skip` says why it cannot be scored. Only if that is None is the rest set.

    A `template` says nothing until the engine has rendered it.
    """

    def __init__(self, request: SearchRequest) -> None:
        self.index, self.params = request.index, request.params
        self.raw, self.multi = request.raw, request.multi
        self.body: Json = {}
        self.template: Json | None = None
        self.parsed = ParsedQuery()
        self.own_pipeline: Any = None  # a name, or a definition
        self.pipeline = Pipeline()  # the one that it goes through, once that is known
        self.size = 10
        self.first_page = False
        self.skip: Unavailable | None = None
        self.unranked: Unavailable | None = None  # why its hits, if it has any, cannot be judged
        try:
            if request.is_surplus:
                raise Unavailable("too_large", f"items in an `_msearch` ({MAX_ITEMS:,})")
            self._read(request.template)
        except Unavailable as reason:
            self.skip = reason.with_traceback(None)
        except ValueError, TypeError, LookupError, AttributeError, RecursionError:
            self.skip = Unavailable("unreadable_request")

    def rendered(self, body: Json) -> Search:
        """The search that its template stands for."""
        return Search(SearchRequest(self.index, self.params, json.encode(body), self.multi))

    def goes_through(self, pipeline: Pipeline) -> None:
        """Take note of its pipeline."""
        self.pipeline = pipeline
        if pipeline.edits_hits:
            self.source = SourceFilter(False)

    @property
    def is_repeatable(self) -> bool:
        """Whether the request alone shows that it may be sent again."""
        return self.parsed.repeatable and self.own_pipeline in (None, "_none")

    @property
    def ubi(self) -> dict[str, str]:
        """See `ubi_in`."""
        return ubi_in(self.body)

    @property
    def carried(self) -> Json:
        """What another query among the same documents needs of its body."""
        keys = ("runtime_mappings", "derived", "slice", "timeout")
        return {key: self.body[key] for key in keys if key in self.body}

    @property
    def pit(self) -> str | None:
        """The id of its point in time, if it has one."""
        pit = self.body.get("pit")
        return str(pit.get("id")) if isinstance(pit, dict) else None

    def _read(self, template: bool) -> None:
        if len(self.raw or b"") > MAX_BODY_BYTES:
            raise Unavailable("too_large", "the size of a request (10 MB)")
        self.body = {**json.decode(self.raw or self.params.get("source") or "{}")}
        if template:
            self.template, self.body = self.body, {}
        self._read_query()
        self.offset = int(self._option("from", 0))
        self.size = int(self._option("size", 10))
        if "scroll" in self.params:
            raise Unavailable("scroll")
        if self.size == 0:
            raise Unavailable("no_hits_requested")
        if not self._sorted_by_score():
            self.unranked = Unavailable("field_sort")
        elif int(self._option("terminate_after", 0)):
            self.unranked = Unavailable("terminated_early")
        self.first_page = self.offset <= 0 and "search_after" not in self.body
        # `filter_path` may drop hits or parts of them, and leaves no trace of having done so.
        self.whole = "filter_path" not in self.params
        self.source = self._source()

    def _option(self, name: str, default: Any = None) -> Any:
        value = self.params.get(name, self.body.get(name))  # the URL wins
        return default if value is None else value

    def _read_query(self) -> None:
        parsed, body = self.parsed, self.body
        query = body.get("query")
        if "q" in self.params:
            given = {_URL_QUERY[key]: self.params[key] for key in _URL_QUERY.keys() & self.params}
            query = {"query_string": given}
        retrieval = Retrieval(query, body)
        self.query = retrieval.query
        body |= retrieval.settings
        parsed.read(self.query, Place())
        parsed.read(body.get("post_filter"), Place(Role.FILTERS))
        self._read_rescorers(retrieval.rescorers)
        self.own_pipeline = self._option("search_pipeline")
        extensions = body.get("ext", {})
        if any(name in body for name in RANKERS) or extensions.keys() - {"ubi"}:
            parsed.repeatable = False
        reranked = retrieval.reranked
        if "rerank" in extensions:
            reranked.append(extensions["rerank"].get("query_context", {}).get("query_text"))
        parsed.is_reranked |= bool(reranked)
        for text in map(checked_text, filter(None, reranked)):
            parsed.clauses.append(Clause(Place(Role.ADJUSTS), body, (), text, by_model=True))

    def _read_rescorers(self, rescorers: list[Json]) -> None:
        parsed = self.parsed
        for rescorer in rescorers:
            query = rescorer.get("query", {}).get("rescore_query")
            parsed.boosted = True
            parsed.read(query, Place(Role.ADJUSTS))
            parsed.repeatable &= rescorer.keys() <= {"query", "window_size"}
            parsed.is_reranked |= "learning_to_rank" in rescorer or "sltr" in (query or ())

    def _sorted_by_score(self) -> bool:
        in_url = [key.partition(":") for key in self.params.get("sort", "").split(",") if key]
        keys = as_list(self.body.get("sort")) + [{name: order} for name, _, order in in_url]
        if not keys or keys[0] == "_score":
            return True
        if not isinstance(keys[0], dict) or next(iter(keys[0]), None) != "_score":
            return False
        order = keys[0]["_score"]
        return str(order.get("order") if isinstance(order, dict) else order).lower() != "asc"

    def _source(self) -> SourceFilter:
        """What the hits will hold of `_source`. In doubt, nothing."""
        if not self.whole or self._option("stored_fields") is not None:
            return SourceFilter(False)
        spec = self.params.get("_source")
        includes = self.params.get("_source_includes", None if spec == "true" else spec)
        excludes = self.params.get("_source_excludes")
        if spec == "false" or ("script_fields" in self.body and "_source" not in self.body):
            return SourceFilter(False)
        if spec is None and includes is None and excludes is None:
            return SourceFilter.read(self.body.get("_source"))
        return SourceFilter(
            True, *(tuple(names.split(",")) if names else () for names in (includes, excludes))
        )
