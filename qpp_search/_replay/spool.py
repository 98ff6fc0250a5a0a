"""Keeps the searches on disk while their texts are being scored."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import batched
from typing import IO

import msgspec

from qpp_search.inputs._past_searches import PastSearch, check_distinct
from qpp_search.logs._masking import are_plain
from qpp_search.logs._record import MAX_HIT_IDS, loggable, timestamp

_BLOCK = 2_000  # searches


class SpooledSearch(msgspec.Struct, array_like=True, gc=False):
    """What is a search's own, as it will be logged."""

    text_number: int
    count: int
    timestamp: str | None
    query_id: str | None
    application: str | None
    hit_ids: Sequence[str]


class SearchSpool:
    """Reads every search when it is made, so that a bad line is found before any is sent."""

    def __init__(self, searches: Iterable[PastSearch], file: IO[bytes], mask: bool) -> None:
        self.texts: dict[str, int] = {}  # the number of each
        self.records = self.searches = 0
        self._file, self._mask = file, mask
        self._sizes = [
            file.write(msgspec.msgpack.encode(block))
            for block in batched(map(self._spooled, searches), _BLOCK, strict=False)
        ]

    def __iter__(self) -> Iterator[SpooledSearch]:
        decode = msgspec.msgpack.Decoder(list[SpooledSearch]).decode
        self._file.seek(0)
        for size in self._sizes:
            yield from decode(self._file.read(size))

    def _spooled(self, search: PastSearch) -> SpooledSearch:
        number = self.texts.setdefault(search.text, len(self.texts))
        check_distinct(len(self.texts))
        self.records += 1
        self.searches += search.searches
        mask = self._mask
        return SpooledSearch(
            number,
            search.searches,
            timestamp(search.time) if search.time else None,
            loggable(search.query_id, mask),
            loggable(search.application, mask),
            _logged_ids(search.hit_ids[:MAX_HIT_IDS], mask),
        )


def _logged_ids(ids: Sequence[str], mask: bool) -> Sequence[str]:
    if are_plain(ids) and "".join(ids).isascii():
        return ids
    return [_logged_id(key, mask) for key in ids]


@lru_cache(maxsize=100_000)
def _logged_id(key: str, mask: bool) -> str:
    return loggable(key, mask) or ""
