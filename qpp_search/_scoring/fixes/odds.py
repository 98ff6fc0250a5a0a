"""The log of the odds that an edit helps: what the edit says, plus what its trial shows.

The weights are those of a logistic regression, rounded. benchmarks/fixes/README.md has its data.
"""

import math

from qpp_search._dsl.edit import Edit
from qpp_search._scoring.content_words import FUNCTION_WORDS
from qpp_search._scoring.fixes.doubts import Doubts

WORTH_TRYING = -1.5
WORTH_OFFERING = 0.25


def of_respelling(edit: Edit, distance: int, support: float, doubts: Doubts) -> float:
    """`support` adds 1 / rank for each nearby document that holds the new word."""
    old, new = edit.old, edit.new
    odds = 0.4 * math.log(support) - 0.95 * (distance - 1) - 0.25 * max(7 - len(old), 0)
    odds -= 0.5 * (3 * distance >= len(old) > 3)  # little of the word is left
    odds -= 0.35 * (old[0] != new[0])
    odds -= 0.35 * (old.startswith(new) or new.startswith(old))  # it may be just another form
    if sorted(old) == sorted(new):
        odds += 0.85
    elif len(old) == len(new) or (len(new) < len(old) and set(new) != set(old)):
        odds -= 0.6  # a stray letter is rarer than one that is left out or doubled
    return odds + _of_typed_word(old, doubts)


def of_split(edit: Edit, documents: float, doubts: Doubts) -> float:
    """`documents` hold the rarer half."""
    has_scrap = any(len(half) < 3 and half not in FUNCTION_WORDS for half in edit.new.split())
    odds = -1.0 - 1.1 * has_scrap + 0.2 * math.log(min(max(documents, 1), 30))
    return odds + _of_typed_word(edit.old, doubts)


def of_join(edit: Edit, documents: float, doubts: Doubts) -> float:
    """`documents` hold the joined word."""
    halves = edit.old.split()
    rarer = min(doubts.documents.get(half, math.inf) for half in halves)
    odds = 0.75 * min(max(math.log(documents / max(rarer, 1)), -3), 3)
    is_real_word_missed = rarer > 0 and not doubts.unheld.isdisjoint(halves)
    return odds + 0.2 * min(len(edit.new), 8) - 0.15 - 0.6 * is_real_word_missed


def of_several(each: list[float]) -> float:
    """Enough edits would bend any off-topic text into one that the index can answer."""
    return sum(each) - 0.5 * (len(each) - 1)


def of_trial(before: float, after: float, coverage: float) -> float:
    """From the two difficulties, and the largest share of the words that a new hit holds."""
    return 0.57 * (_stretched(before) - _stretched(after)) + coverage


def _of_typed_word(word: str, doubts: Doubts) -> float:
    """A word that documents hold may be meant as typed."""
    if not (documents := doubts.documents[word]):
        return 0.1
    return -0.5 - 0.3 * math.log(max(documents / doubts.scale, 1)) - 0.6 * (word in doubts.unheld)


def _stretched(difficulty: float) -> float:
    """Difficulty is a percentile, so a step near either end means more."""
    return math.log((difficulty + 0.02) / (1.02 - difficulty))
