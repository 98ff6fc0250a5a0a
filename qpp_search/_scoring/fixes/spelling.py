"""Other ways to write the doubtful words: respelt, split or joined."""

import math
from collections.abc import Iterator
from itertools import chain

from rapidfuzz.distance import OSA
from rapidfuzz.process import extract

from qpp_search._dsl.edit import Edit
from qpp_search._dsl.words import word_set
from qpp_search._fetch.lookalikes import Lookalikes, edits_allowed
from qpp_search._fetch.steps import Steps, all_of
from qpp_search._scoring.content_words import FUNCTION_WORDS
from qpp_search._scoring.fixes import odds
from qpp_search._scoring.fixes.doubts import Doubts

_TRIED = 2  # single edits

type Rated = list[tuple[Edit, float]]


def spellings(doubts: Doubts, lookalikes: Lookalikes) -> Steps[dict[tuple[Edit, ...], float]]:
    """What to try, with its odds: the likeliest edits alone, and each word's best at once."""
    respellings = (_respellings(word, doubts, lookalikes) for word in doubts.words)
    found = yield from all_of([_spacings(doubts, lookalikes), *respellings])
    likely = [each for each in chain(*found) if each[1] > odds.WORTH_TRYING]
    likely.sort(key=lambda each: -each[1])
    chosen: dict[tuple[Edit, ...], float] = {(edit,): value for edit, value in likely[:_TRIED]}
    if len(together := dict(_apart(likely))) > 1:
        chosen[*together] = odds.of_several([*together.values()])
    return chosen


def _respellings(word: str, doubts: Doubts, lookalikes: Lookalikes) -> Steps[Rated]:
    """They are read from documents, so they are real words even if the index holds stems."""
    documents = [*map(word_set, (yield from lookalikes.texts_near(word)))]
    vocabulary = [*set[str]().union(*documents)]
    near = extract(
        word, vocabulary, scorer=OSA.distance, score_cutoff=edits_allowed(word), limit=None
    )
    rated = []
    for other, distance, _ in sorted(near):
        if distance and not any(map(str.isdigit, other)):
            support = sum(1 / rank for rank, words in enumerate(documents, 1) if other in words)
            edit = Edit(word, other)
            rated.append((edit, odds.of_respelling(edit, distance, support, doubts)))
    return rated


def _spacings(doubts: Doubts, lookalikes: Lookalikes) -> Steps[Rated]:
    edits = [Edit(pair, pair.replace(" ", "")) for pair in doubts.pairs]
    edits += [Edit(w, f"{w[:at]} {w[at:]}") for w in doubts.words for at in range(1, len(w))]
    pieces = dict.fromkeys(piece for edit in edits for piece in edit.new.split())
    counts = dict.fromkeys(FUNCTION_WORDS, math.inf) | (yield from lookalikes.counts([*pieces]))
    rated = []
    for edit in edits:
        if 0 < (documents := min(counts.get(piece, 0) for piece in edit.new.split())) < math.inf:
            rate = odds.of_split if " " in edit.new else odds.of_join
            rated.append((edit, rate(edit, documents, doubts)))
    return rated


def _apart(likely: Rated) -> Iterator[tuple[Edit, float]]:
    """Each edit whose words no likelier one has touched."""
    touched: set[str] = set()
    for edit, value in likely:
        if touched.isdisjoint(edit.old.split()):
            touched.update(edit.old.split(), edit.new.split())
            yield edit, value
