"""The list of queries, as the data that the page's script shows."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from qpp_search.logs._record import MAX_NAME, TOP
from qpp_search.reporting._advice import PROBLEMS, advise, logged_fixes
from qpp_search.reporting._diagnosis import CAUSES, Finding, ShownHit
from qpp_search.reporting._queries import QuerySummary, urgency
from qpp_search.reporting._summary import Summary
from qpp_search.reporting._typical import relative
from qpp_search.reporting._wording import clip, date, when

# Bytes for hits and curves. The queries at the end of the list go without them.
LOG_DETAIL_BYTES = 2_000_000
DIAGNOSIS_DETAIL_BYTES = 12_000_000
_KEY_LENGTH = 80


@dataclass
class QueryGroup:
    """The queries that share a cause or a problem."""

    code: str
    label: str
    advice: str
    searches: int
    queries: int


def query_groups(summary: Summary) -> list[QueryGroup]:
    """The costliest first. No query is in two."""
    if summary.diagnosis:
        return [
            QueryGroup(total.cause, *CAUSES[total.cause], total.searches, total.queries)
            for total in summary.diagnosis.causes
        ]
    groups: dict[str, QueryGroup] = {}
    for query in summary.queries + summary.term_queries:
        if problem := advise(query).problem:
            group = groups.setdefault(problem, QueryGroup(problem, *PROBLEMS[problem], 0, 0))
            group.searches += query.hard
            group.queries += 1
    return sorted(groups.values(), key=lambda group: -group.searches)


def link_key(text: str) -> str:
    """Names a query in an address, the same in every report."""
    key = " ".join(text.lower().split())
    if len(key) <= _KEY_LENGTH:
        return key
    return f"{key[: _KEY_LENGTH // 2]}~{hashlib.sha256(key.encode()).hexdigest()[:12]}"


def script_json(value: object) -> str:
    """JSON that cannot end the script element that holds it."""
    return msgspec.json.encode(value).decode().replace("<", "\\u003c")


def query_rows(summary: Summary) -> list[dict[str, Any]]:
    """In the order in which to fix them."""
    diagnosis = summary.diagnosis
    findings = {finding.text: finding for finding in diagnosis.queries} if diagnosis else {}
    term_places = {term.term: at for at, term in enumerate(summary.missing_terms)}
    room = DIAGNOSIS_DETAIL_BYTES if diagnosis else LOG_DETAIL_BYTES
    rows = []
    for query in _in_order(summary.queries + summary.term_queries, findings):
        finding = findings.get(query.text)
        row = _counts(query) | _verdict(query, finding, diagnosed=bool(diagnosis))
        row["words"] = [term_places[term] for term in query.listed_terms]
        details = _details(query, finding)
        if summary.has_times:
            row |= _change(query, finding)
        if summary.has_times and query.is_dated:
            details |= {"lastSeen": when(query.last_seen), "usualTime": when(query.usual_time)}
        if (size := len(script_json(details).encode())) <= room:
            row["details"] = details
            room -= size
        rows.append(row)
    return rows


def _in_order(
    queries: Iterable[QuerySummary], findings: Mapping[str, Finding]
) -> list[QuerySummary]:
    to_fix = (text for text, finding in findings.items() if finding.cause != "none")
    places = {text: at for at, text in enumerate(to_fix)}

    def place(query: QuerySummary) -> tuple[object, ...]:
        # A query that the live index answers well is no longer urgent.
        return places.get(query.text, len(places)), query.text in findings, urgency(query)

    return sorted(queries, key=place)


def _counts(query: QuerySummary) -> dict[str, Any]:
    return {
        "key": link_key(query.text),
        "text": clip(query.text),
        "searches": query.searches,
        "hard": query.hard,
        "empty": query.zero_result,
        "difficulty": query.difficulty,
        "signals": [clip(code, 40) for code in query.signals[:TOP]],
        "missing": clip(", ".join(query.blamed_terms), 120),
    }


def _verdict(query: QuerySummary, finding: Finding | None, diagnosed: bool) -> dict[str, Any]:
    if finding:
        label = CAUSES[finding.cause][0]
        return {"group": finding.cause, "label": label, "action": clip(finding.action, 600)}
    problem, action = advise(query)
    if problem is None:
        return {"action": action}
    if diagnosed:
        return {"group": "undiagnosed", "label": "Not diagnosed", "action": action}
    return {"group": problem, "label": PROBLEMS[problem][0], "action": action}


def _change(query: QuerySummary, finding: Finding | None) -> dict[str, str]:
    if query.fixed_since and (finding is None or finding.cause == "none"):
        return {"change": "fixed", "status": f"Fixed on {date(query.fixed_since)}"}
    if query.hard_since:
        return {"change": "turned", "status": f"Hard since {date(query.hard_since)}"}
    return {}


def _details(query: QuerySummary, finding: Finding | None) -> dict[str, Any]:
    details: dict[str, Any] = {
        "indices": clip(", ".join(name or "all indices" for name in query.indices), 80),
        "filters": clip(", ".join(query.filters), 120),
        "filteredEmpty": query.filtered_empty,
        "curve": relative(query.scores),
        "barcode": [round(length, 3) for length in query.barcode],
    }
    if finding:
        return details | {
            "hits": _hits(finding.before),
            "after": _hits(finding.after),
            "fix": finding.fix and clip(finding.fix),
            "synonym": finding.word and finding.synonym
            and clip(f"{finding.word} → {finding.synonym}"),
            "difficulties": [finding.difficulty, finding.fix_difficulty],
            "filters": clip(", ".join(finding.filters), 120) or details["filters"],
        }  # fmt: skip
    return details | {
        "hits": [[clip(name, MAX_NAME)] for name in query.hit_ids],
        "isEmpty": query.usually_empty or query.total_hits == 0,
        "totalHits": query.total_hits,
        "fixes": [fix.action for fix in logged_fixes(query)[:TOP]],
    }


def _hits(hits: Sequence[ShownHit]) -> list[list[str]]:
    return [[clip(hit.id, MAX_NAME), clip(hit.title, 160)] for hit in hits[:TOP]]
