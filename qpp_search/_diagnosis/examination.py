"""Makes the searches that the rules need, a whole round at a time, and adds up the causes."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from qpp_search._diagnosis.causes import Case
from qpp_search._diagnosis.live import LiveIndex, LivePage
from qpp_search._diagnosis.synonyms import guess_synonyms
from qpp_search._dsl.edit import Edit
from qpp_search._dsl.words import word_set
from qpp_search.errors import InputError
from qpp_search.logs._masking import is_masked, masked
from qpp_search.logs._reading import LogReader
from qpp_search.logs._record import encode
from qpp_search.reporting._diagnosis import CauseTotal, Diagnosis, Finding, ShownHit
from qpp_search.reporting._queries import QuerySummary
from qpp_search.reporting._summary import Summary, summarize

_PIECES = 3  # unknown words of one query


def diagnose_log(summary: Summary, live: LiveIndex, top: int) -> Summary:
    """Adds a diagnosis of up to `top` queries: the troubled ones, then the most frequent."""
    if not summary.queries:
        raise InputError("no record in the log has the query's text, so none can be tried.")
    index = live.runner.index
    # The log may know the index by another name, such as an alias.
    queries = [query for query in summary.queries if index in query.indices] or summary.queries
    chosen = sorted(queries, key=lambda query: not _is_troubled(query))[:top]
    readable = [query for query in chosen if not is_masked(query.text)]
    pages = live.search((query.text for query in readable), fixes=True)
    cases = [Case(query, pages[query.text]) for query in readable]
    # A split word hurts without a trace in the log, unless the application did better than this.
    cases = [c for c in cases if _is_troubled(c.logged) or (c.live.correction and c.is_as_logged)]
    if live.runner.template.fields:
        _add_served(cases, live)
    good = [
        query.text for query in queries if query.difficulty is not None and not _is_troubled(query)
    ]
    summary.diagnosis = _diagnosis(cases, good, live, True, len(chosen) - len(readable))
    return summary


def diagnose_list(counts: Counter[str], live: LiveIndex, top: int) -> Summary:
    """The report on the `top` commonest texts, as if they had all been searched just now."""
    texts = [text for text, _ in counts.most_common(top)]
    pages = live.search((text for text in texts if not is_masked(masked(text))), fixes=True)
    if not pages:
        raise InputError(
            "every query holds a mask, an address or a card number, so none can be tried."
        )
    lines = ([encode(page.record | {"count": counts[text]})] for text, page in pages.items())
    summary = summarize(LogReader("The list", lines), hardest=top)
    cases = [
        Case(query, page)
        for query in summary.queries
        if (page := pages.get(query.text))
        if page.is_hard or page.correction or page.unknown or page.difficulty is None
    ]
    good = [text for text, page in pages.items() if page.is_good and not page.unknown]
    summary.diagnosis = _diagnosis(cases, good, live, False, len(texts) - len(pages))
    return summary


def _is_troubled(query: QuerySummary) -> bool:
    return query.needs_fixing or bool(query.missing_terms or query.fixes)


def _add_served(cases: list[Case], live: LiveIndex) -> None:
    """A plain search stands in for the application's, so only the log shows what users saw."""
    differing = [
        case
        for case in cases
        if case.logged.needs_fixing and case.logged.usually_hard and not case.live.is_hard
        if not case.is_as_logged
    ]
    found = live.hits_with(key for case in differing for key in case.logged.hit_ids)
    for case in differing:
        case.served = [found.get(key) or ShownHit(key, "") for key in case.logged.hit_ids]


def _diagnosis(
    cases: list[Case], good: list[str], live: LiveIndex, from_log: bool, skipped: int
) -> Diagnosis:
    scored = [case for case in cases if case.live.difficulty is not None]
    for case, page in _searched(live, {case: case.live.correction for case in scored}):
        case.corrected = page
    _try_other_fields(scored, live)
    _try_synonyms(scored, good, live)
    if not live.runner.template.fields:
        plain = live.search_plainly(case.live.text for case in scored if case.live.is_hard)
        for case in scored:
            case.plain = plain.get(case.live.text)
    findings = sorted((case.finding() for case in scored), key=lambda found: -found.searches)
    index, unscored = live.runner.index, len(cases) - len(scored)
    return Diagnosis(
        index, datetime.now(UTC), from_log, _totals(findings), findings, skipped, unscored
    )


def _try_other_fields(cases: list[Case], live: LiveIndex) -> None:
    """A word is sought with all that is attached to it, since a keyword is matched whole."""
    pieces = {
        case: [p for p in case.live.text.split() if not word_set(p).isdisjoint(case.live.unknown)]
        for case in cases
    }
    found = live.fields_holding(piece for each in pieces.values() for piece in each[:_PIECES])
    for case, each in pieces.items():
        case.elsewhere = {piece: found[piece] for piece in each if piece in found}


def _try_synonyms(cases: list[Case], good: list[str], live: LiveIndex) -> None:
    words = {case: word for case in cases if (word := case.live.lacking_word)}
    rests = {case: Edit(word, "").apply(case.live.text) for case, word in words.items()}
    lacking = {}
    for case, page in _searched(live, rests, with_texts=True):
        case.rest, lacking[case.live.text] = page, (words[case], page)
    votes = guess_synonyms(lacking, good)
    guessed = {}
    for case, word in words.items():
        if likeliest := votes.get(case.live.text, Counter()).most_common(1):
            case.guess, case.votes = likeliest[0]
            guessed[case] = Edit(word, case.guess).apply(case.live.text)
    for case, page in _searched(live, guessed):
        case.with_guess = page


def _searched(
    live: LiveIndex, texts: Mapping[Case, str | None], with_texts: bool = False
) -> Iterable[tuple[Case, LivePage]]:
    pages = live.search(filter(None, texts.values()), with_texts=with_texts)
    return [(case, pages[text]) for case, text in texts.items() if text]


def _totals(findings: list[Finding]) -> list[CauseTotal]:
    totals = {found.cause: CauseTotal(found.cause, 0, 0) for found in findings}
    for found in findings:
        totals[found.cause].searches += found.searches
        totals[found.cause].queries += 1
    totals.pop("none", None)
    return sorted(totals.values(), key=lambda total: -total.searches)
