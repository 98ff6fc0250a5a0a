"""Which typed words may be mistakes. The engine is not asked, so a sound search costs nothing."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from qpp_search._dsl.edit import Edit, plain_words
from qpp_search._model.features.group import TOP
from qpp_search._scoring.content_words import content_places
from qpp_search.predictors._evidence import Evidence

_WORDS, _PAIRS, _SPOILERS = 3, 6, 2  # the most that are looked into
_SHORTEST, _LONGEST = 3, 30  # letters
_LONGEST_ACRONYM = 5
_RARE = 5  # documents, in an index of up to `_SMALL_INDEX`
_SMALL_INDEX = 50_000
_LONGEST_TEXT = 100  # words; one mistake hardly matters in more


@dataclass
class Doubts:
    """Words are in lower case, and the most doubtful come first."""

    words: list[str] = field(default_factory=list)  # to respell or split
    pairs: list[str] = field(default_factory=list)  # neighbours that may be one word
    spoilers: list[str] = field(default_factory=list)  # that may be keeping hits out
    documents: dict[str, float] = field(default_factory=dict)  # that hold each content word
    unheld: set[str] = field(default_factory=set)  # by every top hit
    scale: float = 1.0  # a larger index holds each typo in as many times more documents


def doubts_of(text: str, evidence: Evidence, is_hard: bool) -> Doubts:
    """There are none if the search is not hard, and one top hit holds every word."""
    query, match = evidence.query, evidence.content or evidence.held
    if query is None or query.counts.sum() > _LONGEST_TEXT:
        return Doubts()
    places = content_places(text, query.words)
    names = [_without_clitic(query.words[place].lower()) for place in places]
    held = np.zeros((0, len(names)), bool)
    if match and match.query.in_hits is not None:
        held = match.query.in_hits[:TOP] > 0
    counts = query.doc_freq[places]
    if not is_hard and held.all(axis=1).any() and counts.all():
        return Doubts()

    holders = dict(zip(names, held.T, strict=True))
    documents = dict(zip(names, counts.tolist(), strict=True))
    unheld = {name for name in names if not holders[name].any()}
    doubts = Doubts([], [], [], documents, unheld, max(query.doc_count / _SMALL_INDEX, 1))
    typed = [word.lower() for word in plain_words(text)]
    rarest_first = sorted(documents.keys() & typed, key=lambda w: (documents[w], -len(w), w))
    capitals = (word for word in plain_words(text) if word.isupper() and not text.isupper())
    acronyms = {word.lower() for word in capitals if len(word) <= _LONGEST_ACRONYM}
    doubts.words = [
        word
        for word in rarest_first
        if _SHORTEST <= len(word) <= _LONGEST and word not in acronyms
        if documents[word] <= _RARE * doubts.scale
    ][:_WORDS]
    if is_hard and len(evidence.scores) < TOP and len(documents) > 1:
        doubts.spoilers = [word for word in rarest_first if holders[word].all()][:_SPOILERS]

    def are_apart(pair: tuple[str, str]) -> bool:
        columns = [holders[word] for word in pair if word in holders]
        if not columns or np.logical_and.reduce(columns).any():
            return False
        return Edit(" ".join(pair), "").apply(text) != text  # only spaces stand between them

    pairs = [*filter(are_apart, dict.fromkeys(pairwise(typed)))]
    pairs.sort(key=lambda pair: min(documents.get(word, math.inf) for word in pair))
    doubts.pairs = [" ".join(pair) for pair in pairs[:_PAIRS]]
    return doubts


def _without_clitic(word: str) -> str:
    """As "women" in "women's", and "aspirateur" in "l'aspirateur"."""
    return max(word.replace("\u2019", "'").split("'"), key=len)
