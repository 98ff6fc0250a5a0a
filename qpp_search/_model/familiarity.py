"""Whether a language model knows a text. If not, its opinion does more harm than good.

A tokenizer keeps the words that its model was trained on whole, and cuts all others into pieces.
"""

import re
from collections.abc import Callable, Sequence

from qpp_search._dsl.words import split_runs, split_words

Pieces = Callable[[str], Sequence[str]]  # a text's tokens

_GLANCE = 100  # characters of the query and of each hit
_HITS = 5
# Of letters, for each token. An English tokenizer has 4.5 for English, and under 3 for German.
_LEAST_BYTES = 3.1
_STRANGER = 1.35  # tokens for each word of the query, over the same for the hits
_UNKNOWN = re.compile(r"\[UNK\]|<unk>")


def suits(model: object, query: str, texts: Sequence[str]) -> bool:
    """False for a foreign language, and for a query of names that the model has not learnt.

    A function of the application's own is taken to know its texts.
    """
    pieces: Pieces | None = getattr(model, "pieces", None)
    if pieces is None:
        return True
    typed, found = _glance([query]), _glance(texts[:_HITS])
    of_typed, of_found = pieces(typed), pieces(found)
    tokens = [*of_typed, *of_found]
    known = sum(not _UNKNOWN.fullmatch(token) for token in tokens)
    letters = (typed + found).replace(" ", "")
    if len(letters.encode()) * known < _LEAST_BYTES * len(tokens) ** 2:
        return False
    typed_words, found_words = len(split_words(typed)), len(split_words(found))
    return len(of_typed) * found_words <= _STRANGER * len(of_found) * typed_words


def _glance(texts: Sequence[str]) -> str:
    """Their first words, less numbers and punctuation."""
    runs = split_runs(" ".join(text[:_GLANCE] for text in texts))
    return " ".join(run for run in runs if not any(map(str.isdigit, run)))
