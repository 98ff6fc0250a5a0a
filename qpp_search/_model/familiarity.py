"""Whether a language model knows a text. If not, its opinion does more harm than good.

A tokenizer keeps the words that its model was trained on whole, and cuts all others into pieces.
"""

import re
from collections.abc import Callable, Sequence

from qpp_search._dsl.words import split_words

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
    typed, found = _words([query]), _words(texts[:_HITS])
    of_typed, of_found = pieces(" ".join(typed)), pieces(" ".join(found))
    tokens = [*of_typed, *of_found]
    known = sum(not _UNKNOWN.fullmatch(token) for token in tokens)
    knows_language = len("".join(typed + found).encode()) * known >= _LEAST_BYTES * len(tokens) ** 2
    return knows_language and len(of_typed) * len(found) <= _STRANGER * len(of_found) * len(typed)


def _words(texts: Sequence[str]) -> list[str]:
    glance = " ".join(text[:_GLANCE] for text in texts)
    return [word for word in split_words(glance) if not any(map(str.isdigit, word))]
