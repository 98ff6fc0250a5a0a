"""How a predictor declares its name, its inputs and its formula."""

from collections.abc import Callable
from dataclasses import astuple, dataclass

from qpp_search.predictors._evidence import Evidence


@dataclass(frozen=True)
class Needs:
    """What the pipeline has to fetch. Each number is a depth in the ranking."""

    scores: int = 0
    documents: int = 0  # term vectors
    points: int = 0  # embeddings under `vector_field`, else term vectors
    judged: int = 0  # the judge's scores
    embedded: int = 0  # the embedder's vectors
    query: bool = False  # the query's words and their statistics
    query_length: bool = False

    def __or__(self, other: Needs) -> Needs:
        return Needs(*map(max, astuple(self), astuple(other), strict=False))


@dataclass(frozen=True)
class Definition:
    """One predictor. `compute` and `needs` take the depth."""

    name: str
    compute: Callable[[Evidence, int], float | None]  # called only if its needs are met
    needs: Callable[[int], Needs]
    default_depth: int | None  # None: it takes no depth
    higher_is_harder: bool = False
    extra: tuple[str, str] | None = None  # the extra that it needs, and a module of it
