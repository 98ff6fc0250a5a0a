"""Text as pieces of words, in any script, with no analyzer that a change could touch."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from itertools import chain
from threading import Lock

from cachetools import LRUCache, cached

from qpp_search._dsl.words import UNSPACED, split_words

_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
# Accents, the vowel marks of Hebrew and Arabic, soft hyphens and joiners: all optional in writing.
_OPTIONAL = re.compile("[\u0300-\u036f\u0591-\u05bd\u0640\u064b-\u065f\xad\u200c\u200d]")
_LENGTH = 4
_CACHED_GRAMS = 3_000_000  # about 100 MB; many queries find the same documents


def words(text: str) -> list[str]:
    """In lower case and without accents. A script with no spaces gives each pair of characters."""
    bare = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text).casefold())
    return split_words(unicodedata.normalize("NFC", bare))


@lru_cache(maxsize=50_000)
def word_grams(word: str) -> tuple[str, ...]:
    """The pieces of one word."""
    if _IS_UNSPACED(word):
        return (word, *word) if len(word) > 1 else (word,)
    return tuple(_windows(f" {word} ", _LENGTH))


@cached(LRUCache(_CACHED_GRAMS, getsizeof=lambda counts: len(counts) + 50), lock=Lock())
def grams(text: str) -> Counter[str]:
    """How often each piece occurs, in order of first appearance. Shared: do not change it."""
    return Counter(chain.from_iterable(map(word_grams, words(text))))


def _windows(text: str, length: int) -> list[str]:
    return [text[at : at + length] for at in range(max(1, len(text) - length + 1))]
