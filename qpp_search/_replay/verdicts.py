"""Today's verdict on each distinct text, kept on disk as the part that its records share."""

from array import array
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import IO

from qpp_search._dsl import Json
from qpp_search._evaluation.runner import QueryRunner
from qpp_search._replay.pacing import RateLimit
from qpp_search._scoring.record import make_record
from qpp_search.logs._record import Record, encode, timestamp

_OWN_KEYS = ("format", "timestamp", "query_id", "application")
_UNREAD = ("aggs", "aggregations", "highlight", "suggest")


class Verdicts:
    """Searches each text once, when it is made."""

    def __init__(
        self, texts: Iterable[str], runner: QueryRunner, file: IO[bytes], rate: float, mask: bool
    ) -> None:
        self.replayed_at = timestamp(datetime.now(UTC))
        self.unscored = 0  # texts
        self._file = file
        self._ends = array("q", [0])
        limit = RateLimit(rate)

        def body(text: str) -> Json:
            limit.wait()
            return _without_extras(runner.template.body(text))

        # A callback makes the scorer keep what a record shows of the evidence.
        found = runner.observe(
            {text: text for text in texts}, body, forgiving=True, on_prediction=lambda _: None
        )
        for text, _, scored in found:
            scored.text = text  # which a search that was refused would lack
            self.unscored += scored.block["difficulty"] is None
            size = file.write(self._shared_part(make_record(scored, mask=mask)))
            self._ends.append(self._ends[-1] + size)

    def shared_part(self, number: int) -> bytes:
        """The members of a record, as JSON. They end inside `qpp`, where its id goes."""
        start = self._ends[number]
        self._file.seek(start)
        return self._file.read(self._ends[number + 1] - start)

    def _shared_part(self, record: Record) -> bytes:
        block = record.pop("qpp") | {"took_ms": None}  # no user waited for it
        del block["query_id"]
        shared = {key: value for key, value in record.items() if key not in _OWN_KEYS}
        shared["replayed_hit_ids"] = shared.pop("query_response_hit_ids")
        shared |= {"replayed": True, "replayed_at": self.replayed_at, "qpp": block}
        return encode(shared).removeprefix(b"{").removesuffix(b"}}")


def _without_extras(body: Json) -> Json:
    """No verdict reads these, and with `ext.ubi` the engine would log each search as a new one."""
    if isinstance(extensions := body.get("ext"), dict):
        extensions.pop("ubi", None)
    return {key: value for key, value in body.items() if key not in _UNREAD and value != {}}
