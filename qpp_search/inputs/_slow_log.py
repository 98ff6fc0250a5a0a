"""The lines of the search slow log, in the plain and JSON layouts of both engines."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

import msgspec

from qpp_search.inputs._times import parse_time

DAMAGED = "lines of a slow log that are damaged, or of another kind"

_ENGINE_LINE = re.compile(
    r'\s*\[\d{4}-[^\]]+\]\[[A-Z]{4,5} ?\]\[|\s*\{.*"(?:log\.logger|component)": ?"[a-z]+\.'
)
_PLAIN = re.compile(
    r"\[(?P<time>\d{4}-[^\]]+)\]\[[^\]]*\]\[(?P<logger>[^\]\s]+)\s*\]"
    r".{0,1000}?(?:\[(?P<index>[^\]]+)\]\[(?P<shard>\d+)\] )?took\[[^\]]*\], "
    r"took_millis\[(?P<took>\d{1,12})\]"
    r".{0,5000}? search_type\[.{0,500}? source\[(?P<rest>.*)"
)
_TAG = re.compile(r"\], id\[([^\]]*)\]")
_SHARD = re.compile(r"\[([^\]]+)\]\[(\d+)\]")
_ECS = "elasticsearch.slowlog."
_json_start = json.JSONDecoder().raw_decode


class SlowLine(NamedTuple):
    """One phase of a search on one shard, or the whole search as OpenSearch can also log it."""

    time: datetime  # when that ended
    seconds: float
    index_name: str | None  # None for a whole search
    part: tuple[str, ...]  # the layout, the logger, the index and the shard
    source: str  # the search's body, perhaps cut short
    opaque_id: str


def is_slow_log(head: list[str]) -> bool:
    """By a file's first lines. A container mixes the slow log with the engine's other lines."""
    return any(map(_ENGINE_LINE.match, head))


def slow_lines(lines: Iterable[str], zone: tzinfo, skipped: Counter[str]) -> Iterator[SlowLine]:
    """A line that is not one of a search is counted in `skipped`."""
    for line in filter(None, map(str.strip, lines)):
        try:
            found = _from_json(line, zone) if line.startswith("{") else _from_plain(line, zone)
        except ValueError, LookupError, TypeError, RecursionError, msgspec.DecodeError:
            skipped[DAMAGED] += 1
        else:
            yield found


def body_of(source: str) -> dict[str, Any] | None:
    """Of a source that was cut short, the keys before the cut. None if it cut the query."""
    if source.startswith('{\\"'):  # Elasticsearch escapes it twice
        source = re.sub(r'\\(["\\])', r"\1", source)
    with suppress(ValueError, RecursionError):
        body = json.loads(source)
        return body if isinstance(body, dict) else None
    body, at = {}, 1
    with suppress(ValueError, TypeError, RecursionError):
        while True:  # the engine writes no space between the tokens
            key, at = _json_start(source, at)
            body[key], at = _json_start(source, at + 1)
            at += 1
    return body if "query" in body else None


def _from_plain(line: str, zone: tzinfo) -> SlowLine:
    if not (found := _PLAIN.match(line)):
        raise ValueError(line)
    source, opaque_id = found["rest"], ""
    end = source.rfind("}], id[")
    if end >= 0 and (tag := _TAG.match(source, end + 1)):
        source, opaque_id = source[: end + 1], tag[1]
    part = ("plain", found["logger"], found["index"], found["shard"])
    time, seconds = _time(found["time"], zone), int(found["took"]) / 1000
    return SlowLine(time, seconds, found["index"], part, source, opaque_id)


def _from_json(line: str, zone: tzinfo) -> SlowLine:
    record = {key.removeprefix(_ECS): value for key, value in msgspec.json.decode(line).items()}
    source = record["source"]
    if not isinstance(source, str) or "search_type" not in record:
        raise ValueError(line)
    shard = _SHARD.fullmatch(record.get("message") or "")
    logger = record.get("component") or record["log.logger"]
    return SlowLine(
        _time(record.get("timestamp") or record["@timestamp"], zone),
        int(record["took_millis"]) / 1000,
        shard[1] if shard else None,
        ("json", str(logger), *(shard.groups() if shard else ())),
        source,
        str(record.get("id") or ""),
    )


def _time(text: object, zone: tzinfo) -> datetime:
    if (time := parse_time(str(text), zone)) is None:
        raise ValueError(text)
    return time
