"""The log record of one search."""

import logging
import math
import re
import uuid
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Any

import msgspec

if TYPE_CHECKING:
    from qpp_search.pipeline.prediction import Prediction
    from qpp_search.predictors.evidence import Evidence

Record = dict[str, Any]
Redact = Callable[[str], str | None]

FORMAT = 1
CURVE_RANKS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 15, 20, 30, 50, 70, 100)
TOP = 10  # hits in the barcode, and searched for the query's terms

# These bound a record, and so a full queue.
MAX_TEXT = 4_000
MAX_NAME = 512
MAX_HIT_IDS = 100
MAX_TERMS = 32

WORD = re.compile(r"\w+")

encode = msgspec.json.Encoder(enc_hook=float).encode  # the hook is for numpy's numbers


def make_record(prediction: "Prediction", redact: Redact | None = None) -> Record:
    typed = prediction.text or _name(prediction.ubi.get("user_query"), MAX_TEXT) or prediction.text
    text = _redacted(typed, redact) if redact and typed is not None else typed
    sent = datetime.fromtimestamp(prediction.timestamp, UTC)
    evidence = prediction.evidence
    record: Record = {
        "format": FORMAT,
        "timestamp": sent.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "query_id": _name(prediction.ubi.get("query_id")) or str(uuid.uuid4()),
        "user_query": _name(text, MAX_TEXT),
        "application": _name(prediction.ubi.get("application")),
        "index": _name(prediction.index),
        "query_response_hit_ids": prediction.hit_ids[:MAX_HIT_IDS],
        "qpp": msgspec.json.decode(encode(prediction.block)),
        "scores": [],
        "barcode": [],
        "missing_terms": [],
    }
    if evidence is not None:
        count = len(evidence.scores)
        ranks = [rank - 1 for rank in CURVE_RANKS if rank <= count]
        record["scores"] = _rounded(evidence.scores[ranks].tolist())
        record["barcode"] = _rounded(evidence.barcode(TOP).tolist())
        terms = _missing_terms(evidence, typed, no_hits="no_hits" in record["qpp"]["signals"])
        if redact:
            terms = _still_in(text or "", terms, whole_words=text != typed)
        record["missing_terms"] = [_name(term) for term in terms[:MAX_TERMS]]
    return record


def _name(value: object, limit: int = MAX_NAME) -> str | None:
    """Text that UTF-8 can hold: a lone surrogate becomes a question mark."""
    if not isinstance(value, str | int | uuid.UUID):
        return None
    return str(value)[:limit].encode(errors="replace").decode()


def _rounded(values: list[float]) -> list[float]:
    return [float(f"{value:.4g}") for value in values if math.isfinite(value)]


def _missing_terms(evidence: "Evidence", text: str | None, *, no_hits: bool) -> list[str]:
    if evidence.query is not None:
        return evidence.query.words if no_hits else evidence.query.missing_words(TOP)
    return list(dict.fromkeys(WORD.findall((text or "")[:MAX_TEXT]))) if no_hits else []


def _still_in(text: str, terms: Iterable[str], *, whole_words: bool) -> list[str]:
    """The terms that the redacted text shows anyway."""
    text = text.casefold()
    shown = {*WORD.findall(text), *text.split()} if whole_words else text
    return [term for term in terms if term.casefold() in shown]


def _redacted(text: str, redact: Redact) -> str | None:
    try:
        kept = redact(text)
    except Exception as error:
        _warn_once(f"raised {type(error).__name__}")  # its message may quote the text
        return None
    if kept is not None and not isinstance(kept, str):
        _warn_once(f"returned a {type(kept).__name__}")
        return None
    return kept


@cache
def _warn_once(what: str) -> None:
    logging.getLogger("qpp_search").warning(
        "The `redact` hook %s. Such searches are logged without their text.", what
    )
