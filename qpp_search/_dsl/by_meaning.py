"""Reads the queries and scripts that search by vectors, or call a model."""

from collections.abc import Iterator
from typing import Any

from qpp_search._dsl import Json
from qpp_search._dsl.source import as_list

KINDS = {
    *("knn", "neural", "neural_sparse", "semantic"),
    *("sparse_vector", "text_expansion", "weighted_tokens"),
}
_FUNCTIONS = (
    *("knn_score", "cosineSimilarity", "dotProduct", "innerProduct", "hamming", "maxSim"),
    *("l1norm", "l1Norm", "l2norm", "l2Squared", "lInfNorm", "lateInteractionScore"),
)
_TEXTS = ("query_text", "model_text", "query")
_SETTINGS = ("method_parameters", "query_vector_builder", "text_embedding")


def texts_in(spec: Json) -> list[str]:
    """What its model is asked. The e5 models want a prefix, which nobody typed."""
    found = (part.get(key) for part in _parts(spec) for key in _TEXTS)
    return [text.removeprefix("query: ") for text in found if isinstance(text, str)]


def filters_in(spec: Json) -> list[Any]:
    """The queries that each of its hits must match."""
    return [query for part in _parts(spec) for query in as_list(part.get("filter"))]


def vectors_in(spec: Json) -> list[tuple[str, list[float]]]:
    """The field that a `knn` query or a `knn_score` script's parameters name, with its vector."""
    named = {spec["field"]: spec} if isinstance(spec.get("field"), str) else spec
    return [
        (name, part[key])
        for name, part in named.items()
        for key in ("vector", "query_vector", "query_value")
        if isinstance(part, dict) and isinstance(part.get(key), list)
    ]


def has_vector_script(owners: list[Json]) -> bool:
    """Whether a script of these compares vectors. A stored one shows only its parameters."""
    holders = [*owners, *(each["script_score"] for each in owners if "script_score" in each)]
    for given in (each["script"] for each in holders if "script" in each):
        script = given if isinstance(given, dict) else {"source": given}
        if any(name in str(script.get("source", script.get("inline"))) for name in _FUNCTIONS):
            return True
        params = script.get("params", {}) if "id" in script else {}
        if "query_value" in params or any(map(_looks_like_vector, params.values())):
            return True
    return False


def _looks_like_vector(value: Any) -> bool:
    """Unlike a point on the map, or a few ids."""
    if not (isinstance(value, list) and value):
        return False
    if isinstance(value[0], list):
        return _looks_like_vector(value[0])
    kinds = set(map(type, value))
    return kinds <= {int, float} and len(value) >= (3 if float in kinds else 32)


def _parts(spec: Json) -> Iterator[Json]:
    """Elasticsearch names the field in a value, and OpenSearch in a key above the settings."""
    pending = [spec] if isinstance(spec.get("field"), str) else [*spec.values()]
    while pending:
        if isinstance(part := pending.pop(), dict):
            yield part
            pending += [part[key] for key in _SETTINGS if key in part]
