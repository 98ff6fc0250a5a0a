"""Assertions on one search. A failure shows the difficulty, the signals and the top hits."""

from collections.abc import Mapping
from typing import Any

from qpp_search._responses import as_plain, hits_in, is_response
from qpp_search.errors import OptionError

SHOWN_HITS = 5
SHOWN_CHARACTERS = 80


def assert_easy(response: Any, *, below: float | None = None) -> None:
    """The search is not `hard`, or, with `below`, its difficulty is under that value.

    `response` is that of any client or DSL, or a prediction.
    """
    __tracebackhide__ = True
    block, hits = _judged(response)
    if below is None and block["hard"]:
        raise _failure("Expected an easy search, but it is hard.", block, hits)
    if below is not None and not block["difficulty"] < below:
        raise _failure(f"Expected a difficulty below {below}.", block, hits)


def assert_hard(response: Any, *, signal: str | None = None) -> None:
    """The search is `hard`, and `signal`, if given, is among the reasons."""
    __tracebackhide__ = True
    block, hits = _judged(response)
    if not block["hard"]:
        raise _failure("Expected a hard search, but it is not.", block, hits)
    if signal is not None and signal not in block["signals"]:
        raise _failure(f"Expected the signal {signal!r}.", block, hits)


def assert_finds(response: Any, document_id: str | int, *, within: int = 1) -> None:
    """The document is among the first `within` hits. `response` may be a list of hits or ids."""
    __tracebackhide__ = True
    if within < 1:
        raise OptionError(f"within must be 1 or more, not {within}.")
    if (hits := hits_in(response)) is None:
        raise _no_response(response, "a list of hits or ids")
    ids, wanted = [hit["_id"] for hit in hits], str(document_id)
    if wanted not in ids[:within]:
        place = f"at rank {ids.index(wanted) + 1}" if wanted in ids else "not among the hits"
        block = plain.get("qpp") if is_response(plain := as_plain(response)) else None
        raise _failure(f"Expected {wanted!r} in the top {within}, but it is {place}.", block, hits)


type _Hits = list[Mapping[str, Any]] | None  # None if they are unknown


def _judged(response: Any) -> tuple[Mapping[str, Any], _Hits]:
    __tracebackhide__ = True
    plain = as_plain(response)
    if isinstance(plain, Mapping) and {"difficulty", "hard", "signals", "reason"} <= plain.keys():
        block, hits = plain, None
    elif not is_response(plain):
        raise _no_response(response, "a prediction, as from qpp_predictions")
    elif "qpp" not in plain:
        raise AssertionError(
            "The response has no prediction: search with qpp_client, or with a client from "
            "qpp_search.wrap in inline mode."
        )
    else:
        block, hits = plain["qpp"], hits_in(plain)
    if block["difficulty"] is None:
        raise _failure(
            "The search is neither easy nor hard: its difficulty is unknown.", block, hits
        )
    return block, hits


def _no_response(given: Any, other: str) -> OptionError:
    keys = f" with the keys {list(given)[:5]}" if isinstance(given, Mapping) else ""
    return OptionError(
        f"response must be one search's response, with its hits' ids, or {other}; "
        f"this is a {type(given).__name__}{keys}."
    )


def _failure(expectation: str, block: Mapping[str, Any] | None, hits: _Hits) -> AssertionError:
    lines = [expectation, *(_describe_prediction(block) if block else ())]
    if hits is not None:
        lines.append("top hits:" if hits else "top hits: none")
        lines += [_describe_hit(rank, hit) for rank, hit in enumerate(hits[:SHOWN_HITS], 1)]
    return AssertionError("\n".join(lines))


def _describe_prediction(block: Mapping[str, Any]) -> list[str]:
    from qpp_search._model.signals import EXPLANATIONS

    lines = [f"difficulty: {_number(block['difficulty'])}"]
    if reason := block["reason"]:
        lines.append(f"status: {block['status']} ({reason['code']}) {reason['message']}")
    lines.append("signals:" if block["signals"] else "signals: none")
    return lines + [f"  {code}: {EXPLANATIONS.get(code, '')}" for code in block["signals"]]


def _describe_hit(rank: int, hit: Mapping[str, Any]) -> str:
    texts = [value for value in hit.get("_source", {}).values() if isinstance(value, str)]
    excerpt = " ".join(" | ".join(texts)[:SHOWN_CHARACTERS].split())
    return f"  {rank}. {hit['_id']}  score {_number(hit.get('_score'))}  {excerpt}".rstrip()


def _number(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.2f}"
