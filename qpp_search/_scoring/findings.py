"""What is known of one search so far."""

from concurrent.futures import Future
from dataclasses import dataclass, field

from qpp_search._dsl.ranking import Ranking
from qpp_search._dsl.reasons import Unavailable
from qpp_search._fetch.hits import TopHits
from qpp_search._fetch.subject import Subject
from qpp_search._fetch.views import FieldView
from qpp_search._scoring.embedding import Outcome
from qpp_search.predictors._geometry import Floats


@dataclass
class Findings:
    """What a collector has so far. They are usable wherever it stops."""

    subject: Subject
    repeatable: bool  # False once the search is known to be one that we cannot repeat
    problems: list[Unavailable] = field(default_factory=list)  # in no order
    bare: Ranking | None = None  # scored by the typed text alone
    opinion: Ranking | None = None  # of a plain search, for one that is not repeated
    distances: Floats | None = None  # see `Opinion`
    views: list[FieldView] = field(default_factory=list)
    values: list[tuple[str, ...]] = field(default_factory=list)  # each hit's keywords and numbers
    has_unread_rest: bool = False  # a typed word may be in the part of a hit that was cut off
    embeddings: Floats | None = None
    deep_hits: TopHits | Unavailable | None = None  # those that the embedder reads
    hit_texts: list[str] | None = None
    no_texts: Unavailable | None = None  # why there are none: the lexical verdict can do without
    meaning: Future[Outcome] | None = None  # the batch starts the embedder

    def had[T](self, result: T | Unavailable) -> T | None:
        """The result of a step. If it failed, that is noted."""
        if isinstance(result, Unavailable):
            self.problems.append(result)
            return None
        return result
