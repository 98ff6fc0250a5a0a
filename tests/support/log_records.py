"""Made-up log records, for tests and benchmarks that need more than real searches would give."""

import json
import random
from datetime import UTC, datetime, timedelta

from qpp_search.logs._record import CURVE_RANKS

QUERY_ID = "0b0e7f5c-5d0c-4c8e-9d59-3a4c1c6f2f10"
START = datetime(2025, 3, 3, tzinfo=UTC)


def record(text="wing flutter", difficulty=0.3, *, hour=0.0, signals=None, block=None, **fields):
    hard = None if difficulty is None else difficulty >= 0.8
    fall = 0.4 * (1.1 - (difficulty or 0))
    sent = START + timedelta(hours=hour)
    return {
        "format": 1,
        "timestamp": sent.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "query_id": QUERY_ID,
        "user_query": text,
        "application": None,
        "index": "docs",
        "query_response_hit_ids": [f"doc-{rank}" for rank in range(10)],
        "qpp": {
            "status": "skipped" if hard is None else "ok",
            "reason": {"code": "sorted", "message": "Sort by score."} if hard is None else None,
            "difficulty": difficulty,
            "hard": hard,
            "signals": signals if signals is not None else ["flat_scores"] * bool(hard),
            "fixes": None,
            "predictors": {"sigma@100": 0.41, "sigma_max@100": 0.47, "phm1@10": 0.93},
            "expected": None,
            "profile": "builtin-1",
            "took_ms": 2.0,
            "query_id": QUERY_ID,
            **(block or {}),
        },
        "scores": [round(12 / rank**fall, 3) for rank in CURVE_RANKS],
        "barcode": [round(0.95 - fall / bar, 4) for bar in range(1, 10)],
        "missing_terms": [],
        **fields,
    }


def empty_page(text, **fields):
    nothing = {"scores": [], "barcode": [], "query_response_hit_ids": [], "total_hits": 0}
    return record(text, 1.0, signals=["no_hits"], **nothing, **fields)


def traffic(count, distinct=None, seed=0):
    """Two weeks of searches. With `distinct=None`, no two have the same text."""
    generator = random.Random(seed)
    for number in range(count):
        query = number if distinct is None else int(distinct ** generator.random())
        difficulty = query * 7919 % 1000 / 1000
        yield record(
            f"spare part {query} for model {query % 97}",
            difficulty if number % 50 else None,
            hour=number / count * 14 * 24,
            signals=["no_hits"] if difficulty > 0.95 and number % 50 else None,
            index=f"shop-{number % 3}",
            missing_terms=[str(query)] * (difficulty > 0.6),
            block={"took_ms": round(generator.lognormvariate(0.7, 0.4), 2)},
        )


def write_log(path, records):
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(each, separators=(",", ":")) + "\n" for each in records)
    return path
