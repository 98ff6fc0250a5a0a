"""Pairs queries with their judgments, and names what has no partner."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice

from qpp_search.errors import InputError
from qpp_search.inputs._judgments import Judgments
from qpp_search.inputs._text import quoted

_NUMBERED = re.compile(r"([A-Za-z_-]*)(\d+)")


@dataclass(frozen=True)
class Matched:
    """The judgments that belong to queries, and what was left over on each side."""

    judgments: Judgments  # by query id, in the order of the queries
    unjudged: list[str]  # queries without judgments
    unasked: list[str]  # judgments without a query


def match(queries: Mapping[str, str], judgments: Judgments) -> Matched:
    """By id, or by text where that pairs more, since Quepid and Workbench files have no ids."""
    by_id = paired_ids(queries, judgments)
    by_text = {key: text for key, text in queries.items() if text in judgments}
    pairs = max(by_id, by_text, key=len)
    if not pairs:
        raise InputError(
            f"no query has judgments: the queries are named {examples(queries)}, "
            f"and the judgments are for {examples(judgments)}."
        )
    used = set(pairs.values())
    return Matched(
        {key: judgments[theirs] for key, theirs in pairs.items()},
        [key for key in queries if key not in pairs],
        [key for key in judgments if key not in used],
    )


def paired_ids(ours: Collection[str], theirs: Collection[str]) -> dict[str, str]:
    """Their id for each of ours. A TREC topic may be `051` or `MB051`, and its judgments `51`."""
    mine, other = _by_number(ours), _by_number(theirs)
    prefixes = [{prefix for prefix, _ in side} for side in (mine, other)]
    if all(len(each) == 1 for each in prefixes) and {""} in prefixes:
        (prefix,) = prefixes[0]
        other = {(prefix, number): key for (_, number), key in other.items()}
    alike = {key: other[form] for form, key in mine.items() if form in other}
    return {key: alike.get(key, key) for key in ours if key in alike or key in theirs}


def _by_number(ids: Iterable[str]) -> dict[tuple[str, str], str]:
    """By prefix and number. Ids that only zeros tell apart, such as 007 and 7, are left out."""
    matches = filter(None, map(_NUMBERED.fullmatch, ids))
    forms = {found[0]: (found[1], found[2].lstrip("0")) for found in matches}
    uses = Counter(forms.values())
    return {form: key for key, form in forms.items() if uses[form] == 1}


def check_documents(rankings: Mapping[str, Collection[str]], judgments: Judgments) -> None:
    """Refuse rankings that share no document with the judgments: every metric would be 0."""
    if any(not judgments[query].keys().isdisjoint(rankings[query]) for query in judgments):
        return
    query = next((query for query in judgments if rankings[query]), None)
    if query is None:
        raise InputError(
            "no query found any hit; check the index, and the fields that are searched."
        )
    raise InputError(
        f"no hit has a judgment: the hits have ids such as {examples(rankings[query])}, "
        f"and the judgments {examples(judgments[query])}."
    )


def examples(names: Iterable[str], count: int = 3) -> str:
    """The first few names, for a message."""
    first = [quoted(name) for name in islice(names, count + 1)]
    return ", ".join(first[:count] + ["..."] * (len(first) > count))
