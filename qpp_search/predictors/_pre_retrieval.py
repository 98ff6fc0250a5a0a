"""Baselines that read only the statistics of the query's words. Higher means easier.

Words that the corpus lacks are left out. With none left, the value is None.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from qpp_search.predictors._evidence import Evidence, QueryWords
from qpp_search.predictors.definition import Definition, Needs


def avg_idf(query: QueryWords) -> float:
    """Mean inverse document frequency (Cronen-Townsend, Zhou and Croft)."""
    return float(np.log(query.doc_count / query.doc_freq).mean())


def max_idf(query: QueryWords) -> float:
    """The rarest word's inverse document frequency (Scholer and others)."""
    return float(np.log(query.doc_count / query.doc_freq).max())


def scq(query: QueryWords) -> float:
    """Mean similarity of collection and query (Zhao, Scholer and Tsegay)."""
    similarity = (1 + np.log(query.total_freq)) * np.log1p(query.doc_count / query.doc_freq)
    return float(similarity.mean())


def scs(query: QueryWords) -> float:
    """Simplified clarity score (He and Ounis), in bits."""
    shares = query.counts / query.counts.sum()
    return float(shares @ np.log2(shares * query.token_count / query.total_freq))


def ictf(query: QueryWords) -> float:
    """Mean inverse collection term frequency (He and Ounis), in bits."""
    return float(np.log2(query.token_count / query.total_freq).mean())


def _on_known_words(formula: Callable[[QueryWords], float]) -> Definition:
    def compute(evidence: Evidence, depth: int) -> float | None:
        query = evidence.query
        if query is None or not (known := query.doc_freq > 0).any():
            return None
        return formula(
            replace(
                query,
                counts=query.counts[known],
                doc_freq=query.doc_freq[known],
                total_freq=query.total_freq[known],
            )
        )

    return Definition(formula.__name__, compute, lambda k: Needs(query=True), None)


DEFINITIONS = [_on_known_words(formula) for formula in (avg_idf, max_idf, scq, scs, ictf)]
