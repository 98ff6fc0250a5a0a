"""Text as pieces of words, in any script, with no analyzer that a change could touch."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from itertools import chain
from threading import Lock

from cachetools import LRUCache, cached

# Thai, Lao, Burmese, Khmer, kana, Han and Hangul: spaces do not set their words apart.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_RUNS = re.compile(f"([{_UNSPACED}]+)|([^ {_UNSPACED}]+)")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
# Accents, the vowel marks of Hebrew and Arabic, soft hyphens and joiners: all optional in writing.
_OPTIONAL = re.compile("[\u0300-\u036f\u0591-\u05bd\u0640\u064b-\u065f\xad\u200c\u200d]")
_LENGTH = 4
_CACHED_GRAMS = 3_000_000  # about 100 MB; many queries find the same documents


class _Separators(dict[int, int]):
    """For `str.translate`. Unlike a pattern for word characters, it keeps Indic vowel signs."""

    def __missing__(self, code: int) -> int:
        self[code] = code if unicodedata.category(chr(code))[0] in "LMN" else ord(" ")
        return self[code]


_SEPARATORS = _Separators()


def words(text: str) -> list[str]:
    """In lower case and without accents. A script with no spaces gives each pair of characters."""
    bare = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text).casefold())
    spaced = unicodedata.normalize("NFC", bare).translate(_SEPARATORS)
    if spaced.isascii():
        return spaced.split()
    found: list[str] = []
    for run, word in _RUNS.findall(spaced):
        found += [word] if word else _windows(run, 2)
    return found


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
