"""The numbers that a model reads, in groups by the input that they come from.

None of them changes when every score is multiplied by a constant. Each is always finite.
"""

import math
from dataclasses import dataclass

import numpy as np

from qpp_search.predictors.evidence import Documents, Query, idf
from qpp_search.predictors.geometry import Floats
from qpp_search.predictors.persistence import last_merge, step_variance

TOP = 10  # hits whose terms, and whose judge's scores, are read
DEEP = 100  # scores

DISCOUNT = 1 / np.log2(np.arange(2.0, TOP + 2))
_K1, _B = 1.2, 0.75

SHAPE = (
    "gap", "drop_to_3", "drop_to_10", "lead_of_1", "lead_of_5", "lead_over_last",
    "spread_of_10", "spread", "peak_spread", "matches",
)  # fmt: skip
_HIT_MEASURES = ("strength", "coverage", "complete", "topical", "cosine", "centrality", "length")
_SHARPNESS = np.array([4.0, 8.0, 16.0, 32.0])[:, None]
TERMS = (
    *(f"{measure}_{hits}" for hits in ("first", "top", "rest") for measure in _HIT_MEASURES),
    *(f"{name}_{n:.0f}" for name in ("agreement", "overlap", "found") for n in _SHARPNESS.flat),
    "best_match", "above_chance", "spread_over_chance", "absolute_gap", "lead_per_word",
    "missing", "words", "rarity", "shared", "last_merge", "merge_steps",
)  # fmt: skip
_LARGEST_LOGIT = 15.0
_NO_HIT = -11.0  # the logit for a rank that holds no hit
_JUDGE_SHARPNESS = np.array([0.25, 0.5, 1.0])[:, None]
_JUDGE_BARS = np.array([-4.0, 0.0, 4.0])[:, None]  # logits from which a hit counts as relevant
_JUDGE_WEIGHTS = np.array([0.15, 0.3, 0.6])[:, None, None]
JUDGED = (
    *(f"judge_{name}" for name in ("first", "top", "rest", "best", "spread", "slope", "lead")),
    *(f"judge_found_{level}" for level in _JUDGE_SHARPNESS.flat),
    *(f"judge_ndcg_{bar:.0f}" for bar in _JUDGE_BARS.flat),
)
FUSED = tuple(
    f"fused_{name}_{weight}_{level:.0f}"
    for name in ("agreement", "found")
    for weight in _JUDGE_WEIGHTS.flat
    for level in _SHARPNESS[:2].flat
)


