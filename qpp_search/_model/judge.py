"""A judge reads the query and the top hits, and scores how well each hit answers."""

import re
import threading
from collections.abc import Callable, Sequence
from functools import cache

from qpp_search._runtime.extras import require
from qpp_search.errors import OptionError

type Judge = Callable[[str, list[str]], Sequence[float]]

_READABLE = 2500  # characters, or about the 512 tokens that a cross-encoder reads
_PASSAGE = 1500
_MAX_TEXT = 200_000


def load_judge(judge: str | Judge) -> Judge:
    """The callable itself, or the cross-encoder of that name or in that folder."""
    if callable(judge):
        return judge
    if not isinstance(judge, str) or not judge.strip():
        raise OptionError(
            "judge must be a cross-encoder's name or a callable (query, texts) -> scores."
        )
    require("semantic", "sentence_transformers")
    return _cross_encoder(judge)


def best_passage(query: str, text: str) -> str:
    """The text, or if it is too long to read, the part that holds the query's rarer words."""
    if len(text) <= _READABLE:
        return text
    starts = range(0, min(len(text), _MAX_TEXT) - _PASSAGE // 2, _PASSAGE // 2)
    passages = [text[start : start + _PASSAGE] for start in starts]
    folded = [passage.casefold() for passage in passages]
    merit = [0.0] * len(passages)
    for stem in sorted({word[:6] for word in re.findall(r"\w+", query[:_READABLE].casefold())}):
        holders = [place for place, passage in enumerate(folded) if stem in passage]
        for place in holders:
            merit[place] += len(holders) ** -0.5
    return passages[merit.index(max(merit))]


class _CrossEncoder:
    """A judge from sentence-transformers."""

    def __init__(self, name: str) -> None:
        import torch
        from sentence_transformers import CrossEncoder

        try:
            # Logits, whatever the model's own default: a sigmoid rounds confident scores together.
            model = self._model = CrossEncoder(name, activation_fn=lambda logits: logits)
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise OptionError(f"judge: the cross-encoder {name!r} did not load: {cause}") from error
        if model.num_labels != 1:
            raise OptionError(
                f"judge: {name!r} gives {model.num_labels} scores for a text, not one."
            )
        on_cpu = model.device.type == "cpu"
        if on_cpu and torch.cpu.get_capabilities().get("avx512_bf16"):
            model.to(torch.bfloat16)  # over twice as fast, and a logit moves by about .01
        self._batch = 1 if on_cpu else 32  # on a CPU, padding costs more than batching saves
        self._lock = threading.Lock()  # a tokenizer cannot be shared between threads

    def __call__(self, query: str, texts: list[str]) -> Sequence[float]:
        pairs = [(query[:_READABLE], best_passage(query, text)) for text in texts]
        with self._lock:
            logits = self._model.predict(pairs, batch_size=self._batch, show_progress_bar=False)
        return [float(logit) for logit in logits]

    def pieces(self, text: str) -> list[str]:
        with self._lock:
            return list(self._model.tokenizer.tokenize(text, verbose=False))


_cross_encoder = cache(_CrossEncoder)
