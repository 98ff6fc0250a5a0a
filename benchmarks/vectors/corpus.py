"""A collection with its queries and their embeddings, which are kept in the cache folder."""

import random
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.accuracy.data import EMBEDDER
from benchmarks.accuracy.tasks import FIFTEEN, TESTED, load_task
from qpp_search._model.onnx_model import load_onnx_model
from qpp_search.inputs._collection import read_collection

DOCUMENTS = 3000  # all that are relevant to the queries, and others at random
OFF_TOPIC = 6  # queries from each of the other collections


@dataclass
class Query:
    text: str
    vector: list[float]
    judged_as: str | None = None  # the query whose judgments apply
    source: str | None = None  # the collection that an off-topic query came from


@dataclass
class Corpus:
    name: str
    documents: list[dict]
    queries: list[Query]
    judgments: dict[str, dict[str, float]]


def minilm(texts, _role):
    return load_onnx_model(EMBEDDER)(texts)


def e5(texts, role):
    return _e5().encode([f"{role}: {text}" for text in texts], batch_size=16)


@cache
def _e5():
    """Quantised, and with short texts, so that two cores get through the collections."""
    import torch
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer("intfloat/e5-small-v2", device="cpu")
    model.max_seq_length = 64
    return torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})


MODELS = {"MiniLM": minilm, "e5": e5}


def load_corpus(data: Path, folder: Path, name: str, model: str) -> Corpus:
    task, draw = load_task(data, name), random.Random(name)
    judged = list(task.queries.items())[:TESTED]
    relevant = {key for query, _ in judged for key, grade in task.judgments[query].items() if grade}
    keys = draw.sample(sorted(task.documents), len(task.documents))
    keys = sorted(keys, key=lambda key: key not in relevant)[: max(DOCUMENTS, len(relevant))]
    draw.shuffle(keys)
    asked = [(text, key, None) for key, text in judged]
    for other in (other for other in FIFTEEN if other != name):
        asked += [(text, None, other) for text in draw.sample(_queries(data, other), OFF_TOPIC)]

    path = folder / f"{name}-{model}.npy"
    if not path.exists():
        print(f"Embedding {name} with {model}", file=sys.stderr)
        passages = MODELS[model]([task.documents[key] for key in keys], "passage")
        rows = np.vstack([passages, MODELS[model]([text for text, *_ in asked], "query")])
        folder.mkdir(parents=True, exist_ok=True)
        np.save(path, rows / np.linalg.norm(rows, axis=1, keepdims=True))
    vectors = iter(np.load(path).astype(float).round(4).tolist())
    documents = [{"_id": key, "text": task.documents[key], "vector": next(vectors)} for key in keys]
    queries = [Query(text, next(vectors), *rest) for text, *rest in asked]
    return Corpus(name, documents, queries, task.judgments)


@cache
def _queries(data, name):
    return sorted(read_collection(data / "collections" / name).queries.values())
