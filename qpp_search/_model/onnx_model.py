"""A sentence embedder on ONNX Runtime, from a folder or from the Hugging Face Hub."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from qpp_search._runtime.extras import require
from qpp_search.errors import OptionError
from qpp_search.predictors._geometry import Floats

_CUT = {"max_length": 160, "stride": 0, "strategy": "LongestFirst", "direction": "Right"}
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")


class OnnxModel:
    """Is called with texts, and gives a vector for each."""

    def __init__(self, name: str) -> None:
        import onnxruntime

        weights = next(filter(None, (_file(name, path) for path in _WEIGHTS)), None)
        words = _file(name, "tokenizer.json")
        if not (weights and words):
            raise FileNotFoundError("it has no onnx/model.onnx, or no tokenizer.json")
        self._tokenizer, self._uncut = _tokenizer(words, _CUT), _tokenizer(words, None)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # it shares the application's cores, and survives a fork
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        pooling = _file(name, "1_Pooling/config.json")
        settings = json.loads(pooling.read_bytes()) if pooling else {}
        self._first_token = settings.get("pooling_mode_cls_token", False)

    def __call__(self, texts: list[str]) -> list[Floats]:
        # One at a time: a quantised model's vector depends on the rest of its batch.
        return list(map(self._embed, texts))

    def pieces(self, text: str) -> list[str]:
        """The tokens that it makes of a text."""
        ids = self._uncut.encode(text, add_special_tokens=False).ids
        return list(map(self._uncut.id_to_token, ids))

    def _embed(self, text: str) -> Floats:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        output: Floats = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        if output.ndim == 1:  # the model has pooled its tokens itself
            return output
        return np.asarray(output[0] if self._first_token else output.mean(axis=0))


@cache
def load_onnx_model(name: str) -> OnnxModel:
    """Raises OptionError if it cannot be had."""
    require("embeddings", "onnxruntime", "tokenizers", "huggingface_hub")
    try:
        return OnnxModel(name)
    except Exception as error:  # each library has errors of its own
        cause = str(error).strip().partition("\n")[0]
        raise OptionError(f"embedder: the model {name!r} did not load: {cause}") from error


def _tokenizer(file: Path, truncation: dict[str, object] | None) -> Any:
    """Set up through its JSON, since `tokenizers` 0 and 1 have different methods for that."""
    from tokenizers import Tokenizer

    settings = json.loads(file.read_bytes()) | {"truncation": truncation, "padding": None}
    tokenizer = Tokenizer.from_str(json.dumps(settings))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def _file(name: str, path: str) -> Path | None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    if Path(name).is_dir():
        return Path(name, path) if Path(name, path).is_file() else None
    try:
        return Path(hf_hub_download(name, path))
    except EntryNotFoundError:
        return None
