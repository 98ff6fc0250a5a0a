"""Why a block is not `ok`: stable codes, each with a sentence that says what to do.

No sentence holds text from a query, a document or an engine's error, since they are logged.
"""

import logging
from collections.abc import Iterable

from qpp_search._prediction import Reason

# In order of priority: of several problems, the block names the one that comes first here.
MESSAGES = {
    # A fault of ours.
    "internal_error": "qpp_search failed ({}); please report it with the `qpp_search` log.",
    # The search has no ranking to judge.
    "not_sampled": "This search was not sampled; raise `sample` to score more.",
    "other_api": "This search API is not scored; use `search`, `msearch` or their templates.",
    "scroll": "Scrolls are not scored; search without `scroll` to get a prediction.",
    "no_hits_requested": "The search asks for no hits; set `size` above 0 to get a prediction.",
    "field_sort": "The hits are not in order of score; sort by `_score` first to get a prediction.",
    "terminated_early": "`terminate_after` does not return the best hits; drop it to be scored.",
    "constant_scores": "Every hit scores the same; only a query that ranks can be scored.",
    "no_ranking": "The reply holds no ranked hits; check the search's own error or `filter_path`.",
    "not_first_page": "This search cannot be repeated, so only its first page can be scored.",
    "unnormalised_hybrid": "The hybrid scores are not combined; add a normalisation pipeline.",
    "unreadable_request": "The request could not be read as a search; send its body as JSON.",
    # It has one, but there was no time for it.
    "shed": (
        "More searches came at once than could be scored by the deadline; lower `sample`, raise "
        "`deadline` or use background mode."
    ),
    # The search itself stands in the way.
    "incomplete_results": "Some shards failed or timed out; check `_shards` in the response.",
    "too_large": "The search is past our limit on {}; make it smaller to get a prediction.",
    "remote_index": "A remote cluster gives no term vectors; wrap a client of that cluster.",
    "ambiguous_text": (
        "Several clauses could hold the typed text; give it with `qpp_search.context()`, or move "
        "the others into `filter`."
    ),
    "no_query_text": "The query shows no typed text; give it with `qpp_search.context()`.",
    "no_text_fields": "No mapped text field is searched; name one in `fields`.",
    "unreadable_filter": (
        "The search's {} may hide documents in a way that cannot be copied, so no second opinion "
        "was asked for; write filters as plain queries, or set `judge`."
    ),
    "unrepeatable": (
        "A second search scored differently, so the values cover the first page only; if this "
        "persists, look for random scores, a rescore that lowers them, or a default pipeline."
    ),
    "result_window": "The index allows no search this deep; raise `index.max_result_window`.",
    # An extra request failed. What lasts comes before what passes, and a cause before its effect.
    "unknown_caller": (
        "Extra requests might not run as the user who searched, so none was sent; pass credentials "
        "with the call or from a context variable, or set `single_user`."
    ),
    "forbidden": "The {} request was refused; grant the permissions in the production guide.",
    "unsupported": "The engine rejected the {} request; look for qpp-search in its log.",
    "overloaded": "The cluster was too busy for the {} request; lower `sample` if this persists.",
    "server_error": "The {} request failed on the cluster; check its health and its log.",
    "connection": "The {} request lost its connection; check the network and the nodes.",
    "bad_reply": "The reply to the {} request was unreadable; check any proxy before the cluster.",
    "deadline": "The {} request missed the deadline; raise `deadline` or use background mode.",
    "backing_off": "Extra requests are paused while the cluster struggles; they resume unaided.",
    "fell_behind": "Background scoring fell behind; lower `sample`, or give a `deadline`.",
    # One input is missing, and the rest is there.
    "no_term_vectors": (
        "The engine keeps no text for the field {!r}, so its terms were not read; keep it in "
        "`_source` or, unless it is nested, map it with `term_vector: with_positions`."
    ),
    "document_too_large": (
        "A top hit's {!r} is over 100,000 characters, so the predictors read only its start; index "
        "shorter passages."
    ),
    "documents_changed": "A top hit changed or was deleted during the search; search again.",
    "no_terms": "The query or its hits have no words in the fields that are read; check `fields`.",
    "no_embeddings": "The hits have no vector in {!r}; check `vector_field` and the `_source`.",
    "judge_failed": "The judge failed ({}); it must return one finite number for each text.",
    "embedder_failed": "The embedder failed ({}); it must return one finite vector for each text.",
    "embedding_pending": (
        "The embedder had not finished by the deadline, so the verdict is the lexical one; fill "
        "`embedding_cache` ahead of time, or raise `deadline`."
    ),
    "fixes_shed": (
        "Too many searches needed fixes at once, so none was tried for this one; lower `sample`, "
        "or use `diagnose` on the log."
    ),
    "profile_mismatch": "The profile was made for other fields ({}); make one for these.",
    "no_total_frequency": (
        "The engine cannot count every term's occurrences in a nested field or under custom shard "
        "routing; drop the predictors that need them, or copy the text to a plain field."
    ),
    "not_repeated": (
        "This search is not repeated, and the profile has no model for such searches; run "
        "`calibrate` or `fit` again."
    ),
}

STRAIN = {"overloaded", "deadline", "server_error", "connection", "bad_reply"}
PASSING = {
    *STRAIN,
    "shed",
    "backing_off",
    "fell_behind",
    "unknown_caller",
    "fixes_shed",
}  # never remembered
# The same search would meet these again, so a prediction that has no others can be used again.
LASTING = {
    *("remote_index", "ambiguous_text", "no_query_text", "result_window", "no_term_vectors"),
    *("document_too_large", "no_terms", "no_embeddings", "profile_mismatch", "no_total_frequency"),
    *("unreadable_filter", "not_repeated"),
}

_logged: set[type] = set()


class Unavailable(Exception):
    """An input that could not be had. It ends in the block's `reason`, never in the app."""

    def __init__(self, code: str, subject: str = "") -> None:
        super().__init__(code, subject)
        self.code = code
        self.subject = subject

    def as_reason(self) -> Reason:
        """As the block shows it."""
        return {"code": self.code, "message": MESSAGES[self.code].format(self.subject)}


def foremost(problems: Iterable[Unavailable]) -> Unavailable | None:
    """The problem to tell the user about, by the order of `MESSAGES`."""
    return min(problems, key=lambda problem: list(MESSAGES).index(problem.code), default=None)


def internal_error(error: Exception) -> Unavailable:
    """A fault of ours. It is logged once for each kind, and never reaches the app."""
    if type(error) not in _logged:
        _logged.add(type(error))
        logging.getLogger("qpp_search").warning("A prediction failed.", exc_info=error)
    return Unavailable("internal_error", type(error).__name__)


def from_status(status: int, error: object, purpose: str) -> Unavailable:
    """The reason for an HTTP error. A role that the engine cannot apply gives a 500."""
    if status in (401, 403) or (status >= 500 and "security_exception" in str(error)):
        return Unavailable("forbidden", purpose)
    if status == 429:
        return Unavailable("overloaded", purpose)
    return Unavailable("unsupported" if status < 500 or status == 501 else "server_error", purpose)


def from_error(error: object, purpose: str) -> Unavailable:
    """The reason for an error inside a reply of status 200, which names a type and no status."""
    kind = str(error.get("type") if isinstance(error, dict) else error)
    if "security" in kind:
        return Unavailable("forbidden", purpose)
    if "rejected_execution" in kind or "circuit_breaking" in kind:
        return Unavailable("overloaded", purpose)
    broken = any(word in kind for word in ("available", "node_", "connect", "timeout"))
    return Unavailable("server_error" if broken else "unsupported", purpose)
