"""Features of the query's words and the top hits' terms."""

import math
from dataclasses import replace

import numpy as np

from qpp_search._model.features.group import POOLINGS, TOP, Feature, FeatureGroup, HitGroup
from qpp_search._model.features.scores import Curve
from qpp_search.predictors._bm25 import DISCOUNT, K1, idf, saturation
from qpp_search.predictors._evidence import Documents, TermMatch
from qpp_search.predictors._geometry import Floats
from qpp_search.predictors._persistence import last_merge, step_variance

SHARPNESS = (4, 8, 16, 32)  # how strongly a higher score is taken to mark the answer
_USUAL_IDF = 3.0


class Match:
    """How the top hits (rows) hold the query's words (columns), under a fixed BM25."""

    def __init__(self, found: TermMatch, curve: Curve) -> None:
        query, documents, self.phrasing = found.query, found.documents, found.phrasing
        assert query.in_hits is not None
        self.source, self.query, self.curve = found, query, curve
        self.counts = query.in_hits[:TOP]
        self.size = len(self.counts)
        self.top = documents.top(self.size)
        self.bars = documents.barcode(TOP)
        self.similarity = _similarities(documents, self.top)
        self.held = self.counts > 0
        self.found = self.held.any(axis=0)

        # A word that no top hit holds counts as unknown, so no verdict tells if the index has it.
        doc_freq = query.doc_freq * self.found
        self.rarities = idf(doc_freq, query.doc_count)
        self.weights = query.counts * self.rarities
        self.total = self.weights.sum()
        self.rarest = math.log(query.doc_count + 1)
        self.unit = math.sqrt(self.total * self.rarest)
        self.lengths = self.top.lengths / (query.token_count / query.doc_count)
        self.saturated = saturation(self.counts, self.lengths[:, None])
        self.strength = self.saturated @ self.weights / self.unit
        self.coverage = self.held @ self.weights / self.total
        # A word that documents repeat names a topic. One that they use once is often filler.
        repeats = np.fmax(query.total_freq * self.found / np.maximum(doc_freq, 1), 1)
        self.topical = self.weights * (np.log(repeats) + 0.1)

        # The scores, read as odds that each rank is the answer: a row for each of SHARPNESS.
        self.best = max(float(self.strength.max()), 0.01)
        odds = np.exp(np.multiply.outer(SHARPNESS, -self.best * curve.drops))
        self.chances = odds[:, : self.size] / odds.sum(axis=1, keepdims=True)
        self.agreement = (self.chances @ self.similarity * self.chances).sum(axis=1)

        # The mean and the deviation of BM25 over the corpus, were the words independent.
        shares = np.minimum(doc_freq / query.doc_count, 0.99)
        gains = self.weights * repeats / (repeats + K1)
        self.chance = shares @ gains
        self.deviation = math.sqrt((shares - shares * shares) @ (gains * gains)) + 0.01
        self.first = self.best * self.unit  # the first score, in BM25's own unit

        norms = np.sqrt(
            np.bincount(self.top.rows, (self.top.counts * self.top.idf) ** 2, self.size)
        )
        lengths = (norms + 1e-9) * math.sqrt(self.weights @ self.weights)
        self.cosine = self.counts @ (self.weights * self.rarities) / lengths


def held_only(found: TermMatch) -> TermMatch:
    """As if each top hit held its words once, and were otherwise of the usual length."""
    query = found.query
    assert query.in_hits is not None
    held = query.in_hits[:TOP] > 0
    # One more term, which is the hit's own, stands for the rest of its text.
    rows, columns = np.column_stack([held, np.eye(len(held), dtype=bool)]).nonzero()
    is_word = columns < held.shape[1]
    length = query.token_count / query.doc_count
    counts = np.where(is_word, 1, np.maximum(length - held.sum(axis=1), 1)[rows])
    weights = idf(query.doc_freq, query.doc_count).take(columns, mode="clip")
    weights = np.where(is_word, weights, _USUAL_IDF / np.sqrt(counts))
    documents = Documents(len(held), rows, columns, counts, weights, counts / query.token_count)
    return replace(found, query=replace(query, in_hits=held.astype(float)), documents=documents)


