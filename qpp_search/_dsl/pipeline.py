"""What an OpenSearch search pipeline does to a search."""

from dataclasses import dataclass
from typing import Any

from qpp_search._dsl import Json
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.source import as_list

# These act on vector and hybrid queries alone, or add to the response.
_IDLE = {
    *("normalization-processor", "score-ranker-processor", "hybrid_score_explanation"),
    *("neural_query_enricher", "neural_sparse_two_phase_processor", "semantic_highlighter"),
    "retrieval_augmented_generation",
}
_REORDERING = {"oversample", "truncate_hits", "collapse", "rerank", "personalize_ranking"}
_EDITING = {"rename_field", "split", "sort", "ml_inference"}  # of a response's hits
_STAGES = ("request_processors", "phase_results_processors", "response_processors")


@dataclass(frozen=True)
class Pipeline:
    """The default stands for no pipeline."""

    filters: tuple[Any, ...] = ()
    reorders: bool = False
    edits_hits: bool = False  # their `_source` is not the document's
    problem: Unavailable | None = None  # why it may hide documents in ways that we do not know

    @classmethod
    def read(cls, definition: Json) -> Pipeline:
        """From its definition, stored or in the search."""
        filters, kinds, unknown = [], set(), False
        for stage in _STAGES:
            known = _IDLE | _REORDERING | (_EDITING if stage == "response_processors" else set())
            for processor in as_list(definition.get(stage)):
                for kind, spec in processor.items():
                    kinds.add(kind)
                    if kind == "filter_query":
                        filters.append(spec["query"])
                    else:
                        unknown |= kind not in known
        if unknown:
            return cls.unread(Unavailable("unreadable_filter", "search pipeline"))
        return cls(tuple(filters), bool(kinds & _REORDERING), bool(kinds & _EDITING))

    @classmethod
    def unread(cls, problem: Unavailable) -> Pipeline:
        """One that may do anything."""
        return cls((), True, True, problem)

    @property
    def stand_in(self) -> Json:
        """For the body of a search of ours: a pipeline that has only these filters, if any."""
        processors = [{"filter_query": {"query": query}} for query in self.filters]
        return {"search_pipeline": {"request_processors": processors}} if processors else {}
