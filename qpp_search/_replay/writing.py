"""Joins each search to the verdict on its text."""

import uuid
from collections.abc import Iterable
from typing import IO

from qpp_search._replay.spool import SpooledSearch
from qpp_search._replay.verdicts import Verdicts
from qpp_search.logs._record import FORMAT, Record, encode


def write_records(searches: Iterable[SpooledSearch], verdicts: Verdicts, log: IO[bytes]) -> None:
    """A line for each, in the order in which they were read."""
    for search in searches:
        query_id = search.query_id or str(uuid.uuid4())
        own: Record = {
            "format": FORMAT,
            "timestamp": search.timestamp or verdicts.replayed_at,
            "query_id": query_id,
            "application": search.application,
            "query_response_hit_ids": search.hit_ids,
        }
        if search.count > 1:
            own["count"] = search.count
        if not search.timestamp:
            own["undated"] = True
        shared = verdicts.shared_part(search.text_number)
        log.write(b'%b,%b,"query_id":%b}}\n' % (encode(own)[:-1], shared, encode(query_id)))