def _similarities(documents: Documents, top: Documents) -> Floats:
    """Cosines among the top hits. One without terms resembles only itself."""
    known: Floats = 1 - documents.distances(TOP)
    if len(known) == top.size:
        return known
    everyone = np.eye(top.size)
    with_terms = np.flatnonzero(top.lengths)
    everyone[np.ix_(with_terms, with_terms)] = known
    return everyone


def _above_chance(m: Match) -> float:
    return math.log(max(m.first * (1 - m.curve.means[TOP - 1]) - m.chance, 0) / m.deviation + 0.5)


def _lead_per_word(m: Match) -> float:
    lead = (m.curve.means[-1] - m.curve.means[4]) * m.first
    return math.log(max(lead, 0) / math.sqrt(len(m.weights)) + 0.05)


HITS = HitGroup[Match](
    "match",
    Feature("strength", "The hit's BM25, on a scale that all queries share.", lambda m: m.strength),
    Feature("coverage", "The share of the query's weight that it holds.", lambda m: m.coverage),
    Feature("complete", "Whether it holds every word.", lambda m: m.coverage > 0.999),
    Feature(
        "topical", "Its match on topic words.", lambda m: m.saturated @ m.topical / m.topical.sum()
    ),
    Feature("cosine", "Its tf-idf cosine with the query.", lambda m: m.cosine),
    Feature(
        "centrality",
        "How much it resembles the other top hits.",
        lambda m: np.sqrt(np.maximum(m.similarity.sum(axis=1) - 1, 0) / max(m.size - 1, 1)),
    ),
    Feature("length", "Its length over the mean length.", lambda m: np.log(m.lengths + 0.05)),
)

DRAWS = FeatureGroup[Match](
    "match",
    Feature(
        "agreement",
        "How alike two hits drawn by odds are.",
        lambda m: np.log(m.agreement),
        SHARPNESS,
    ),
    Feature(
        "overlap",
        "The same, less the draws that give one hit twice.",
        lambda m: np.log(m.agreement - (m.chances * m.chances).sum(axis=1) + 1e-3),
        SHARPNESS,
    ),
    Feature(
        "found", "The nDCG by those odds.", lambda m: m.chances @ DISCOUNT[: m.size], SHARPNESS
    ),
)

QUERY = FeatureGroup[Match](
    "match",
    Feature("best_match", "The strength of the strongest hit.", lambda m: math.log(m.best)),
    Feature("above_chance", "The top ten's lead over a random document.", _above_chance),
    Feature(
        "spread_over_chance",
        "The scores' peak deviation, over that of random documents.",
        lambda m: math.log(m.curve.peak_spread * m.first / m.deviation + 0.05),
    ),
    Feature("absolute_gap", "`gap`, in BM25.", lambda m: math.sqrt(m.curve.drops[1] * m.first)),
    Feature("lead_per_word", "`lead_of_5` in BM25, for the query's length.", _lead_per_word),
    Feature(
        "missing", "The weight that no hit holds.", lambda m: 1 - m.found @ m.weights / m.total
    ),
    Feature("words", "The number of distinct words.", lambda m: math.log(len(m.weights))),
    Feature("rarity", "The words' mean idf.", lambda m: m.total / m.query.counts.sum() / m.rarest),
    Feature(
        "shared",
        "The weight of the words that many top hits hold.",
        lambda m: math.log((POOLINGS[m.size][1] @ m.held) ** 2 @ m.weights / m.unit + 0.02),
    ),
    Feature(
        "last_merge",
        "The similarity at which the top hits form one group: `phm1`, reversed.",
        lambda m: math.sqrt(max(1 - (last_merge(m.bars) or 0), 0)),
    ),
    Feature(
        "merge_steps", "The root of `phmvar`.", lambda m: math.sqrt(step_variance(m.bars) or 0)
    ),
)

SETTING = FeatureGroup[Match](
    "content",
    Feature(
        "document_length",
        "The mean length of the index's documents.",
        lambda m: math.log(m.query.token_count / m.query.doc_count),
    ),
    Feature("function_words", "Their share of the text.", lambda m: m.source.function_share),
    Feature(
        "pieces",
        "Whether n-grams were scored, which flattens the scores.",
        lambda m: m.source.by_pieces,
    ),
)
