"""An embedder turns texts into vectors. Its cosines are put on the scale that profiles know."""

import inspect
import statistics
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike, fspath
from typing import Any, cast

import numpy as np

from qpp_search._model.familiarity import Pieces, suits
from qpp_search._model.features.group import TOP
from qpp_search._model.onnx_model import load_onnx_model
from qpp_search.errors import OptionError
from qpp_search.predictors._evidence import Meaning
from qpp_search.predictors._geometry import Floats

type Embed = Callable[[list[str]], Any]  # gives a vector for each text
type EmbedderSource = str | PathLike[str] | Embed

READABLE = 2000  # characters of a text that are embedded
_LONGEST = 2500  # characters of the usual hit; the opening of a longer one tells too little

# Queries and their answers. A model's cosines on them show its scale, and whether it is of use.
_TRIALS = {
    "how to stop a dripping tap": "Replace the worn washer to fix a leaking faucet.",
    "cheap flights to Rome": "Compare low-cost airline tickets to Italy.",
    "signs of the flu": "Influenza brings fever, a cough and aching muscles.",
    "reset my password": "Choose a new password if you cannot log in to your account.",
    "warm winter coat": "An insulated down jacket for cold weather.",
    "sort a list in Python": "The function returns the items of an array in ascending order.",
    "why is the sky blue": "Air molecules scatter short wavelengths of sunlight.",
    "easy pasta recipe": "Boil the spaghetti, and toss it with garlic and oil.",
}
_UNRELATED, _RELATED = 0.0494, 0.5383  # the mean cosines of all-MiniLM-L6-v2 on those
_LEAST_RIGHT = 0.75
_MOST_REMEMBERED = 8


@dataclass(frozen=True)
class Trial:
    """What the trial texts show of a model."""

    sample: Floats  # a few of its vectors, which tell them from those of other models
    unrelated: float
    related: float
    is_sound: bool


class Embedder:
    """A model by its name or folder, or any function from texts to vectors."""

    def __init__(self, source: EmbedderSource) -> None:
        self.pieces: Pieces | None = None  # its tokenizer, if that is known
        self._trial: Trial | None = None
        if inspect.iscoroutinefunction(source):
            raise OptionError(f"embedder must be a plain function, not {source!r}.")
        if callable(source):
            self._embed = source
        elif isinstance(source, str | PathLike) and fspath(source).strip():
            model = load_onnx_model(fspath(source))
            self._embed, self.pieces = model, model.pieces
            _ = self.trial  # the first search has no time for that
        else:
            raise OptionError(
                "embedder must be a model's name or folder, or a callable (texts) -> vectors."
            )

    @property
    def trial(self) -> Trial:
        """The first use calls the model. It takes no lock, which a fork could leave held."""
        self._trial = self._trial or self._try()
        return self._trial

    def vectors(self, texts: Sequence[str]) -> Floats:
        """A row of length 1 for each text. Raises ValueError if the model gives anything else."""
        readable = [text[:READABLE].encode(errors="replace").decode() for text in texts]
        rows = np.array(list(self._embed(readable)), np.float32)
        if rows.ndim != 2 or len(rows) != len(texts) or not (rows.size and np.isfinite(rows).all()):
            raise ValueError("the embedder must give one finite vector for each text")
        return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12))

    def meaning(self, texts: Sequence[str], vectors: Floats) -> Meaning:
        """Of a query and then its hits, from their vectors."""
        trial, cosines = self.trial, (vectors @ vectors.T).astype(np.float64)
        gap = trial.related - trial.unrelated
        if trial.is_sound:
            stretch = (_RELATED - _UNRELATED) / gap
            cosines = ((cosines - trial.unrelated) * stretch + _UNRELATED).clip(-1, 1)
        np.fill_diagonal(cosines, 1)
        is_short = statistics.median(map(len, texts[1:][:TOP])) <= _LONGEST
        knows = is_short and suits(self, texts[0], texts[1:])
        return Meaning(cosines[0, 1:], cosines[1:, 1:], knows, trial.is_sound, gap)

    def __call__(self, query: str, texts: list[str]) -> list[float]:
        """Each text's cosine with the query, so that it can stand in for a judge."""
        try:
            vectors = self.vectors([query, *texts])
        except ValueError as error:
            raise OptionError(f"{error}.") from None
        return list(vectors[1:] @ vectors[0])

    def _try(self) -> Trial:
        vectors = self.vectors([*_TRIALS, *_TRIALS.values()])
        cosines = vectors[: len(_TRIALS)] @ vectors[len(_TRIALS) :].T
        is_answer = np.eye(len(cosines), dtype=bool)
        related, unrelated = float(cosines[is_answer].mean()), float(cosines[~is_answer].mean())
        right = (cosines.diagonal() > np.where(is_answer, -2, cosines).max(axis=1)).mean()
        return Trial(vectors[::4].ravel() / 2, unrelated, related, bool(right >= _LEAST_RIGHT))


def load_embedder(source: EmbedderSource) -> Embedder:
    """The same one for the same source, so that a client that is wrapped anew finds its caches."""
    try:
        hash(source)
    except TypeError:
        return Embedder(source)
    return _remembered(cast(Hashable, source))


_remembered = lru_cache(_MOST_REMEMBERED)(Embedder)
