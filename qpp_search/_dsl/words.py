"""Where the words of a text are, in any script, with no analyzer."""

import re
import unicodedata

# Thai, Lao, Burmese, Khmer, kana, Han and Hangul: spaces do not set their words apart.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_RUNS = re.compile(f"([{UNSPACED}]+)|[^ {UNSPACED}]+")

Span = tuple[int, int]


class _Separators(dict[int, int]):
    """For `str.translate`. Unlike a pattern for word characters, it keeps Indic vowel signs."""

    def __missing__(self, code: int) -> int:
        self[code] = code if unicodedata.category(chr(code))[0] in "LMN" else ord(" ")
        return self[code]


_SEPARATORS = _Separators()


def split_runs(text: str) -> list[str]:
    """Each run of letters and digits, which in a script with no spaces may hold many words."""
    return text.translate(_SEPARATORS).split()


def word_set(text: str) -> set[str]:
    """Its `split_runs`, in lower case."""
    return set(split_runs(text.lower()))


def word_spans(text: str) -> list[Span]:
    """Each run of letters and digits. A script with no spaces gives each pair of characters."""
    spans: list[Span] = []
    for run in _RUNS.finditer(text.translate(_SEPARATORS)):
        start, end = run.span()
        paired = run[1] and end - start > 2
        spans += [(at, at + 2) for at in range(start, end - 1)] if paired else [(start, end)]
    return spans


def split_words(text: str) -> list[str]:
    """The text at each of `word_spans`."""
    if text.isascii():
        return text.translate(_SEPARATORS).split()
    return [text[start:end] for start, end in word_spans(text)]


def squeezed(text: str) -> str:
    """Its letters and digits, in lower case: "NP-100" and "np 100" are the same."""
    return text.translate(_SEPARATORS).replace(" ", "").casefold()
