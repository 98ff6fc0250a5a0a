"""What to do about a query, as far as the log alone can tell."""

from collections.abc import Sequence
from typing import NamedTuple

from qpp_search.logs._reading import LoggedFix
from qpp_search.logs._record import WORD
from qpp_search.reporting._queries import QuerySummary
from qpp_search.reporting._wording import clip, counted, date, quoted

# Each problem's name, and what to do about all of its queries.
PROBLEMS = {
    "regressed": ("Went well before", "Look for a recent change to the index or the query."),
    "spelling": ("Misspelt", "Offer the correction, or search for it when the page is poor."),
    "extra_word": ("A word too many", "Search again without the word when the page is poor."),
    "filtered": ("Empty under a filter", "Offer to lift the filter when nothing passes it."),
    "empty": ("Nothing found", "Allow for typos, require fewer words, or add the content."),
    "word": ("A word finds nothing", "Correct its spelling, or add a synonym for it."),
    "topic": ("Little of the query matches", "Add the content, or tell users that there is none."),
    "order": ("The words match, but poorly", "Look at the hits, and change how they are ranked."),
}
_FIX_PROBLEMS = {"spelling": "spelling", "drop_word": "extra_word", "drop_filter": "filtered"}

# The first of these that a query has gives the advice, if no word is to blame.
_SIGNAL_ADVICE = {
    "meaning_mismatch": "The hits are about something else. Add content, or rerank by meaning.",
    "judged_irrelevant": "No top hit answers it. Add content, or try semantic search.",
    "better_hit_below": "A better hit lies below the first. Rerank the top hits.",
    "weak_match": "No hit holds much of the query. Check that the content exists.",
    "scattered_results": "The hits have little in common. Offer facets or suggestions.",
    "flat_scores": "Many hits match about as well. Boost titles or phrases, or rerank.",
    "no_clear_winner": "No hit stands out. Boost exact matches, or popular documents.",
}
_MIN_LETTERS = 3  # shorter words are mostly stop words, which are never missing
_LONG_QUERY = 4  # words
_NAMED = 3


class Advice(NamedTuple):
    """One of `PROBLEMS`, or None if there is nothing to fix, and a sentence or two."""

    problem: str | None
    action: str


def advise(query: QuerySummary) -> Advice:
    """A logged fix comes first, since it was tried on the index."""
    words = query.blamed_terms
    if query.is_fixed:
        return Advice(None, "Its recent searches go well.")
    if not query.hard:
        if query.difficulty is None:
            return Advice(None, "None of its searches has a verdict.")
        lacking = f", though no top hit holds {_named(words)}" if words else ""
        return Advice(None, f"It goes well{lacking}.")
    if fixes := logged_fixes(query):
        return fixes[0]
    if 2 * query.filtered_empty > query.hard:
        emptied = counted(query.filtered_empty, "search", "searches")
        only = ", and the others had hits" if _only_filters_empty_it(query) else ""
        return Advice(
            "filtered",
            f"{emptied} found nothing under a filter on {_named(query.filters)}{only}. "
            "Offer to lift the filter.",
        )
    if query.hard_since:
        lack = f" No top hit holds {_named(words)} now." if words else ""
        return Advice("regressed", f"Check what changed around {date(query.hard_since)}.{lack}")
    if query.usually_empty:
        what = f"the spelling of {_named(words)}" if words else "whether every word has to match"
        return Advice("empty", f"Check {what}, and that the content exists.")
    if not query.usually_hard:
        problem = "empty" if 2 * query.zero_result > query.hard else "order"
        return Advice(problem, "It mostly goes well of late. Check what its hard searches share.")
    if words:
        return _missing_word_advice(query)
    found = (advice for code, advice in _SIGNAL_ADVICE.items() if code in query.signals)
    return Advice("order", next(found, "No single cause stands out. Look at its hits."))


def logged_fixes(query: QuerySummary) -> list[Advice]:
    """Those that this version understands, the best first, unless the query needs none."""
    return [
        Advice(_FIX_PROBLEMS[fix.kind], _offer(fix))
        for fix in query.fixes
        if query.needs_fixing and fix.kind in _FIX_PROBLEMS
        if fix.text or fix.kind == "drop_filter"
    ]


def _offer(fix: LoggedFix) -> str:
    if fix.kind == "drop_filter":
        field = f" on {quoted(fix.field)}" if fix.field else ""
        return f"Offer the results without the filter{field}."
    text = f"“{clip(fix.text or '')}”"
    return f"Did you mean {text}?" if fix.kind == "spelling" else f"Search for {text} instead."


def _only_filters_empty_it(query: QuerySummary) -> bool:
    return query.filtered_empty == query.zero_result < query.searches


def _missing_word_advice(query: QuerySummary) -> Advice:
    words = query.blamed_terms
    typed = {word for word in WORD.findall(query.text.lower()) if len(word) >= _MIN_LETTERS}
    lack = f"No top hit holds {_named(words)}."
    most_missing = len(words) > 1 and 2 * len(words) >= len(typed)
    # One typo leaves most of a long query to match.
    if most_missing or (len(typed) >= _LONG_QUERY and "weak_match" in query.signals):
        return Advice("topic", f"{lack} Add the content, or say that there is none.")
    return Advice("word", f"{lack} Correct the spelling, or add a synonym.")


def _named(words: Sequence[str]) -> str:
    names = [quoted(word) for word in words[:_NAMED]]
    if len(words) > _NAMED:
        names.append(f"{len(words) - _NAMED} more")
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