def _contrasts(depth: int) -> Floats:
    """Each row gives the mean drop at some ranks, less that at earlier ones."""
    pairs = [
        (np.s_[:1], np.s_[1:2]),
        (np.s_[:1], np.s_[2:3]),
        (np.s_[:1], np.s_[9:10]),
        (np.s_[:1], np.s_[:]),
        (np.s_[:5], np.s_[:]),
        (np.s_[: depth // 5], np.s_[-1:]),
    ]
    rows = np.zeros((len(pairs), depth))
    for row, (earlier, later) in zip(rows, pairs, strict=True):
        row[earlier] -= 1 / len(row[earlier])
        row[later] += 1 / len(row[later])
    return rows


def _poolings(size: int) -> Floats:
    """Weights that give the first hit, the hits discounted by rank, and those after the first."""
    weights = np.array([np.arange(size) == 0, DISCOUNT[:size], DISCOUNT[:size] ** 4])
    weights[2, 0] = size == 1
    pooled: Floats = weights / weights.sum(axis=1, keepdims=True)
    return pooled


_CONTRASTS = {depth: _contrasts(depth) for depth in (TOP, DEEP)}
_POOLINGS = {size: _poolings(size) for size in range(1, TOP + 1)}
_RANKS = np.arange(1.0, DEEP + 1)
# Added before the logarithm. Dense scores differ by a thousandth, so that of a spread is small.
_FLOORS = np.array([0.02, 0.02, 0.02, 1e-4, 1e-4, 1e-4, 0.01, 1e-4, 1e-4, 0.0])


@dataclass
class Curve:
    """How the scores fall from the first, down to a fixed rank."""

    drops: Floats  # below the first score, as a share of it
    peak_spread: float  # `sigma_max` of the drops
    features: Floats  # SHAPE


def curve(scores: Floats, depth: int, complete: bool) -> Curve:
    """With `complete`, nothing else matched. Otherwise the list was cut where it ends."""
    known = np.sort(scores[:depth])[::-1]
    first, last = float(known[0]), float(known[-1])
    unit = max(abs(first), abs(last)) or 1.0
    end = min(last, 0.0) if complete else last
    drops = np.full(depth, first / unit - end / unit)
    drops[: len(known)] = first / unit - known / unit
    ranks = _RANKS[:depth]
    means = drops.cumsum() / ranks
    variances = (drops * drops).cumsum() / ranks - means * means
    spreads = [math.sqrt(max(v, 0)) for v in (variances[TOP - 1], variances[-1], variances.max())]
    level = max(1 - means[-1], 1 / depth)
    values = np.concatenate([_CONTRASTS[depth] @ drops, spreads, [0.0]]) / level
    values[-1] = len(known) / depth if complete else 1
    return Curve(drops, spreads[2], np.log(values + _FLOORS))


@dataclass
class Match:
    """How well the top hits match the query, and how far they agree with each other."""

    similarity: Floats  # among the top hits
    odds: Floats  # that each rank is the answer; a row for each of _SHARPNESS
    features: Floats  # TERMS


def match(query: Query, documents: Documents, scores: Curve) -> Match:
    assert query.in_hits is not None
    counts = query.in_hits[:TOP]
    size = len(counts)
    top = documents.top(size)
    held = counts > 0
    found = held.any(axis=0)
    pooling = _POOLINGS[size]

    # A word that no top hit holds counts as unknown, so that no verdict tells if the index has it.
    doc_freq = query.doc_freq * found
    rarities = idf(doc_freq, query.doc_count)
    weights = query.counts * rarities
    total = weights.sum()
    rarest = math.log(query.doc_count + 1)
    unit = math.sqrt(total * rarest)
    lengths = top.lengths / (query.token_count / query.doc_count)
    saturated = counts / (counts + (_K1 * (1 - _B) + _K1 * _B * lengths)[:, None])
    strength = saturated @ weights / unit
    coverage = held @ weights / total
    # A word that documents repeat names a topic. One that they use once is often filler.
    repeats = np.fmax(query.total_freq * found / np.maximum(doc_freq, 1), 1)
    topical = weights * (np.log(repeats) + 0.1)
    norms = np.sqrt(np.bincount(top.rows, (top.counts * top.idf) ** 2, size)) + 1e-9
    cosine = counts @ (weights * rarities) / (norms * math.sqrt(weights @ weights))
    similarity = _similarities(documents, top)
    centrality = np.sqrt(np.maximum(similarity.sum(axis=1) - 1, 0) / max(size - 1, 1))
    measures = np.array(
        [
            strength,
            coverage,
            coverage > 0.999,
            saturated @ topical / topical.sum(),
            cosine,
            centrality,
            np.log(lengths + 0.05),
        ]
    )

    # Read the scores as odds that each hit is the answer. Do two draws give like documents?
    best = max(float(strength.max()), 0.01)
    odds = np.exp(_SHARPNESS * -best * scores.drops)
    chances = odds[:, :size] / odds.sum(axis=1, keepdims=True)
    agreement = (chances @ similarity * chances).sum(axis=1)
    overlap = agreement - (chances * chances).sum(axis=1)

    # The mean and the deviation of BM25 over the corpus, were the words independent.
    shares = np.minimum(doc_freq / query.doc_count, 0.99)
    gains = weights * repeats / (repeats + _K1)
    chance = shares @ gains
    deviation = math.sqrt((shares - shares * shares) @ (gains * gains)) + 0.01

    first = best * unit  # the first score, in BM25's own unit
    drops = scores.drops
    lead = (drops.sum() / len(drops) - drops[:5].sum() / 5) * first
    bars = documents.barcode(TOP)
    singles = [
        math.log(best),
        math.log(max(first * (1 - drops[:TOP].sum() / TOP) - chance, 0) / deviation + 0.5),
        math.log(scores.peak_spread * first / deviation + 0.05),
        math.sqrt(drops[1] * first),
        math.log(max(lead, 0) / math.sqrt(len(weights)) + 0.05),
        1 - found @ weights / total,
        math.log(len(weights)),
        total / query.counts.sum() / rarest,
        math.log((pooling[1] @ held) ** 2 @ weights / unit + 0.02),
        math.sqrt(max(1 - (last_merge(bars) or 0), 0)),
        math.sqrt(step_variance(bars) or 0),
    ]
    features = np.concatenate(
        [
            (pooling @ measures.T).ravel(),
            np.log(agreement),
            np.log(overlap + 1e-3),
            chances @ DISCOUNT[:size],
            singles,
        ]
    )
    return Match(similarity, odds, features)


def logits(judge_scores: Floats) -> Floats:
    """A judge's scores as logits, whether they are that, probabilities, cosines or percentages."""
    largest = float(np.abs(judge_scores).max())
    if largest > 1 and (largest <= _LARGEST_LOGIT or judge_scores.min() < 0):
        return judge_scores / max(1.0, largest / _LARGEST_LOGIT)
    chances: Floats = (judge_scores / (max(largest, 100) if largest > 1 else 1)).clip(
        1e-5, 1 - 1e-5
    )
    return np.log(chances / (1 - chances))


def judged(logits: Floats) -> Floats:
    """JUDGED: how good the judge finds the hits, and how far it agrees with their order."""
    logits = np.append(logits, [min(logits.min(), _NO_HIT)] * (TOP - len(logits)))
    first, top, rest = _POOLINGS[TOP] @ logits
    best = logits.max()
    odds = np.exp(_JUDGE_SHARPNESS * (logits - best))
    gains = 1 / (1 + np.exp((_JUDGE_BARS - logits) / 2))
    ideal = np.sort(gains)[:, ::-1] @ DISCOUNT
    lead = first - logits[1:].max()
    return np.concatenate(
        [
            [first, top, rest, best, logits.std(), top - logits.mean(), math.asinh(lead)],
            odds @ DISCOUNT / odds.sum(axis=1),
            gains @ DISCOUNT / (ideal + 0.3),
        ]
    )


def fused(logits: Floats, lexical: Match) -> Floats:
    """FUSED: the odds from the scores, updated by the judge. Do both point to like documents?"""
    size = len(logits)
    prior = lexical.odds[:2]
    totals = prior.sum(axis=1, keepdims=True)
    before = prior[:, :size] / totals
    # Hits below the judged ones are taken to be as good as the lower half of those.
    lift = np.exp(_JUDGE_WEIGHTS * (logits - logits[size // 2 :].mean()))
    after = before * lift
    after /= after.sum(axis=2, keepdims=True) + 1 - before.sum(axis=1, keepdims=True)
    agreement = (after @ lexical.similarity * before).sum(axis=2)
    return np.concatenate([np.log(agreement).ravel(), (after @ DISCOUNT[:size]).ravel()])


def _similarities(documents: Documents, top: Documents) -> Floats:
    """Cosines among the top hits. One without terms resembles only itself."""
    known: Floats = 1 - documents.distances(TOP)
    if len(known) == top.size:
        return known
    everyone = np.eye(top.size)
    with_terms = np.flatnonzero(top.lengths)
    everyone[np.ix_(with_terms, with_terms)] = known
    return everyone
