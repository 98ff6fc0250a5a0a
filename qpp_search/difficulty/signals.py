"""Why a search looks hard. A signal tells only of the top hits, never of what the index holds."""

EXPLANATIONS = {
    "no_hits": "The search found nothing.",
    "unmatched_terms": "A word of the query is in none of the top hits.",
    "weak_match": "Even the best hit holds little of the query.",
    "flat_scores": "The top hits score much the same as those far below them.",
    "no_clear_winner": "The first hit scores hardly more than the next ones.",
    "scattered_results": "The top hits have little in common with each other.",
    "judged_irrelevant": "The judge finds that none of the top hits answers the query.",
    "better_hit_below": "The judge prefers a lower hit to the first, so reranking may help.",
}
