"""Today's verdict on each distinct text, kept on disk as the part that its records share."""

from array import array
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import IO

from qpp_search._dsl import Json
from qpp_search._evaluation.runner import QueryRunner
from qpp_search._replay.pacing import RateLimit
from qpp_search._scoring.record import make_record
from qpp_search.logs._record import Record, encode, timestamp

_CACHE_MEGABYTES = 200
_OWN_KEYS = ("format", "timestamp", "query_id", "application")
_UNREAD = ("aggs", "aggregations", "highlight", "suggest")


class Verdicts:
    """Searches each text once, when it is made. `texts` has the number of each."""

    def __init__(
        self,
        texts: Mapping[str, int],
        runner: QueryRunner,
        file: IO[bytes],
        rate: float,
        mask: bool,
    ) -> None:
        self.replayed_at = timestamp(datetime.now(UTC))
        self.unscored = 0  # texts
        self._file = file
        self._starts, self._sizes = (array("q", [0]) * len(texts) for _ in range(2))
        limit = RateLimit(rate)

        def body(text: str) -> Json:
            limit.wait()
            return _without_extras(runner.template.body(text))

        found = runner.observe(
            # Texts that start alike find many of the same documents, which are then in the cache.
            {text: text for text in sorted(texts, key=str.casefold)},
            body,
            forgiving=True,
            cache_megabytes=_CACHE_MEGABYTES,
            predictors=(),  # no report reads them
            on_prediction=lambda _: None,  # so that the scorer keeps what a record shows
        )
        for text, _, scored in found:
            scored.text = text  # which a search that was refused would lack
            self.unscored += scored.block["difficulty"] is None
            self._starts[texts[text]] = file.tell()
            self._sizes[texts[text]] = file.write(self._shared_part(make_record(scored, mask=mask)))

    def shared_part(self, number: int) -> bytes:
        """The members of a record, as JSON. They end inside `qpp`, where its id goes."""
        self._file.seek(self._starts[number])
        return self._file.read(self._sizes[number])

    def _shared_part(self, record: Record) -> bytes:
        block = record.pop("qpp") | {"took_ms": None}  # no user waited for it
        del block["query_id"]
        shared = {key: value for key, value in record.items() if key not in _OWN_KEYS}
        shared["replayed_hit_ids"] = shared.pop("query_response_hit_ids")
        shared |= {"replayed": True, "replayed_at": self.replayed_at, "qpp": block}
        return encode(shared).removeprefix(b"{").removesuffix(b"}}")


def _without_extras(body: Json) -> Json:
    """No verdict reads these."""
    return {key: value for key, value in body.items() if key not in _UNREAD}
