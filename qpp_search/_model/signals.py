"""Why a search looks hard. A signal tells only of the top hits, never of what the index holds."""

from collections.abc import Mapping

from qpp_search._model.features.group import TOP
from qpp_search._model.views import FeatureInputs

# A new signal needs a line here, and its test in `signals`.
EXPLANATIONS = {
    "no_hits": "The search found nothing.",
    "unmatched_terms": "A word of the query is in none of the top hits.",
    "weak_match": "Even the best hit holds little of the query.",
    "flat_scores": "The top hits score much the same as those far below them.",
    "no_clear_winner": "The first hit scores hardly more than the next ones.",
    "scattered_results": "The top hits have little in common with each other.",
    "meaning_mismatch": "The top hits hold the query's words, but are about something else.",
    "judged_irrelevant": "The judge finds that none of the top hits answers the query.",
    "better_hit_below": "The judge prefers a lower hit to the first, so reranking may help.",
    "no_single_cause": "Several signs are a little worse than usual, and none stands out.",
}

_FAR = 0.35  # a cosine
_LOW = -0.5  # deviations below the usual


def signals(inputs: FeatureInputs, standard: Mapping[str, float]) -> list[str]:
    """The codes that hold for a hard search, given its standardised features by name."""
    query, logits = inputs.evidence.query, inputs.logits
    found: dict[str, object] = {
        "flat_scores": standard.get("peak_spread", 0) < _LOW,
        "no_clear_winner": standard.get("drop_to_3", 0) < _LOW,
        "scattered_results": standard.get("centrality_top", 0) < _LOW,
    }
    if query is not None and query.in_hits is not None and query.in_hits.size:
        # Words are counted, not weighted: a weight would tell how often the index holds one.
        held = query.in_hits[:TOP] > 0
        found["unmatched_terms"] = not held.any(axis=0).all()
        found["weak_match"] = 2 * held.sum(axis=1).max() <= len(query.words)
        if (meaning := inputs.evidence.meaning) and inputs.evidence.content:
            words, is_far = inputs.content.held, meaning.cosines[:TOP].max() < _FAR
            found["meaning_mismatch"] = is_far and 2 * words.sum(axis=1).max() >= words.shape[1]
    if len(logits):
        found["judged_irrelevant"] = logits.max() < 0
        found["better_hit_below"] = logits.max() > max(logits[0] + 2, 0)
    return [code for code in EXPLANATIONS if found.get(code)] or ["no_single_cause"]
