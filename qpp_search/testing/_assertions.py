"""Assertions on one response. A failure shows the difficulty, the signals and the top hits."""

from collections.abc import Mapping
from typing import Any

from qpp_search.errors import OptionError

SHOWN_HITS = 5
SHOWN_CHARACTERS = 80

Response = Any  # a dict from opensearch-py, or elasticsearch-py's look-alike


def assert_easy(response: Response, *, below: float | None = None) -> None:
    """The search is not `hard`, or, with `below`, its difficulty is under that value."""
    __tracebackhide__ = True
    block = _prediction(response)
    if below is None and block["hard"]:
        raise _failure("Expected an easy search, but it is hard.", response)
    if below is not None and not block["difficulty"] < below:
        raise _failure(f"Expected a difficulty below {below}.", response)


def assert_hard(response: Response, *, signal: str | None = None) -> None:
    """The search is `hard`, and `signal`, if given, is among the reasons."""
    __tracebackhide__ = True
    block = _prediction(response)
    if not block["hard"]:
        raise _failure("Expected a hard search, but it is not.", response)
    if signal is not None and signal not in block["signals"]:
        raise _failure(f"Expected the signal {signal!r}.", response)


def assert_finds(response: Response, document_id: str | int, *, within: int = 1) -> None:
    """The document is among the first `within` hits."""
    __tracebackhide__ = True
    if within < 1:
        raise OptionError(f"within must be 1 or more, not {within}.")
    ids = [hit.get("_id") for hit in _hits(response)]
    wanted = str(document_id)
    if wanted not in ids[:within]:
        place = f"at rank {ids.index(wanted) + 1}" if wanted in ids else "not among the hits"
        raise _failure(f"Expected {wanted!r} in the top {within}, but it is {place}.", response)


def _prediction(response: Response) -> Mapping[str, Any]:
    __tracebackhide__ = True
    if "qpp" not in response:
        raise AssertionError(
            "The response has no prediction: search with qpp_client, or with a client from "
            "qpp_search.wrap in inline mode."
        )
    block: Mapping[str, Any] = response["qpp"]
    if block["difficulty"] is None:
        raise _failure("The search is neither easy nor hard: its difficulty is unknown.", response)
    return block


def _hits(response: Response) -> list[Mapping[str, Any]]:
    return list(response["hits"].get("hits", [])) if "hits" in response else []


def _failure(expectation: str, response: Response) -> AssertionError:
    lines = [expectation]
    if "qpp" in response:
        lines += _describe_prediction(response["qpp"])
    hits = _hits(response)[:SHOWN_HITS]
    lines.append("top hits:" if hits else "top hits: none")
    lines += [_describe_hit(rank, hit) for rank, hit in enumerate(hits, 1)]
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
    return f"  {rank}. {hit.get('_id')}  score {_number(hit.get('_score'))}  {excerpt}".rstrip()


def _number(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.2f}"
