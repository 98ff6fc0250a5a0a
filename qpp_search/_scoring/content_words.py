"""The typed words as a reader would take them, whatever the analyzer does.

Function words are left out, and a word is held in any of its forms. So an index that neither stems
nor drops stop words is judged like one that does.
"""

import re
from collections.abc import Iterator
from string import punctuation

_FUNCTION_WORDS = """
a about above after again all also am an and another any anybody anyone anything are aren't as at
be because been before being below between both but by can can't cannot could did didn't do does
doesn't doing don't during each either else ever for from had has have having he her here hers him
his how however i i'd i'll i'm i've if in into is isn't it it's its itself just may me might more
most much must my myself no nor not now of on once only onto or other others our ours over please
same shall she should so some somebody someone something such than that that's the their theirs them
then there there's these they this those through thus to too under until upon us very via was wasn't
we were what what's when where whether which while who whom whose why will with within would you
your yours
"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())

# In a request, such as "I want to know", these say nothing of its subject. Elsewhere they may.
_REQUEST_WORDS = """
able actually advice advise appreciate ask asking basically dear even feel feeling find get getting
give got guys hello hey hi idea ideas interested kindly know let like look looking lot lots love
make maybe need needed needs possible prefer quite rather really recommend say seem seems still
suggest sure tell thank thanks thing things think try trying want wanted wants way ways wish wonder
wondering
"""
_IN_A_REQUEST = FUNCTION_WORDS.union(_REQUEST_WORDS.split())
_REQUEST = re.compile(r"\b(?:i|im|me|my|we|please|anyone|someone)\b", re.IGNORECASE)

_SHORTEST_STEM = 4
_LONGEST_ENDING = 3
_LETTERS = re.compile(r"[^\W\d]+")


def content_places(text: str, words: list[str]) -> list[int]:
    """Which of the text's words carry its content. If none does, all do."""
    empty = _IN_A_REQUEST if _REQUEST.search(text) else FUNCTION_WORDS
    places = [place for place, word in enumerate(words) if not _is_among(word, empty)]
    return places or list(range(len(words)))


def _is_among(word: str, empty: frozenset[str]) -> bool:
    """Capitals mark a name, as in "US" or "WHO"."""
    is_name = len(word) > 1 and word.isupper()
    return not is_name and word.casefold().replace("\u2019", "'") in empty


def function_share(text: str) -> float:
    """Of the text's words. A question has many, and a list of keywords has none."""
    words = [word.strip(punctuation) for word in text.split()]
    return sum(_is_among(word, FUNCTION_WORDS) for word in words) / max(len(words), 1)


def other_forms(term: str, vocabulary: str) -> Iterator[str]:
    """The terms that differ from `term` by an ending. `vocabulary` has NUL around each of its own.

    The shorter of the two may lose one letter, as "study" does in "studies".
    """
    if not _LETTERS.fullmatch(term):
        return
    start = "\0" + term[: max(_SHORTEST_STEM, len(term) - _LONGEST_ENDING - 1)]
    if len(term) == _SHORTEST_STEM and term.endswith("s"):
        start = start[:-1]
    at = vocabulary.find(start) if len(term) >= _SHORTEST_STEM - 1 else -1
    while at != -1:
        end = vocabulary.index("\0", at + 1)
        other = vocabulary[at + 1 : end]
        if other != term and _are_forms(*sorted((term, other), key=len)):
            yield other
        at = vocabulary.find(start, end)


def _are_forms(short: str, long: str) -> bool:
    if len(short) < _SHORTEST_STEM:
        return long == f"{short}s"
    stem = short[:-1] if _SHORTEST_STEM < len(short) < len(long) else short
    return len(long) - len(short) <= _LONGEST_ENDING and long.startswith(stem)
