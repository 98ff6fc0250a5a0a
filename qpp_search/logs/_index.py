"""A log kept in an OpenSearch or Elasticsearch index."""

import re
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from qpp_search._sending.cluster import Cluster, ClusterTroubleError, cause
from qpp_search._sending.http import index_path
from qpp_search.errors import InputError, OptionError
from qpp_search.logs._record import FORMAT, MAX_TEXT, Record, encode
from qpp_search.logs._sink import PartlyWrittenError

_MARK = "qpp_search_log"
_INDEX_NAME = re.compile(r'(?![-_+]|\.\.?$)[^A-Z\s\\/*?"<>|,#:]{1,255}')
_TIMEOUT = 10.0
_PAUSE = 0.05  # between small batches, so that light traffic is not one bulk request a search
_SMALL_BATCH = 500
_RETRY_AFTER = (0.3, 1.2)  # seconds


def index_mappings() -> dict[str, Any]:
    """The mappings of a log index, for an index template of your own."""
    keyword, number = {"type": "keyword"}, {"type": "float"}
    stored_only = {"type": "float", "index": False, "doc_values": False}
    return {
        "_meta": {_MARK: FORMAT},
        "dynamic": False,
        "date_detection": False,
        "dynamic_templates": [
            {"words": {"match_mapping_type": "string", "mapping": keyword}},
            {"whole_numbers": {"match_mapping_type": "long", "mapping": number}},
        ],
        "properties": {
            "format": {"type": "integer"},
            "timestamp": {"type": "date", "format": "strict_date_time"},
            "query_id": keyword,
            "user_query": {"type": "keyword", "ignore_above": MAX_TEXT},
            "application": keyword,
            "index": keyword,
            "query_response_hit_ids": keyword,
            "missing_terms": keyword,
            "filters": keyword,
            "total_hits": {"type": "long"},
            "scores": stored_only,
            "barcode": stored_only,
            "qpp": {
                "dynamic": True,
                "properties": {
                    "status": keyword,
                    "difficulty": number,
                    "hard": {"type": "boolean"},
                    "signals": keyword,
                    "fixes": {
                        "properties": {
                            **dict.fromkeys(("kind", "field"), keyword),
                            "text": {"type": "keyword", "ignore_above": MAX_TEXT},
                            "difficulty": number,
                        }
                    },
                    "profile": keyword,
                    "took_ms": number,
                },
            },
        },
    }


class IndexSink:
    """Writes in bulk to `index`, which it creates. It refuses an index that is not a log."""

    def __init__(self, client: Any, index: str = "qpp-search-log") -> None:
        if not isinstance(index, str) or not _INDEX_NAME.fullmatch(index):
            raise OptionError(f"The `log` index needs one lower-case index name, not {index!r}.")
        self.index = index
        self._path = index_path(index)
        self._cluster = Cluster(client, _TIMEOUT)
        self._last_write = 0.0
        self.destination = client.transport, self._cluster.caller.identity, index

    def write(self, records: Sequence[Record]) -> None:
        """Send the records in one bulk request, and twice more if the cluster is in trouble."""
        if not records:
            return
        if len(records) < _SMALL_BATCH:
            time.sleep(max(0.0, self._last_write + _PAUSE - time.monotonic()))
        self._last_write = time.monotonic()
        # With ids of our own, a batch that is sent again is not stored twice.
        body = b"".join(
            b"%s\n%s\n" % (encode({"create": {"_id": uuid.uuid4().hex}}), encode(record))
            for record in records
        )
        for pause in _RETRY_AFTER:
            with suppress(ClusterTroubleError):
                outcomes = self._store(body)
                if all(outcome["status"] < 429 for outcome in outcomes):
                    break
            time.sleep(pause)
        else:
            outcomes = self._store(body)
        if refused := [outcome for outcome in outcomes if outcome["status"] not in (201, 409)]:
            raise PartlyWrittenError(len(refused), f"index {self.index}: {cause(refused[0])}")

    def _store(self, body: bytes) -> list[Any]:
        self._claim_index()
        wanted = "filter_path=error.type,items.*.status,items.*.error.type"
        status, reply = self._cluster.request("POST", f"{self._path}/_bulk?{wanted}", body)
        self._check(status, reply)
        return [item["create"] for item in reply["items"]]

    def _claim_index(self) -> None:
        """Before each batch, as a deleted index would come back with guessed mappings."""
        status, reply = self._cluster.request("GET", f"{self._path}/_mapping")
        if status == 404:
            status, reply = self._cluster.request("PUT", self._path, {"mappings": index_mappings()})
            if cause(reply) != "resource_already_exists_exception":
                self._check(status, reply)
                return
            status, reply = self._cluster.request("GET", f"{self._path}/_mapping")
        self._check(status, reply)
        if not all(_MARK in found["mappings"].get("_meta", {}) for found in reply.values()):
            raise InputError(f"The index {self.index} exists and is not a log: name another.")

    def _check(self, status: int, reply: Any) -> None:
        if status >= 300:
            kind = ClusterTroubleError if status >= 429 else InputError
            raise kind(f"The log index {self.index} answered {status}: {cause(reply)}.")
