"""Makes the log record of a scored search."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import cache

import msgspec

from qpp_search._dsl.words import word_set
from qpp_search._prediction import Fix
from qpp_search._scoring.result import ScoredSearch, Sketch
from qpp_search.logs import _record
from qpp_search.logs._masking import masked
from qpp_search.logs._record import CURVE_RANKS, MAX_TEXT, TOP, WORD, Record, encode, loggable
from qpp_search.predictors._evidence import Evidence
from qpp_search.predictors._geometry import Floats

Redact = Callable[[str], str | None]


def make_record(search: ScoredSearch, redact: Redact | None = None, mask: bool = True) -> Record:
    """A new record, which shares nothing with the response."""
    typed = search.text
    text = _shown(typed, redact, mask)
    sent = datetime.fromtimestamp(search.timestamp, UTC)
    sketch, hit_ids = search.sketch, search.hit_ids[: _record.MAX_HIT_IDS]
    query_id = masked(search.block["query_id"]) if mask else search.block["query_id"]
    record: Record = {
        "format": _record.FORMAT,
        "timestamp": _record.timestamp(sent),
        "query_id": query_id,
        "user_query": loggable(text, False, MAX_TEXT),
        "application": loggable(search.application, mask),
        "index": loggable(search.index, mask),
        "query_response_hit_ids": [*map(masked, hit_ids)] if mask else hit_ids,
        "qpp": msgspec.json.decode(encode(search.block | {"query_id": query_id})),
        "scores": [],
        "barcode": [],
        "missing_terms": [],
        "filters": [loggable(name, mask) for name in search.filters[: _record.MAX_FILTERS]],
        "total_hits": search.total_hits,
    }
    if fixes := search.block["fixes"]:
        record["qpp"]["fixes"] = [*_logged_fixes(fixes, typed or "", text, redact, mask)]
    if sketch is not None:
        record["scores"], record["barcode"] = sketch.scores, sketch.barcode
        terms = _missing_terms(search, sketch.words)
        if redact or text != typed:
            terms = _still_in(text or "", terms, whole_words=text != typed)
        record["missing_terms"] = [loggable(term, False) for term in terms[: _record.MAX_TERMS]]
    return record


def sketch_of(evidence: Evidence, with_words: bool) -> Sketch:
    """It is small, so that it can be remembered."""
    ranks = [rank - 1 for rank in CURVE_RANKS if rank <= len(evidence.scores)]
    query, words = evidence.query, None
    if query is not None and with_words:
        words = query.missing_words(TOP) if ranks else query.words
    return Sketch(_rounded(evidence.scores[ranks]), _rounded(evidence.barcode(TOP)), words)


def _shown(text: str | None, redact: Redact | None, mask: bool) -> str | None:
    text = masked(text) if mask and text else text
    return _redacted(text, redact) if redact and text is not None else text


def _logged_fixes(
    fixes: list[Fix], typed: str, shown: str | None, redact: Redact | None, mask: bool
) -> Iterator[Fix]:
    """A change to the text may defeat a rule that hid a part of it. Such a fix is left out."""
    hidden = word_set(typed) - word_set(shown or "")
    for fix in fixes:
        if fix["text"] is None:
            yield {**fix, "field": loggable(fix["field"], mask)}
            continue
        text = shown and _shown(fix["text"], redact, mask)
        if text and hidden <= word_set(fix["text"]) - word_set(text):
            yield {**fix, "text": loggable(text, False, MAX_TEXT)}


def _rounded(values: Floats) -> list[float]:
    return [float(f"{value:.4g}") for value in values.tolist() if math.isfinite(value)]


def _missing_terms(search: ScoredSearch, words: list[str] | None) -> list[str]:
    """Of an empty page: all the words, unless a filter may be to blame."""
    if "no_hits" not in search.block["signals"]:
        return words or []
    if search.filters:
        return []
    if words is not None:
        return words
    return list(dict.fromkeys(WORD.findall((search.text or "")[:MAX_TEXT])))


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
